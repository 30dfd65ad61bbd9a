"""Vector algebra on stacks of points, without the overhead of NumPy's general forms."""

import numpy as np
from jaxtyping import Float

Vectors = Float[np.ndarray, "... 3"]


def dot(a: Vectors, b: Vectors) -> Float[np.ndarray, "..."]:
    return np.asarray(np.einsum("...i,...i", a, b))


def lengths(vectors: Vectors) -> Float[np.ndarray, "..."]:
    return np.asarray(np.sqrt(dot(vectors, vectors)))


def unit(vectors: Vectors) -> Vectors:
    return vectors / (lengths(vectors)[..., None] + 1e-12)


def cross(a: Vectors, b: Vectors) -> Vectors:
    product = np.empty(np.broadcast_shapes(a.shape, b.shape))
    for axis, (one, other) in enumerate(((1, 2), (2, 0), (0, 1))):
        product[..., axis] = a[..., one] * b[..., other] - a[..., other] * b[..., one]
    return product


def axes_of(a: Vectors, b: Vectors, c: Vectors) -> tuple[Vectors, Vectors, Vectors]:
    """x runs from b to c, and y leans towards a."""
    x = unit(c - b)
    z = unit(cross(x, a - b))
    return x, cross(z, x), z


def wrapped(angles: Float[np.ndarray, "*angles"]) -> Float[np.ndarray, "*angles"]:
    return (angles + np.pi) % (2 * np.pi) - np.pi
