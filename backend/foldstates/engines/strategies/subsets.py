"""Cfold's own two strategies (Bryant and Noé, Nat Commun 15, 7328, 2024)."""

from collections.abc import Sequence

from ...msa.alignment import Alignment
from .base import Strategy

_PAPER_DEPTHS = (16, 32, 64, 128, 256, 512, 1024, 5120)


class RandomSubsets(Strategy):
    """The paper's MSA clustering: random rows as cluster centres, at several depths."""

    def depths(self, msa: Alignment | None, preset: str, asked: Sequence[int]) -> Sequence[int]:
        return asked or _PAPER_DEPTHS[: {"quick": 3, "standard": 6, "paper": 8}[preset]]

    def samples(self, preset: str, depths: int) -> int:
        return depths * (4 if preset == "quick" else 13)


class OneDepth(Strategy):
    """The draws that go with the paper's dropout."""

    def depths(self, msa: Alignment | None, preset: str, asked: Sequence[int]) -> Sequence[int]:
        return asked or [32 if preset == "quick" else 128]

    def samples(self, preset: str, depths: int) -> int:
        return 100 if preset == "paper" else super().samples(preset, depths)
