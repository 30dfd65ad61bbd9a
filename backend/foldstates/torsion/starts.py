"""Where gradient descent starts: Cβ atoms placed by distance geometry, and a chain through them."""

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.transform import Rotation

from ..structures.residues import LETTERS
from .distogram import Distogram
from .ideal import ANGLE_AT_C, ANGLE_AT_N, PEPTIDE_BOND
from .joints import PROLINE
from .ramachandran import torsion_costs
from .skeleton import step_matrices
from .springs import Points, Springs, minimised

_NEIGHBOUR_DISTANCE = 5.5
_BEAM, _FIRST_BEAM, _GRID_DEGREES = 250, 1500, 15
_UNLIKELY, _PRIOR_WEIGHT, _CIS_COST = 7.2, 0.12, 0.8
_CA_TO_CB = 1.53


def embedded(distogram: Distogram, random: np.random.Generator, shake: float) -> Points:
    """One point for each residue, or their mirror image. `shake` varies the outcome."""
    chances, centres = distogram.probabilities[..., :-1], distogram.centres[:-1].astype(np.float32)
    within = chances.sum(axis=-1) + 1e-9
    means = chances @ centres / within
    variances = (chances @ centres**2 / within - means**2).clip(0) + 0.5
    separations = np.abs(np.subtract.outer(*[np.arange(len(means))] * 2))
    known = (within > 0.6) & (separations > 0)
    means[(separations == 1) & ~known], known[separations == 1] = _NEIGHBOUR_DISTANCE, True

    # Classical scaling, with shortest paths for the distances that the distogram leaves open.
    shaken = means + np.sqrt(variances) * (
        0.5 + shake * np.abs(random.standard_normal(means.shape))
    )
    squares = shortest_path(scipy.sparse.csr_array(shaken * known), directed=False) ** 2
    squares -= squares.mean(axis=0)
    sizes, axes = np.linalg.eigh(-(squares - squares.mean(axis=1, keepdims=True)) / 2)
    points = axes[:, -3:] * np.sqrt(sizes[-3:].clip(0)) + random.normal(
        0, 0.1 + shake, (len(means), 3)
    )

    near, far = np.triu(known), np.triu(within < 0.1, 3)
    springs = [
        Springs.of(
            np.argwhere(near), means[near], means[near], within[near].clip(0.1) / variances[near]
        ),
        Springs.of(np.argwhere(far), float(centres[-1]), np.inf, 0.1),
    ]
    return minimised(Springs.together(springs).energy(len(points)), points, 150, 1e-5)


def threaded(
    types: Int[np.ndarray, " residues"], guide: Points
) -> tuple[Float[np.ndarray, "residues 3"], float]:
    """φ, ψ and the following ω of a chain whose Cβ atoms pass along `guide`; and how badly.

    It is a beam search from the N-terminus. The guide fixes each residue's place in space, so
    errors do not add up along the chain. L-amino acids fit a mirror image poorly.
    """
    steps = np.radians(np.arange(-180, 180, _GRID_DEGREES))
    grid = np.array([(phi, psi, omega) for omega in (np.pi, 0) for phi in steps for psi in steps])

    def step(length: float, angle: float, dihedrals: np.ndarray) -> np.ndarray:
        return step_matrices(np.stack(np.broadcast_arrays(length, angle, dihedrals), axis=-1))

    phi, psi, omega = grid.T
    moves = (
        step(1.526, np.radians(111), phi)
        @ step(PEPTIDE_BOND, ANGLE_AT_C, psi)
        @ step(1.458, ANGLE_AT_N, omega)
    )
    betas = step(_CA_TO_CB, np.radians(110.5), phi - np.radians(122.5))[:, :, 3]
    arms = np.where(types == LETTERS.index("G"), 0, _CA_TO_CB)
    priors = {
        kind: torsion_costs(np.full(len(grid), kind), grid[:, :2])[0]
        for kind in set(types.tolist())
    }

    frames = np.tile(np.eye(4), (_FIRST_BEAM, 1, 1))
    frames[:, :3, :3] = Rotation.random(_FIRST_BEAM, random_state=0).as_matrix()
    frames[:, :3, 3] = (
        guide[0] - bool(arms[0]) * frames[:, :3, :3] @ betas[np.argmin(priors[types[0]]), :3]
    )
    costs, history = np.zeros(_FIRST_BEAM), []
    for index, kind in enumerate(types.tolist()):
        is_last = index + 1 == len(types)
        may_be_cis = not is_last and types[index + 1] == PROLINE
        allowed = (priors[kind] < _UNLIKELY) & ((omega != 0) | may_be_cis)
        options = np.flatnonzero(
            allowed & ((np.abs(np.degrees(phi) + 65) < 16) | (kind != PROLINE))
        )

        def squared_misses(
            local: np.ndarray, target: np.ndarray, frames: np.ndarray = frames
        ) -> np.ndarray:
            seen = ((target - frames[:, None, :3, 3]) @ frames[:, :3, :3])[:, 0]
            return (seen**2).sum(1)[:, None] - 2 * seen @ local.T + (local**2).sum(1)

        totals = costs[:, None] + squared_misses(
            betas[options, :3] * bool(arms[index]), guide[index]
        )
        totals += _PRIOR_WEIGHT * priors[kind][options] + _CIS_COST * (omega[options] == 0)
        ahead = totals
        if not is_last:  # The next Cα must come within reach of its Cβ.
            reach = np.sqrt(squared_misses(moves[options, :3, 3], guide[index + 1]).clip(0))
            ahead = totals + np.square(reach - arms[index + 1])
        parents, picks = np.unravel_index(
            np.argpartition(ahead.ravel(), _BEAM)[:_BEAM], ahead.shape
        )
        frames, costs = frames[parents] @ moves[options[picks]], totals[parents, picks]
        history.append((parents, options[picks]))

    best, torsions = costs.argmin(), []
    for parents, picks in reversed(history):
        torsions.append(grid[picks[best]])
        best = parents[best]
    return np.array(torsions[::-1]), float(costs.min())
