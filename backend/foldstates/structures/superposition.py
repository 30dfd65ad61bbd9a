"""Least-squares superposition (Kabsch, Acta Cryst. A32, 922, 1976)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from ..errors import FoldStatesError
from .chain import Chain
from .pairing import pair_resolved

_CORE_ROUNDS = 20
_CORE_SCALE = 1.5


class Transform(NamedTuple):
    rotation: Float[np.ndarray, "*fits 3 3"]
    shift: Float[np.ndarray, "*fits 3"]

    def __call__(self, points: Float[np.ndarray, "... 3"]) -> Float[np.ndarray, "... 3"]:
        return points @ self.rotation.swapaxes(-1, -2) + self.shift[..., None, :]

    def moved(self, chain: Chain) -> Chain:
        return replace(chain, positions=self(chain.positions))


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
    return fit_frames([mobile], fixed)[0].moved(mobile)


def fit_frames(
    frames: Sequence[Chain],
    fixed: Chain,
    region: Sequence[str] | None = None,
    stops: Sequence[int] = (1,),
) -> list[Transform]:
    """Lay each frame on the rigid core, or on the residues of `fixed` that `region` labels.

    The core is found at the `stops` and blended between them, since a morph would jump if each
    frame chose its own.
    """
    in_fixed, in_mobile, _ = pair_resolved(fixed, frames[0])
    targets = fixed.alpha_carbons[in_fixed]
    paths = [frame.alpha_carbons[in_mobile] for frame in frames]
    if region is None:
        cores = np.array([_core_weights(paths[stop - 1], targets) for stop in stops])
    else:
        stops, cores = (1,), np.isin(fixed.labels, region)[None, in_fixed].astype(float)
        if cores.sum() < 3:
            raise FoldStatesError(
                f"A fit needs three residues, and {frames[0].name} has {cores.sum():.0f} of "
                "those that are selected."
            )
    numbers = np.arange(1, len(frames) + 1)
    blends = np.array([np.interp(numbers, stops, share) for share in np.eye(len(stops))]).T
    return [
        fit(points, targets, blend @ cores) for points, blend in zip(paths, blends, strict=True)
    ]


def displacements(frames: Sequence[Chain], fixed: Chain) -> dict[str, float]:
    """By residue label: the furthest that its Cα lies from its counterpart, in Å."""
    in_fixed, in_mobile, _ = pair_resolved(fixed, frames[0])
    paths = np.array([frame.alpha_carbons[in_mobile] for frame in frames])
    furthest = np.linalg.norm(paths - fixed.alpha_carbons[in_fixed], axis=2).max(axis=0)
    labels = frames[0].select(in_mobile).labels
    return dict(zip(labels, furthest.round(2).tolist(), strict=True))


def _core_weights(
    points: Float[np.ndarray, "points 3"], targets: Float[np.ndarray, "points 3"]
) -> Float[np.ndarray, " points"]:
    weights = np.ones(len(points))
    for _ in range(_CORE_ROUNDS - 1):
        squared_misses = np.square(fit(points, targets, weights)(points) - targets).sum(axis=1)
        weights = 1 / (1 + squared_misses / _CORE_SCALE**2) ** 2
    return weights / weights.sum()
