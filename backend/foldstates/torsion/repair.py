"""Mending a model's bonds and clashes while it stays where it is."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.distance import cdist

from foldstates_client.model import LONGEST_CA_STEP

from ..errors import FoldStatesError
from ..structures.bonds import bonds_of
from ..structures.chain import Chain
from ..structures.residues import CA, CB, OXT, SG, SLOT, C, N, O
from ..structures.superposition import fit
from .descent import descend
from .distogram import Distogram
from .ideal import PEPTIDE_BOND, ideal_internal
from .joints import PROLINE, Joints
from .restraints import bridge_pairs
from .skeleton import ANGLE, DIHEDRAL, LENGTH, Atoms, Internal, Skeleton
from .springs import Energy, Springs, one_thread, total
from .steering import Steering
from .sterics import Sterics
from .vectors import lengths, wrapped

# How far a length, an angle and a fixed dihedral may be from the ideal, and then ω and proline's φ.
_TOLERANCES, _TWIST_TOLERANCE = np.array([0.03, np.radians(7), np.radians(10)]), np.radians(20)
_BAD_PEPTIDE, _UNBRIDGEABLE = 0.05, 7.5
_BRIDGE_REACHES, _BRIDGE = (2.8, 4.0), np.array([2.04, 3.05, 3.05])
_MOST_BROKEN_SHARE, _MOST_CLASHES_PER_RESIDUE, _LARGEST_SHIFT = 0.5, 10, 2.0
_PLANARITY, _TRIES_PER_STAGE = 60.0, 4
_ALPHA_TETHER, _SIDE_CHAIN_TETHER, _DISTOGRAM_WEIGHT = 4.0, 0.15, 0.02
_CLASH_STIFFNESSES, _STEPS = (3.0, 30.0, 100.0), 60


class Geometry(NamedTuple):
    worst_peptide: float  # Å from the ideal bond length.
    bad_peptides: int
    clashes: int


class Repair(NamedTuple):
    chain: Chain
    before: Geometry
    after: Geometry
    shift: float  # Cα RMSD, Å.


@one_thread()
def repair(chain: Chain, distogram: Distogram | None = None) -> Repair:
    """What is within tolerance is left alone, so a sound model comes back as it is."""
    if not chain.present[chain.resolved][:, [N, C]].all():
        raise FoldStatesError(f"{chain.name} lacks backbone atoms, so it cannot be repaired.")
    skeleton, joined, bridges = Skeleton(chain), _joined(chain), _bridges(chain)
    given, sterics = skeleton.atoms_of(chain), Sterics(skeleton, bonds_of(chain, joined, bridges))

    def geometry(atoms: Atoms) -> Geometry:
        carbons, nitrogens = skeleton.index[:-1, C][joined], skeleton.index[1:, N][joined]
        errors = np.abs(lengths(atoms[carbons] - atoms[nitrogens]) - PEPTIDE_BOND)
        worst = round(float(errors.max(initial=0)), 3)
        return Geometry(worst, int((errors > _BAD_PEPTIDE).sum()), sterics.clashes(atoms))

    before = geometry(given)
    if not (before.bad_peptides or before.clashes):
        return Repair(chain, before, before, 0.0)
    torn = np.abs(chain.steps[joined] - 3.8) > 1.5
    if torn.sum() > _MOST_BROKEN_SHARE * len(
        torn
    ) or before.clashes > _MOST_CLASHES_PER_RESIDUE * len(chain):
        raise FoldStatesError(f"{chain.name} is too far from a protein's geometry to be repaired.")

    joints, measured = Joints(skeleton, joined, stiffness=1.0, bend=True), skeleton.measure(given)
    backbone = np.isin(skeleton.slots, (N, CA, C, O, CB))
    internal, resting = _within_tolerance(joints, measured, joined)
    turns = (
        Steering(joints, np.flatnonzero(backbone), most_tries=_TRIES_PER_STAGE)
        .ease(measured, internal, given[backbone])
        .turns
    )
    internal = joints.turned(internal, turns)

    tether = _tether(
        given, np.select([skeleton.slots == CA, backbone], [_ALPHA_TETHER, 1], _SIDE_CHAIN_TETHER)
    )
    holding = Springs.of(bridge_pairs(skeleton, bridges), _BRIDGE - 0.02, _BRIDGE + 0.02, 50.0)
    terms = [tether, holding.energy(len(given))]
    if distogram is not None:
        terms.append(distogram.potential(skeleton, _DISTOGRAM_WEIGHT))
    for stiffness in _CLASH_STIFFNESSES:  # Soft at first, so that tangled side chains can part.
        energy = total(*terms, sterics.energy(stiffness))
        internal = descend(
            joints, internal, energy, _planarity(resting), steps=_STEPS, firmness=9.0
        )
        atoms = skeleton.build(internal)
        if not sterics.clashes(atoms):
            break
    alphas = skeleton.alpha_carbons
    atoms = fit(atoms[alphas], given[alphas], np.ones(len(alphas)))(atoms)
    shift = float(np.sqrt(np.square(atoms[alphas] - given[alphas]).sum(axis=1).mean()))
    if not shift < _LARGEST_SHIFT:
        raise FoldStatesError(f"{chain.name} could be repaired only by moving it {shift:.1f} Å.")
    return Repair(skeleton.chain_of(atoms), before, geometry(atoms), round(shift, 3))


def _joined(chain: Chain) -> Bool[np.ndarray, " steps"]:
    """A prediction is one piece. In other models a missing loop shows as a jump in both senses."""
    follows = np.diff([number for number, _ in chain.residue_ids]) <= 1
    reach = np.where(follows, np.inf if chain.plddt is not None else _UNBRIDGEABLE, LONGEST_CA_STEP)
    return chain.steps < reach


def _bridges(chain: Chain) -> Int[np.ndarray, "bridges 2"]:
    """Cysteines whose sulfurs are close, and each other's nearest. Noise widens what is close."""
    noise = np.nanstd(lengths(chain.positions[:, CA] - chain.positions[:, C]))
    reach = min(_BRIDGE_REACHES[0] + 3 * noise, _BRIDGE_REACHES[1])
    cysteines = np.flatnonzero(chain.present[:, SG])
    apart = cdist(*[chain.positions[cysteines, SG]] * 2) + np.diag(np.full(len(cysteines), np.inf))
    nearest = apart == apart.min(axis=0, initial=np.inf)
    return cysteines[np.argwhere(np.triu(nearest & nearest.T & (apart < reach), 1))]


def _within_tolerance(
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


def _tether(given: Atoms, weights: Float[np.ndarray, " atoms"]) -> Energy:
    def energy(atoms: Atoms) -> tuple[float, Atoms]:
        misses = atoms - fit(given, atoms, weights)(given)
        return float(weights @ np.square(misses).sum(axis=1)), 2 * weights[:, None] * misses

    return energy


def _planarity(resting: Internal) -> Energy:
    def prior(internal: Internal) -> tuple[float, Internal]:
        twists = wrapped(np.nan_to_num(internal - resting))
        excess = twists - twists.clip(-_TWIST_TOLERANCE / 2, _TWIST_TOLERANCE / 2)
        return float(_PLANARITY * np.square(excess).sum()), 2 * _PLANARITY * excess

    return prior
