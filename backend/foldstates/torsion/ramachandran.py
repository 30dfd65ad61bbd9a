"""A smooth prior on φ and ψ: a few basins, placed where Ramachandran plots have them."""

import numpy as np
from jaxtyping import Float, Int

from ..structures.residues import LETTERS

# φ and ψ in degrees, the narrowness, and the height for most residues, glycine and proline.
_BASINS = np.array(
    [
        (-63, -42, 25, 1.00, 0.6, 0.8),
        (-90, -5, 10, 0.15, 0.2, 0.2),
        (-120, 135, 5, 0.25, 0.1, 0.0),
        (-68, 143, 12, 0.35, 0.3, 1.0),
        (58, 40, 20, 0.06, 0.3, 0.0),
        (88, 0, 10, 0.00, 0.6, 0.0),
        (90, 180, 3, 0.00, 0.2, 0.0),
    ]
)
_FLOOR = 5e-4
_HEIGHTS = _BASINS[:, [{"G": 4, "P": 5}.get(letter, 3) for letter in LETTERS]].T


def torsion_costs(
    types: Int[np.ndarray, " n"], angles: Float[np.ndarray, "n 2"]
) -> tuple[Float[np.ndarray, " n"], Float[np.ndarray, "n 2"]]:
    """The negative log of the density at each φ and ψ, and its gradient."""
    offsets, narrowness = angles[:, None] - np.radians(_BASINS[:, :2]), _BASINS[:, 2]
    parts = _HEIGHTS[types] * np.exp(narrowness * (np.cos(offsets) - 1).sum(axis=-1))
    density = parts.sum(axis=1) + _FLOOR
    slopes = np.einsum("nb,nba->na", parts * narrowness, np.sin(offsets)) / density[:, None]
    return -np.log(density), slopes
