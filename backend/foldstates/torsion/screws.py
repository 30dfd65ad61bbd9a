"""Curved paths for atoms: each one rides the screw motion of its neighbourhood.

Straight lines would shrink or swell a turning domain. On screws it stays rigid.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ..structures.superposition import fit
from .vectors import cross

_NEIGHBOURHOOD = 10.0
_DOUBTFUL_TURN = np.cos(np.radians(140) / 2)

Points = Float[np.ndarray, "points 3"]


def velocity_maps(points: Points) -> Float[np.ndarray, "points 3 6"]:
    """From a twist (angular velocity, then velocity at the origin) to each point's velocity."""
    maps = np.zeros((len(points), 3, 6))
    maps[..., :3], maps[..., 3:] = cross(points[:, None], np.eye(3)), np.eye(3)
    return maps


def _neighbour_weights(*shapes: Points) -> Float[np.ndarray, "points points"]:
    """Neighbours are points that are close in every one of the shapes."""
    distances = np.max([cdist(points, points) for points in shapes], axis=0)
    return np.exp(-np.square(distances / _NEIGHBOURHOOD)) + 1e-9


def _arc_maps(turns: Points) -> Float[np.ndarray, "points 3 3"]:
    """From a point's first velocity to its displacement, as that velocity turns by `turns`."""
    angle = np.linalg.norm(turns, axis=1)[:, None, None] + 1e-6
    turning = cross(np.eye(3), turns[:, None])
    bend, lag = (1 - np.cos(angle)) / angle**2, (angle - np.sin(angle)) / angle**3
    return np.eye(3) + bend * turning + lag * turning @ turning


class Screws(NamedTuple):
    start: Points
    velocities: Points
    turns: Points

    @classmethod
    def reaching(cls, start: Points, end: Points, turns: Points) -> "Screws":
        """Paths that arrive at `end` at time 1."""
        return cls(
            start, np.linalg.solve(_arc_maps(turns), (end - start)[..., None])[..., 0], turns
        )

    def at(self, time: float) -> Points:
        arcs = _arc_maps(time * self.turns) @ (time * self.velocities[..., None])
        return self.start + arcs[..., 0]


def local_turns(
    points: Points, velocities: Float[np.ndarray, "fields points 3"]
) -> Float[np.ndarray, "fields points 3"]:
    """The angular velocity of each point's neighbourhood, in each velocity field."""
    maps = velocity_maps(points - points.mean(axis=0))
    per_point = maps.swapaxes(1, 2) @ np.dstack([maps, *velocities])
    sums = np.tensordot(_neighbour_weights(points), per_point, axes=1)
    twists = np.linalg.solve(sums[..., :6] + 1e-6 * np.eye(6), sums[..., 6:])
    return twists[:, :3].transpose(2, 0, 1)


def turns_between(start: Points, end: Points) -> Points:
    """How each point's neighbourhood turns from one shape to the other, as rotation vectors."""
    weights = _neighbour_weights(start, end)
    quaternions = Rotation.from_matrix(fit(start, end, weights).rotation).as_quat(canonical=True)
    # Near half a turn either way round is as short, and neighbours must choose the same.
    decided = quaternions[:, 3] > _DOUBTFUL_TURN
    for index in np.argsort(-quaternions[:, 3])[decided.sum() :]:
        if weights[index, decided] @ quaternions[decided] @ quaternions[index] < 0:
            quaternions[index] *= -1
        decided[index] = True
    sines = np.linalg.norm(quaternions[:, :3], axis=1, keepdims=True)
    return quaternions[:, :3] * 2 * np.arctan2(sines, quaternions[:, 3:]) / (sines + 1e-12)
