"""Mending a model's bonds and clashes while it stays where it is."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.distance import cdist

from foldstates_client.model import LONGEST_CA_STEP

from ..errors import FoldStatesError
from ..structures.bonds import bonds_of
from ..structures.chain import Chain
from ..structures.residues import CA, CB, SG, C, N, O
from ..structures.superposition import fit
from .descent import descend
from .distogram import Distogram
from .ideal import PEPTIDE_BOND
from .joints import Joints
from .regularising import planarity, smoothed, within_tolerance
from .restraints import bridge_pairs
from .skeleton import Atoms, Skeleton
from .springs import Energy, Springs, one_thread, total
from .steering import Steering
from .sterics import Sterics
from .vectors import lengths

_BAD_PEPTIDE, _UNBRIDGEABLE = 0.05, 7.5
_BRIDGE_REACHES, _BRIDGE = (2.8, 4.0), np.array([2.04, 3.05, 3.05])
_MOST_BROKEN_SHARE, _MOST_CLASHES_PER_RESIDUE, _LARGEST_SHIFT = 0.5, 10, 2.0
_TRIES_PER_STAGE = 4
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

    joints = Joints(skeleton, joined, stiffness=1.0, bend=True)
    backbone = np.isin(skeleton.slots, (N, CA, C, O, CB))
    measured = skeleton.measure(smoothed(joints, given, joined))
    internal, resting = within_tolerance(joints, measured, joined)
    steering = Steering(joints, np.flatnonzero(backbone), most_tries=_TRIES_PER_STAGE)
    internal = joints.turned(internal, steering.ease(measured, internal, given[backbone]).turns)

    tether = _tether(
        given, np.select([skeleton.slots == CA, backbone], [_ALPHA_TETHER, 1], _SIDE_CHAIN_TETHER)
    )
    holding = Springs.of(bridge_pairs(skeleton, bridges), _BRIDGE - 0.02, _BRIDGE + 0.02, 50.0)
    terms = [tether, holding.energy(len(given))]
    if distogram is not None:
        terms.append(distogram.potential(skeleton, _DISTOGRAM_WEIGHT))
    for stiffness in _CLASH_STIFFNESSES:  # Soft at first, so that tangled side chains can part.
        energy = total(*terms, sterics.energy(stiffness))
        internal = descend(joints, internal, energy, planarity(resting), steps=_STEPS, firmness=9.0)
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


def _tether(given: Atoms, weights: Float[np.ndarray, " atoms"]) -> Energy:
    def energy(atoms: Atoms) -> tuple[float, Atoms]:
        misses = atoms - fit(given, atoms, weights)(given)
        return float(weights @ np.square(misses).sum(axis=1)), 2 * weights[:, None] * misses

    return energy
