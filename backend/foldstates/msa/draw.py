"""Random draws from an alignment: the source of Cfold's variety."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from .alignment import Alignment
from .tokens import GAP, MASK

# What becomes of a position chosen for masking (Jumper et al. 2021, supplement 1.2.7).
_MASKED, _UNIFORM, _FROM_PROFILE, _UNCHANGED = range(4)
_FATE_SHARES = (0.7, 0.1, 0.1, 0.1)


@dataclass(frozen=True)
class Draw:
    centre_rows: Int[np.ndarray, " centres"]
    masked_centres: Int[np.ndarray, "centres residues"]
    extra_rows: Int[np.ndarray, " extra"]


def draw_rows(
    alignment: Alignment,
    *,
    depth: int,
    extra_depth: int,
    mask_fraction: float,
    random: np.random.Generator,
) -> Draw:
    """The query and `depth - 1` random rows as centres, and up to `extra_depth` of the rest."""
    order = np.append(0, 1 + random.permutation(alignment.depth - 1))
    centres = alignment.tokens[order[:depth]]
    rows, columns = np.nonzero(random.random(centres.shape) < mask_fraction)
    thresholds = np.cumsum(alignment.profile, axis=1)[columns, :GAP]
    outcomes = {
        _MASKED: np.full(len(rows), MASK),
        _UNIFORM: random.integers(20, size=len(rows)),
        _FROM_PROFILE: (random.random((len(rows), 1)) >= thresholds).sum(axis=1),
        _UNCHANGED: centres[rows, columns],
    }
    fates = random.choice(len(outcomes), size=len(rows), p=_FATE_SHARES)
    centres[rows, columns] = np.choose(fates, list(outcomes.values()))
    # Sorted, so that a draw of all rows gives the same sums whatever the seed.
    return Draw(order[:depth], centres, np.sort(order[depth : depth + extra_depth]))
