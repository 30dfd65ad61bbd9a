"""Very shallow draws with few extra rows, as in CF-random (Lee et al., Nat Commun 16, 5622)."""

from collections.abc import Sequence

from ...msa.alignment import Alignment
from .base import Strategy


class Shallow(Strategy):
    def depths(self, msa: Alignment | None, preset: str, asked: Sequence[int]) -> Sequence[int]:
        return asked or (1, 2, 4, 8, 16, 32, 64)

    def most_extra_rows(self, depth: int, usual: int) -> int:
        return min(2 * depth, usual)
