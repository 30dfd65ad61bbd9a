"""The soft modes of an anisotropic network (Atilgan et al., Biophys. J. 80, 505, 2001)."""

import numpy as np
import scipy.sparse
from jaxtyping import Float
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree

_CUTOFF = 15.0
_SPRING_RANGE = 5.5
_RIGID_MOTIONS = 6


def softest_modes(
    points: Float[np.ndarray, "points 3"], count: int
) -> tuple[Float[np.ndarray, " modes"], Float[np.ndarray, "modes points 3"]]:
    """Each mode's stiffness and unit displacement field, softest first."""
    pairs = KDTree(points).query_pairs(_CUTOFF, output_type="ndarray")
    offsets = points[pairs[:, 1]] - points[pairs[:, 0]]
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-6
    # Springs that weaken with distance let a cleft close (Hinsen, Proteins 33, 417, 1998).
    stretches = offsets / lengths * np.exp(-0.5 * np.square(lengths / _SPRING_RANGE))
    columns = 3 * pairs[:, :, None] + np.arange(3)
    springs = scipy.sparse.csr_array(
        (
            np.hstack([-stretches, stretches]).ravel(),
            columns.ravel(),
            6 * np.arange(len(pairs) + 1),
        ),
        shape=(len(pairs), points.size),
    )
    stiffness, vectors = eigsh(
        (springs.T @ springs).tocsc(),
        k=min(count + _RIGID_MOTIONS, points.size - 1),
        sigma=-1e-3,
        v0=np.random.default_rng(0).standard_normal(points.size),
    )
    order = np.argsort(stiffness)[_RIGID_MOTIONS:]
    modes = vectors.T[order].reshape(len(order), -1, 3)
    # A mode's sign is arbitrary. Point it outwards, so that every machine agrees.
    outwards = (modes * (points - points.mean(axis=0))).sum(axis=(1, 2))
    return np.maximum(stiffness[order], 1e-6), modes * np.where(outwards < 0, -1, 1)[:, None, None]


def collectivity(modes: Float[np.ndarray, "modes points 3"]) -> Float[np.ndarray, " modes"]:
    """The share of points that each mode moves (Brüschweiler, J. Chem. Phys. 102, 3396, 1995)."""
    shares = np.square(modes).sum(axis=2) + 1e-12
    return np.exp(-(shares * np.log(shares)).sum(axis=1)) / modes.shape[1]
