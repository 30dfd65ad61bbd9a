"""The soft modes of an anisotropic network (Atilgan et al., Biophys. J. 80, 505, 2001)."""

import numpy as np
import scipy.sparse
from jaxtyping import Float
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree

_CUTOFF, _SPRING_RANGE = 13.0, 4.5
_LOCAL_SEPARATION, _LOCAL_FACTOR = 3, 10.0
_LOOSENINGS, _LOOSENING = 3, 3.0
_RIGID_MOTIONS = 6


def softest_modes(
    points: Float[np.ndarray, "points 3"], count: int
) -> tuple[Float[np.ndarray, " modes"], Float[np.ndarray, "modes points 3"]]:
    """Each mode's stiffness and unit displacement field, softest first.

    Contacts across a closed cleft would hold it shut. They are those that the soft modes strain
    most, so they are loosened, and the modes are found again.
    """
    pairs = KDTree(points).query_pairs(_CUTOFF, output_type="ndarray")
    offsets, separations = points[pairs[:, 1]] - points[pairs[:, 0]], pairs[:, 1] - pairs[:, 0]
    lengths = np.linalg.norm(offsets, axis=1) + 1e-6
    directions = np.hstack([-offsets, offsets]) / lengths[:, None]
    columns, starts = 3 * pairs[:, :, None] + np.arange(3), 6 * np.arange(len(pairs) + 1)
    stretch = scipy.sparse.csr_array(
        (directions.ravel(), columns.ravel(), starts), (len(pairs), points.size)
    )
    # Springs weaken with distance (Hinsen, Proteins 33, 417, 1998).
    springs = intact = np.exp(-np.square(lengths / _SPRING_RANGE)) * np.where(
        separations <= _LOCAL_SEPARATION, _LOCAL_FACTOR, 1
    )
    for _ in range(_LOOSENINGS + 1):
        stiffness, modes = _solved(stretch.T @ scipy.sparse.diags_array(springs) @ stretch, count)
        strains = np.square(stretch @ modes.reshape(len(modes), -1).T) @ np.square(
            collectivity(modes) / stiffness
        )
        strains /= np.average(strains, weights=intact) + 1e-30
        springs = intact / np.where(
            separations > _LOCAL_SEPARATION + 1, 1 + _LOOSENING * strains, 1
        )
    # A mode's sign is arbitrary. Point it outwards, so that every machine agrees.
    outwards = (modes * (points - points.mean(axis=0))).sum(axis=(1, 2))
    return stiffness, modes * np.where(outwards < 0, -1, 1)[:, None, None]


def collectivity(modes: Float[np.ndarray, "modes points 3"]) -> Float[np.ndarray, " modes"]:
    """The share of points that each mode moves (Brüschweiler, J. Chem. Phys. 102, 3396, 1995)."""
    shares = np.square(modes).sum(axis=2) + 1e-12
    return np.exp(-(shares * np.log(shares)).sum(axis=1)) / modes.shape[1]


def _solved(hessian: scipy.sparse.sparray, count: int) -> tuple[np.ndarray, np.ndarray]:
    size = hessian.shape[0]
    stiffness, vectors = eigsh(
        hessian.tocsc(),
        k=min(count + _RIGID_MOTIONS, size - 1),
        sigma=-1e-3,
        v0=np.random.default_rng(0).standard_normal(size),
    )
    order = np.argsort(stiffness)[_RIGID_MOTIONS:]
    return np.maximum(stiffness[order], 1e-7), vectors.T[order].reshape(len(order), -1, 3)
