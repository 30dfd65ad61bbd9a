"""The parts of a chain that keep their shape between two conformations, and how they turn."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ..structures.superposition import Transform, fit, rmsd

Points = Float[np.ndarray, "residues 3"]
FLEXIBLE = -1
# A residue's cost rises from 0 to 1 with its miss, on a scale in Å that follows the RMSD:
# beside a large motion, a slight one is no domain of its own.
_SCALE_PER_RMSD, _SCALE_LIMITS = 0.4, (2.0, 3.0)
_FLEXIBLE_COST, _BOUNDARY_COST = 0.75, 1.0
_SMALLEST_DOMAIN, _MOST_DOMAINS = 18, 8
_LEAST_GAIN, _LEAST_GAIN_PER_RESIDUE = 8.0, 0.035
_SEED_RADIUS, _MOST_SEEDS, _ROUNDS = 9.0, 150, 4


class Screw(NamedTuple):
    angle: float  # Degrees, right-handed about the direction.
    direction: Float[np.ndarray, " 3"]
    point: Float[np.ndarray, " 3"]  # On the axis, nearest to the moving part.
    slide: float  # Å along the direction.


def rigid_domains(start: Points, end: Points) -> Int[np.ndarray, " residues"]:
    """Each residue's domain, numbered by falling size from 0, or FLEXIBLE.

    Domains are added for as long as another rigid motion explains enough more of the chain.
    """
    seeds = slice(None, None, len(start) // _MOST_SEEDS + 1)
    apart = np.maximum(cdist(start[seeds], start), cdist(end[seeds], end))
    weights = np.exp(-np.square(apart / _SEED_RADIUS))
    for widening in range(1, _ROUNDS + 1):
        costs = _costs(start, end, weights)
        weights = (1 - costs) ** 2 * np.exp(-np.square(apart / (_SEED_RADIUS * (1 + widening / 2))))

    labels, total = np.full(len(start), FLEXIBLE), _FLEXIBLE_COST * len(start)
    chosen, current = np.zeros((0, len(start))), np.full(len(start), _FLEXIBLE_COST)
    smallest = min(_SMALLEST_DOMAIN, len(start) // 2)
    least_gain = max(_LEAST_GAIN, _LEAST_GAIN_PER_RESIDUE * len(start))
    for _ in range(_MOST_DOMAINS):
        gains = (current - costs).clip(0).sum(axis=1)
        trials = [
            _settled(start, end, np.vstack([chosen, costs[n]])) for n in np.argsort(-gains)[:12:4]
        ]
        sized = [trial for trial in trials if _sizes(trial[0], len(trial[1])).min() >= smallest]
        best = min(sized, key=lambda trial: trial[2], default=None)
        if best is None or total - best[2] < (least_gain if len(chosen) else 0):
            break
        labels, chosen, total = best
        current = np.vstack([chosen, np.full(len(start), _FLEXIBLE_COST)])[
            labels, range(len(start))
        ]
    rank = np.argsort(np.argsort(-_sizes(labels, len(chosen)), kind="stable"))
    return np.append(rank, FLEXIBLE)[labels]


def screw_of(motion: Transform, centre: Float[np.ndarray, " 3"]) -> Screw:
    """Any rigid motion is a turn about one axis and a slide along it."""
    turn = Rotation.from_matrix(motion.rotation).as_rotvec()
    angle, shift = float(np.linalg.norm(turn)), motion(centre[None])[0] - centre
    if angle < np.radians(2):  # The axis of so slight a turn would lie far outside the protein.
        slide = float(np.linalg.norm(shift))
        return Screw(float(np.degrees(angle)), shift / (slide + 1e-9), centre, slide)
    direction = turn / angle
    slide = float(shift @ direction)
    across = shift - slide * direction
    point = centre + (across + np.cross(direction, across) / np.tan(angle / 2)) / 2
    return Screw(float(np.degrees(angle)), direction, point, slide)


def _sizes(labels: Int[np.ndarray, " residues"], domains: int) -> Int[np.ndarray, " domains"]:
    return np.bincount(labels[labels != FLEXIBLE], minlength=domains)


def _costs(
    start: Points, end: Points, weights: Float[np.ndarray, "fits residues"]
) -> Float[np.ndarray, "fits residues"]:
    squared = np.square(fit(start, end, weights + 1e-12)(start) - end).sum(axis=-1)
    scale = np.clip(_SCALE_PER_RMSD * rmsd(start, end), *_SCALE_LIMITS)
    return squared / (squared + scale**2)


def _settled(
    start: Points, end: Points, costs: Float[np.ndarray, "domains residues"]
) -> tuple[Int[np.ndarray, " residues"], Float[np.ndarray, "domains residues"], float]:
    """Share out the residues and refit the domains in turn. Gives labels, costs and their total."""
    for _ in range(_ROUNDS):
        labels, _ = _cheapest_labels(costs)
        costs = _costs(start, end, (labels == np.arange(len(costs))[:, None]) * (1 - costs))
    labels, total = _cheapest_labels(costs)
    return labels, costs, total


def _cheapest_labels(
    costs: Float[np.ndarray, "domains residues"],
) -> tuple[Int[np.ndarray, " residues"], float]:
    """Viterbi's algorithm along the chain, with a price on each change of label."""
    totals, history = [0.0] * (len(costs) + 1), []
    for at_residue in costs.T.tolist():
        switching = min(totals) + _BOUNDARY_COST
        history.append(totals)
        totals = [
            min(total, switching) + cost
            for total, cost in zip(totals, [*at_residue, _FLEXIBLE_COST], strict=True)
        ]
    labels = [totals.index(min(totals))]
    for before in history[:0:-1]:
        stays = before[labels[-1]] <= min(before) + _BOUNDARY_COST
        labels.append(labels[-1] if stays else before.index(min(before)))
    found = np.array(labels[::-1])
    return np.where(found == len(costs), FLEXIBLE, found), min(totals)
