"""The TM-score of paired points (Zhang and Skolnick, Proteins 57, 702, 2004).

It is TM-align's search for the best superposition, with all its starts side by side.
"""

import numpy as np
from jaxtyping import Float

from .superposition import fit

_SHORTEST_FRAGMENT, _STARTS_PER_LENGTH, _MOST_ROUNDS = 4, 40, 12
_SEARCH_RADII = (4.5, 8.0)


def distance_scale(residues: int) -> float:
    return max(0.5, 1.24 * float(np.cbrt(residues - 15)) - 1.8)


def tm_score(points: Float[np.ndarray, "pairs 3"], targets: Float[np.ndarray, "pairs 3"]) -> float:
    count, scale = len(points), distance_scale(len(points))
    points, targets = points - points.mean(axis=0), targets - targets.mean(axis=0)
    sizes = {
        max(min(count, _SHORTEST_FRAGMENT), count >> halvings) for halvings in (0, 1, 2, 3, 4, 30)
    }
    spans = np.array(
        [
            (start, start + size)
            for size in sizes
            for start in np.unique(np.linspace(0, count - size, _STARTS_PER_LENGTH).astype(int))
        ]
    )
    fitted = (spans[:, :1] <= np.arange(count)) & (np.arange(count) < spans[:, 1:])
    # |Rx + s − y|² is linear in these, so one matrix product gives every start's distances.
    products = (targets[:, :, None] * points[:, None]).reshape(-1, 9)
    terms = np.hstack([products, points, targets, np.ones((count, 1))]).T
    own = np.square(points).sum(axis=1) + np.square(targets).sum(axis=1)

    best, radius = 0.0, float(np.clip(scale, *_SEARCH_RADII))
    seen: set[bytes] = set()
    for round_number in range(_MOST_ROUNDS):
        rotations, shifts = fit(points, targets, fitted.astype(float))
        turned_shifts, squares = (shifts[:, None] @ rotations)[:, 0], np.square(shifts).sum(1)
        factors = [-2 * rotations.reshape(-1, 9), 2 * turned_shifts, -2 * shifts, squares[:, None]]
        squared = np.hstack(factors) @ terms + own
        best = max(best, float((1 / (1 + squared / scale**2)).mean(axis=1).max()))
        within = squared < (radius + (1 if round_number else -1)) ** 2
        within[np.arange(len(within))[:, None], np.argpartition(squared, 2)[:, :3]] = True
        fresh = {np.packbits(row).tobytes(): row for row in within}
        if not (rows := [row for key, row in fresh.items() if key not in seen]):
            break
        seen.update(fresh if round_number else ())
        fitted = np.array(rows)
    return min(best, 1.0)
