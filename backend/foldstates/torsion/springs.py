"""Energies of distances between points, and minimising them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.sparse
from jaxtyping import Bool, Float, Int
from threadpoolctl import ThreadpoolController

from .vectors import cross, dot, lengths

Points = Float[np.ndarray, "points 3"]
Energy = Callable[[np.ndarray], tuple[float, np.ndarray]]  # It gives its gradient too.
Law = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # Energies and slopes, by distance.

_THREAD_POOLS = ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """NumPy's and SciPy's thread pools fight over matrices this small: one thread is far faster."""
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        yield


class Springs(NamedTuple):
    """Each is slack between two lengths."""

    pairs: Int[np.ndarray, "springs 2"]
    shortest: Float[np.ndarray, " springs"]
    longest: Float[np.ndarray, " springs"]
    stiffness: Float[np.ndarray, " springs"]

    @classmethod
    def of(cls, pairs: np.ndarray, *values: np.ndarray | float) -> "Springs":
        """Numbers and arrays are spread over `pairs`, which may have more axes than one."""
        spread = (
            np.broadcast_to(value, pairs.shape[:-1]).astype(float).ravel() for value in values
        )
        return cls(pairs.reshape(-1, 2), *spread)

    @classmethod
    def together(cls, parts: Sequence["Springs"]) -> "Springs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def touching(self, points: Bool[np.ndarray, " points"]) -> "Springs":
        chosen = points[self.pairs].any(axis=1)
        return Springs(*(array[chosen] for array in self))

    def excess(self, distances: Float[np.ndarray, " springs"]) -> Float[np.ndarray, " springs"]:
        return distances - np.minimum(np.maximum(distances, self.shortest), self.longest)

    def energy(self, points: int) -> Energy:
        def law(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            excess = self.excess(distances)
            return self.stiffness * excess * excess, 2 * self.stiffness * excess

        return pair_energy(self.pairs, points, law)


def distances(
    points: Float[np.ndarray, "... points 3"], pairs: Int[np.ndarray, "pairs 2"]
) -> np.ndarray:
    return lengths(points[..., pairs[:, 0], :] - points[..., pairs[:, 1], :])


def pair_energy(pairs: Int[np.ndarray, "pairs 2"], points: int, law: Law) -> Energy:
    signs, starts = np.tile([1.0, -1.0], len(pairs)), 2 * np.arange(len(pairs) + 1)
    differences = scipy.sparse.csr_array((signs, pairs.ravel(), starts), (len(pairs), points))
    gather = differences.T

    def energy(at: Points) -> tuple[float, Points]:
        apart = differences @ at
        length = lengths(apart) + 1e-9
        energies, slopes = law(length)
        apart *= (slopes / length)[:, None]
        return float(energies.sum()), gather @ apart

    return energy


def dihedral_energy(
    last_atoms: Int[np.ndarray, " dihedrals"],
    wanted: Float[np.ndarray, " dihedrals"],
    stiffness: float,
) -> Energy:
    """For four points in a row (Blondel and Karplus, J. Comput. Chem. 17, 1132, 1996)."""

    def energy(at: Points) -> tuple[float, Points]:
        a, b, c, d = (at[last_atoms - back] for back in (3, 2, 1, 0))
        first, axis, last = b - a, c - b, d - c
        near, far, span = cross(first, axis), cross(axis, last), lengths(axis)
        miss = np.arctan2(span * dot(first, far), dot(near, far)) - wanted
        slope = 2 * stiffness * np.sin(miss) * span
        on_a = near * (-slope / (dot(near, near) + 1e-3))[:, None]
        on_d = far * (slope / (dot(far, far) + 1e-3))[:, None]
        shift = (on_d * dot(last, axis)[:, None] - on_a * dot(first, axis)[:, None]) / span[
            :, None
        ] ** 2
        gradient = np.zeros_like(at)
        for back, part in enumerate((on_d, -on_d - shift, shift - on_a, on_a)):
            gradient[last_atoms - back] += part
        return float(2 * stiffness * (1 - np.cos(miss)).sum()), gradient

    return energy


def total(*energies: Energy) -> Energy:
    def energy(at: np.ndarray) -> tuple[float, np.ndarray]:
        values, gradients = zip(*(part(at) for part in energies), strict=True)
        return sum(values), sum(gradients[1:], gradients[0])

    return energy


def minimised(energy: Energy, start: np.ndarray, steps: int, tolerance: float = 1e-5) -> np.ndarray:
    """By L-BFGS, until a step gains under `tolerance` of the energy."""

    def flat(values: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy(values.reshape(start.shape))
        return value, gradient.ravel()

    options = {"maxiter": steps, "maxcor": 6, "ftol": tolerance, "gtol": 1e-4}
    found = scipy.optimize.minimize(
        flat, start.ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(start.shape)


def minimised_in_part(
    energy: Energy, start: Points, loose: Bool[np.ndarray, " points"], steps: int, tolerance: float
) -> Points:
    """With all but the `loose` points held."""
    points, moving = start.copy(), np.flatnonzero(loose)

    def of_the_loose(at: Points) -> tuple[float, Points]:
        points[moving] = at
        value, gradient = energy(points)
        return value, gradient.take(moving, axis=0)

    points[moving] = minimised(of_the_loose, start[moving], steps, tolerance)
    return points
