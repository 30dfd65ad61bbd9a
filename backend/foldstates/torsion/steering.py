"""Turning a chain's backbone torsions until its alpha carbons follow a guide."""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from jaxtyping import Float
from threadpoolctl import ThreadpoolController

from ..structures.superposition import fit
from .restraints import Restraints, Strains
from .screws import velocity_maps
from .skeleton import DIHEDRAL, Atoms, Internal, Skeleton

# In Å² per squared radian: the cost of leaving the resting torsions, and at first of one step.
_TORSION_STIFFNESS, _FIRST_DAMPING = 10.0, 30.0
_MOST_TRIES = 20
_WORTHWHILE_GAIN = 0.02
_THREAD_POOLS = ThreadpoolController()

Turns = Float[np.ndarray, " torsions"]


class Pose(NamedTuple):
    atoms: Atoms  # laid on the guide
    turns: Turns
    strains: Strains
    cost: float


def steer(
    skeleton: Skeleton,
    rest: Internal,
    turns: Turns,
    guide: Float[np.ndarray, "residues 3"],
    restraints: Restraints,
) -> Pose:
    """Levenberg-Marquardt on the free torsions, starting from `rest` plus `turns`."""

    def pose_at(turns: Turns) -> Pose:
        internal = rest.copy()
        internal[skeleton.spine[skeleton.free_places], DIHEDRAL] += turns
        atoms = skeleton.build(internal)
        atoms = fit(atoms[skeleton.alpha_carbons], guide, np.ones(len(guide)))(atoms)
        strains = restraints.strains(atoms)
        miss = np.square(atoms[skeleton.alpha_carbons] - guide).sum()
        cost = miss + _TORSION_STIFFNESS * turns @ turns + strains.energies.sum()
        return Pose(atoms, turns, strains, cost)

    pose, damping = pose_at(turns), _FIRST_DAMPING
    # NumPy's and SciPy's thread pools fight over matrices this small: one thread is far faster.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        for _ in range(_MOST_TRIES):
            tried = pose_at(pose.turns + _step(skeleton, pose, guide, damping))
            gain = pose.cost - tried.cost
            pose, damping = (tried, damping / 2) if gain > 0 else (pose, damping * 8)
            if abs(gain) < _WORTHWHILE_GAIN * pose.cost:
                break
    return pose


def _step(
    skeleton: Skeleton, pose: Pose, guide: Float[np.ndarray, "residues 3"], damping: float
) -> Turns:
    atoms, turns, (pairs, excess, stiffness), _ = pose
    centre = guide.mean(axis=0)
    atoms, guide = atoms - centre, guide - centre
    # Each torsion is a twist of all atoms beyond its bond; six more move the whole chain.
    tail, head = (atoms[skeleton.spine[skeleton.free_places - back]] for back in (2, 1))
    axes = (head - tail) / (np.linalg.norm(head - tail, axis=1, keepdims=True) + 1e-12)
    twists = np.vstack([np.eye(6), np.hstack([axes, np.cross(head, axes)])])
    places = np.append(np.zeros(6, int), skeleton.free_places)

    # Sums over the atoms beyond each bond give the normal equations without a Jacobian,
    # as for a robot arm's mass matrix (Walker and Orin, 1982).
    points = atoms[skeleton.alpha_carbons]
    maps = velocity_maps(points)
    per_point = maps.swapaxes(1, 2) @ np.dstack([maps, guide - points])
    beyond = np.cumsum(np.concatenate([per_point, np.zeros((1, 6, 7))])[::-1], axis=0)[::-1]
    first_moved = np.searchsorted(skeleton.reach[skeleton.alpha_carbons], places)
    projected = np.einsum("ki,kij->kj", twists, beyond[first_moved])
    normal = twists @ projected[:, :6].T  # Right in its upper triangle, which is all that is read.
    pull = projected[:, 6]

    apart = atoms[pairs[:, 1]] - atoms[pairs[:, 0]]
    directions = apart / (np.linalg.norm(apart, axis=1, keepdims=True) + 1e-12)
    moved = (places <= skeleton.reach[pairs][..., None]).astype(float)
    slopes = np.hstack([np.cross(atoms[pairs[:, 1]], directions), directions]) @ twists.T
    slopes *= moved[:, 1] - moved[:, 0]
    normal += slopes.T @ (stiffness[:, None] * slopes)
    pull -= slopes.T @ (stiffness * excess)

    pull[6:] -= _TORSION_STIFFNESS * turns
    normal[np.diag_indices_from(normal)] += damping + _TORSION_STIFFNESS * (places > 0)
    factor = scipy.linalg.cho_factor(normal, lower=False, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, pull, check_finite=False)[6:]
