"""Masking whole columns, as AFsample2 does (Kalakoti and Wallner, Commun Biol 8, 373, 2025)."""

from collections.abc import Sequence

import numpy as np

from ...msa.alignment import Alignment
from .base import Strategy

_MASKED_SHARE = 0.2


class MaskedColumns(Strategy):
    def depths(self, msa: Alignment | None, preset: str, asked: Sequence[int]) -> Sequence[int]:
        return asked or [64 if preset == "quick" else 512]

    def source(self, msa: Alignment, turn: int, random: np.random.Generator) -> Alignment:
        columns = len(msa.query)
        return msa.with_unknown(random.permutation(columns)[: round(_MASKED_SHARE * columns)])
