"""Closing what a tree of atoms leaves open: rings and disulfide bridges."""

import numpy as np
from jaxtyping import Float

from .springs import Springs, distances, minimised_in_part

_WORTH_MENDING = 0.0015  # A spring's energy: 0.02 Å on a bond.
_BOND_STIFFNESS, _ANGLE_STIFFNESS = 4.0, 1.0


def closed(
    frames: Float[np.ndarray, "frames atoms 3"],
    models: Float[np.ndarray, "models atoms 3"],
    bonds: np.ndarray,
    angles: np.ndarray,
) -> Float[np.ndarray, "frames atoms 3"]:
    """Nudge atoms until each bond, and the span of each angle, is like that in the models."""
    pairs = np.concatenate([bonds, angles])
    stiffness = np.repeat([_BOND_STIFFNESS, _ANGLE_STIFFNESS], [len(bonds), len(angles)])
    known, offsets = distances(models, pairs), frames.shape[1] * np.arange(len(frames))
    springs = Springs.of(pairs + offsets[:, None, None], known.min(0), known.max(0), stiffness)
    points = frames.reshape(-1, 3).copy()
    strained = springs.stiffness * springs.excess(distances(frames, pairs).ravel()) ** 2
    loose = np.zeros(len(points), bool)
    loose[springs.pairs[strained > _WORTH_MENDING]] = True
    if not loose.any():
        return frames
    loose[springs.pairs[loose[springs.pairs].any(axis=1)]] = True
    springs = springs.touching(loose)
    involved, renumbered = np.unique(springs.pairs, return_inverse=True)
    energy = springs._replace(pairs=renumbered.reshape(-1, 2)).energy(len(involved))
    points[involved] = minimised_in_part(energy, points[involved], loose[involved], 150, 1e-5)
    return points.reshape(frames.shape)
