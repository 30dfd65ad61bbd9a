"""Helices and strands from Cα atoms alone, so that unrelaxed models and traces have them too."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.distance import cdist

from .chain import Chain
from .region import stretches

COIL, HELIX, STRAND = range(3)
# The distances from a Cα to those 2, 3 and 4 further on, their tolerance, and the shortest run.
_PATTERNS = {HELIX: ((5.5, 5.2, 6.2), 1.0, 5), STRAND: ((6.6, 10.0, 13.0), 1.6, 3)}
_LADDER_WIDTH = 5.8


def secondary_structure(chain: Chain) -> Int[np.ndarray, " residues"]:
    points, kinds = chain.alpha_carbons, np.full(len(chain), COIL)
    if len(chain) < 5:
        return kinds
    spans = np.stack(
        [np.linalg.norm(points[n:][: len(chain) - 4] - points[:-4], axis=1) for n in (2, 3, 4)], 1
    )
    for kind, (ideal, tolerance, shortest) in _PATTERNS.items():
        fits = (np.abs(spans - ideal) < tolerance).all(axis=1)
        covered = np.convolve(fits, [0, 1, 1, 1, kind == HELIX]) > 0
        if kind == STRAND:  # An extended stretch with no partner is a linker.
            covered &= np.convolve(ladder(points, covered).any(axis=1), [1, 1, 1], "same") > 0
        for stretch in stretches(covered):
            if stretch.stop - stretch.start >= shortest:
                kinds[stretch] = kind
    return kinds


def ladder(
    points: Float[np.ndarray, "residues 3"], extended: Bool[np.ndarray, " residues"]
) -> Bool[np.ndarray, "residues residues"]:
    """Which extended residues lie side by side, as in a sheet."""
    beside = np.triu(cdist(points, points) < _LADDER_WIDTH, 4) & extended & extended[:, None]
    return beside | beside.T
