"""From a model's own internal coordinates to the nearest that are chemically sound."""

import numpy as np
from jaxtyping import Bool

from ..structures.residues import CA, CB, OXT, SLOT, C, N, O
from .ideal import PEPTIDE_BOND, ideal_internal
from .joints import PROLINE, Joints
from .skeleton import ANGLE, DIHEDRAL, LENGTH, Atoms, Internal
from .springs import Energy, Springs, distances, minimised, total
from .vectors import wrapped

# How far a length, an angle and a fixed dihedral may be from the ideal, and then ω and proline's φ.
_TOLERANCES, _TWIST_TOLERANCE = np.array([0.03, np.radians(7), np.radians(10)]), np.radians(20)
_PLANARITY, _SMOOTHING_STIFFNESS = 60.0, 30.0


def smoothed(joints: Joints, atoms: Atoms, joined: Bool[np.ndarray, " steps"]) -> Atoms:
    """With the peptides pulled into shape where they lie, so that their torsions mean something."""
    skeleton = joints.skeleton
    sound = skeleton.build(within_tolerance(joints, skeleton.measure(atoms), joined)[0])
    index = skeleton.index
    peptides = np.hstack([index[:-1, [CA, C, O]], index[1:, [N, CA]]])[joined]
    groups = (peptides, index[skeleton.chain.resolved][:, [N, CA, C]])
    pairs = np.concatenate(
        [g[:, np.transpose(np.triu_indices(g.shape[1], 1))].reshape(-1, 2) for g in groups]
    )
    pairs = pairs[(pairs >= 0).all(axis=1)]
    wanted = distances(sound, pairs)

    def tether(at: Atoms) -> tuple[float, Atoms]:
        return float(np.square(at - atoms).sum()), 2 * (at - atoms)

    springs = Springs.of(pairs, wanted, wanted, _SMOOTHING_STIFFNESS)
    return minimised(total(springs.energy(len(atoms)), tether), atoms, 200)


def within_tolerance(
    joints: Joints, measured: Internal, joined: Bool[np.ndarray, " steps"]
) -> tuple[Internal, Internal]:
    """The nearest sound internal coordinates; and where ω and proline's φ rest, NaN elsewhere."""
    skeleton = joints.skeleton
    ideal, residues = ideal_internal(skeleton, joined), skeleton.residues
    is_proline = skeleton.chain.types[residues] == PROLINE
    omega = (skeleton.slots == CA) & np.isfinite(ideal[:, DIHEDRAL])
    # Before proline a cis peptide is common. Elsewhere it must be beyond doubt.
    well_made = np.abs(measured[skeleton.anchors[:, 2], LENGTH] - PEPTIDE_BOND) < 0.1
    cis = np.abs(measured[:, DIHEDRAL]) < np.radians(np.where(is_proline, 70, 30 * well_made))
    ideal[omega & cis, DIHEDRAL] = 0
    ideal[joints.chi_atoms, DIHEDRAL] = np.nan
    ring = is_proline & ~np.isin(skeleton.slots, (N, CA, C, O, CB)) & ~np.isnan(ideal[:, DIHEDRAL])
    ring &= skeleton.slots != OXT
    exo = np.isin(
        residues, residues[ring & (skeleton.slots == SLOT["CG"]) & (measured[:, DIHEDRAL] < 0)]
    )
    ideal[ring & exo, DIHEDRAL] *= -1

    errors = np.nan_to_num(measured - ideal)
    errors[:, DIHEDRAL] = wrapped(errors[:, DIHEDRAL])
    allowed = np.tile(_TOLERANCES, (len(errors), 1))
    allowed[skeleton.on_spine | ring, DIHEDRAL] = _TWIST_TOLERANCE
    # A ring closes only if all of it is left alone or all of it is made ideal.
    spoilt = np.isin(
        residues,
        residues[
            (np.abs(errors) > allowed).any(axis=1) & ~skeleton.on_spine & (skeleton.slots != O)
        ],
    )
    allowed[spoilt & ~skeleton.on_spine] = allowed[spoilt & is_proline, : ANGLE + 1] = 0
    resting = np.full_like(ideal, np.nan)
    resting[skeleton.spine, DIHEDRAL] = ideal[skeleton.spine, DIHEDRAL]
    return measured - errors + errors.clip(-allowed, allowed), resting


def planarity(resting: Internal) -> Energy:
    """A prior that keeps ω and proline's φ near where they rest."""

    def prior(internal: Internal) -> tuple[float, Internal]:
        twists = wrapped(np.nan_to_num(internal - resting))
        excess = twists - twists.clip(-_TWIST_TOLERANCE / 2, _TWIST_TOLERANCE / 2)
        return float(_PLANARITY * np.square(excess).sum()), 2 * _PLANARITY * excess

    return prior
