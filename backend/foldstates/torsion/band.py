"""An elastic band of frames: all give way together, so that none jumps to avoid a contact."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .springs import Energy, Points, Springs, distances, minimised_in_part, total
from .vectors import lengths

Frames = Float[np.ndarray, "frames points 3"]

_CLEARANCE, _SKIN = 4.4, 1.5
_NEIGHBOUR_RANGE, _KEPT_WITHIN = 7.0, 1.2
_SHAPE, _CONTACT, _HURRY, _TETHER, _SMOOTHNESS = 0.4, 4.0, 15.0, 0.02, 1.0  # Stiffnesses.
_LONGEST_JOURNEY = 75.0  # Å, unless the ends are further apart. In 30 frames, 2.6 Å a frame.
_ROUNDS = 4


def springs_like(frames: Frames, pairs: Int[np.ndarray, "pairs 2"], stiffness: float) -> Springs:
    """In each frame, springs of the lengths that it has."""
    wanted = distances(frames, pairs)
    return Springs.of(pairs + _offsets(frames), wanted, wanted, stiffness)


def springs_between_ends(
    frames: Frames, pairs: Int[np.ndarray, "pairs 2"], stiffness: float, slack: float
) -> Springs:
    """Springs whose lengths go steadily from the first frame's to the last's."""
    first, last = distances(frames[[0, -1]], pairs)
    wanted = np.linspace(first, last, len(frames))
    return Springs.of(pairs + _offsets(frames), wanted - slack, wanted + slack, stiffness)


def relaxed(
    guide: Frames,
    alphas: Int[np.ndarray, " residues"],
    chemistry: list[Springs],
    *others: Energy,
    steps: int = 30,
    free: Bool[np.ndarray, " points"] | bool = True,
) -> Frames:
    """Near `guide` and with its ends, but with its Cα atoms apart, unhurried and in shape."""
    frames, points, _ = guide.shape
    loose = np.zeros((frames, points), bool)
    loose[1:-1] = free
    maps = np.array([cdist(trace, trace) for trace in guide[[0, -1]][:, alphas]])
    kept = (maps.max(axis=0) < _NEIGHBOUR_RANGE) & (np.abs(maps[0] - maps[1]) < _KEPT_WITHIN)
    far = alphas[lengths(np.diff(guide[:, alphas], axis=0)).sum(axis=0) > _LONGEST_JOURNEY / 8]
    journeys = np.maximum(_LONGEST_JOURNEY, 1.2 * lengths(guide[-1, far] - guide[0, far]))
    in_time = np.add.outer(far, [0, points]) + _offsets(guide)[:-1]
    lasting = [
        *chemistry,
        springs_between_ends(guide, alphas[np.argwhere(np.triu(kept, 3))], _SHAPE, slack=0.2),
        Springs.of(in_time, 0.0, journeys / (frames - 1), _HURRY),
    ]

    def follow(at: Points) -> tuple[float, Points]:
        shifts = at.reshape(guide.shape) - guide
        changes, gradient = np.diff(shifts, axis=0), _TETHER * shifts
        gradient[1:-1] -= _SMOOTHNESS * np.diff(changes, axis=0)
        value = _TETHER * np.vdot(shifts, shifts) + _SMOOTHNESS * np.vdot(changes, changes)
        return float(value), 2 * gradient.reshape(-1, 3)

    band = guide
    for _ in range(_ROUNDS):
        frame, one, other = near_pairs(band[:, alphas], _CLEARANCE + _SKIN).T
        allowed = np.minimum(maps[:, one, other].min(axis=0), _CLEARANCE)
        pairs = alphas[np.column_stack([one, other])] + points * frame[:, None]
        springs = Springs.together([*lasting, Springs.of(pairs, allowed, np.inf, _CONTACT)])
        energy = total(springs.touching(loose.ravel()).energy(loose.size), follow, *others)
        moved = minimised_in_part(energy, band.reshape(-1, 3), loose.ravel(), steps, 0.02 / steps)
        earlier, band = band, moved.reshape(guide.shape)
        if lengths(band - earlier).max() < _SKIN / 2:
            break
    return band


def near_pairs(traces: Frames, reach: float) -> Int[np.ndarray, "pairs 3"]:
    """The frame, and two residues that are more than two apart in sequence."""
    frames, residues, _ = traces.shape
    side_by_side = traces.copy()
    side_by_side[..., 0] += (np.ptp(traces[..., 0]) + 2 * reach) * np.arange(frames)[:, None]
    tree = KDTree(side_by_side.reshape(-1, 3), balanced_tree=False)
    pairs = tree.query_pairs(reach, output_type="ndarray")
    pairs = pairs[pairs[:, 1] - pairs[:, 0] > 2]
    return np.column_stack([pairs[:, 0] // residues, pairs % residues])


def _offsets(frames: Frames) -> Int[np.ndarray, "frames 1 1"]:
    return frames.shape[1] * np.arange(len(frames))[:, None, None]
