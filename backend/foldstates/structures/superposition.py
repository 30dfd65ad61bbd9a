"""Least-squares superposition (Kabsch, Acta Cryst. A32, 922, 1976)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from .chain import Chain
from .pairing import pair_resolved

_CORE_ROUNDS = 20
_CORE_SCALE = 1.5


class Transform(NamedTuple):
    rotation: Float[np.ndarray, "*fits 3 3"]
    shift: Float[np.ndarray, "*fits 3"]

    def __call__(self, points: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
        return points @ self.rotation.swapaxes(-1, -2) + self.shift[..., None, :]


def fit(
    mobile: Float[np.ndarray, "points 3"],
    fixed: Float[np.ndarray, "points 3"],
    weights: Float[np.ndarray, "*fits points"],
) -> Transform:
    """The best transform for each set of weights."""
    weights = weights / weights.sum(axis=-1, keepdims=True)
    mobile_centre, fixed_centre = weights @ mobile, weights @ fixed
    products = (fixed[:, :, None] * mobile[:, None]).reshape(-1, 9)
    covariance = (weights @ products).reshape(*weights.shape[:-1], 3, 3)
    left, _, right = np.linalg.svd(
        covariance - fixed_centre[..., None] * mobile_centre[..., None, :]
    )
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotation = left @ right
    return Transform(rotation, fixed_centre - (rotation @ mobile_centre[..., None])[..., 0])


def rmsd(mobile: Float[np.ndarray, "points 3"], fixed: Float[np.ndarray, "points 3"]) -> float:
    """After superposing all points, with none rejected."""
    moved = fit(mobile, fixed, np.ones(len(mobile)))(mobile)
    return float(np.sqrt(np.square(moved - fixed).sum(axis=1).mean()))


def superposed(mobile: Chain, fixed: Chain) -> Chain:
    """`mobile` laid on the part that it shares with `fixed`, so that what moves stands out."""
    in_fixed, in_mobile, _ = pair_resolved(fixed, mobile)
    points, targets = mobile.alpha_carbons[in_mobile], fixed.alpha_carbons[in_fixed]
    weights = np.ones(len(points))
    for _ in range(_CORE_ROUNDS):
        transform = fit(points, targets, weights)
        squared_misses = np.square(transform(points) - targets).sum(axis=1)
        weights = 1 / (1 + squared_misses / _CORE_SCALE**2) ** 2
    return replace(mobile, positions=transform(mobile.positions))
