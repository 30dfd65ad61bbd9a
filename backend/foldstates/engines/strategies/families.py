"""One draw for each sequence cluster: AF-Cluster (Wayment-Steele et al., Nature 625, 832, 2024)."""

from collections.abc import Sequence

import numpy as np

from ...errors import FoldStatesError
from ...msa.alignment import Alignment
from .base import Strategy

_DEEPEST = 512


class Families(Strategy):
    def depths(self, msa: Alignment | None, preset: str, asked: Sequence[int]) -> Sequence[int]:
        if msa is None or not msa.families:
            raise FoldStatesError(
                "The families strategy found no cluster of three similar sequences in the MSA. "
                "Give a deeper MSA, or choose another strategy."
            )
        return [min(len(family) + 1, max(asked, default=_DEEPEST)) for family in msa.families]

    def samples(self, preset: str, depths: int) -> int:
        return min(depths, super().samples(preset, depths)) if preset == "quick" else depths

    def rows_at_hand(self, msa: Alignment, turn: int) -> int:
        return len(msa.families[turn % len(msa.families)]) + 1

    def source(self, msa: Alignment, turn: int, random: np.random.Generator) -> Alignment:
        return msa.select([0, *msa.families[turn % len(msa.families)]])
