"""What the plan and the engine ask of a strategy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ...msa.alignment import Alignment

SAMPLES_BY_PRESET = {"quick": 12, "standard": 78, "paper": 104}


class Strategy(ABC):
    """A sample's `turn` counts, from 0, among the run's samples of its own strategy."""

    @abstractmethod
    def depths(self, msa: Alignment | None, preset: str, asked: Sequence[int]) -> Sequence[int]:
        """They take turns. `asked` has the user's own, if any."""

    def samples(self, preset: str, depths: int) -> int:
        return SAMPLES_BY_PRESET[preset]

    def rows_at_hand(self, msa: Alignment, turn: int) -> int:
        return msa.depth

    def source(self, msa: Alignment, turn: int, random: np.random.Generator) -> Alignment:
        """What a sample draws its rows from."""
        return msa

    def most_extra_rows(self, depth: int, usual: int) -> int:
        return usual
