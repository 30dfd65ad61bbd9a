"""A multiple sequence alignment, kept as A3M rows."""

import string
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int, UInt8

from .tokens import GAP, TOKEN_OF_BYTE

LOWER_CASE = string.ascii_lowercase.encode()
_GAP_BYTE = ord("-")


@dataclass(frozen=True)
class Alignment:
    """The query comes first. In a row, capitals and `-` are columns; lower case is inserted."""

    names: list[bytes]
    rows: list[bytes]

    @property
    def query(self) -> str:
        return self.rows[0].translate(None, LOWER_CASE).decode()

    @property
    def depth(self) -> int:
        return len(self.rows)

    @cached_property
    def tokens(self) -> Int[np.ndarray, "rows residues"]:
        letters = b"".join(self.rows).translate(None, LOWER_CASE)
        return TOKEN_OF_BYTE[np.frombuffer(letters, np.uint8)].reshape(self.depth, -1)

    @cached_property
    def deletions(self) -> Int[np.ndarray, "rows residues"]:
        """How many inserted letters stand before each column."""
        _, places = self._text_and_column_places()
        inserted = np.diff(places.ravel(), prepend=-1).reshape(places.shape)[:, :-1] - 1
        return np.minimum(inserted, np.iinfo(np.int16).max).astype(np.int16)

    @cached_property
    def profile(self) -> Float[np.ndarray, "residues 22"]:
        counts = [np.bincount(column, minlength=GAP + 1) for column in self.tokens.T]
        return np.array(counts) / self.depth

    @property
    def coverage(self) -> Int[np.ndarray, " residues"]:
        """How many rows have a residue in each column."""
        return np.count_nonzero(self.tokens != GAP, axis=0)

    def without_repeats(self) -> "Alignment":
        first_rows: dict[bytes, int] = {}
        for index, row in enumerate(self.rows):
            first_rows.setdefault(row.translate(None, LOWER_CASE), index)
        kept = first_rows.values()
        return Alignment([self.names[i] for i in kept], [self.rows[i] for i in kept])

    def with_query(self, sequence: str, columns: Int[np.ndarray, " residues"]) -> "Alignment":
        """The same rows against `sequence`, whose residues take `columns` (rising; -1 if new)."""
        text, places = self._text_and_column_places()
        kept = columns[columns >= 0]
        dropped = places[:, np.setdiff1d(np.arange(kept[0], kept[-1]), kept)]
        text[dropped] = np.where(text[dropped] == _GAP_BYTE, 0, text[dropped] | 0x20)
        # What lies beyond the new query's ends is cut off: it is not an insertion.
        row_starts = np.append(0, places[:-1, -1] + 1)
        for start, first, last, end in zip(
            row_starts, places[:, kept[0]], places[:, kept[-1]], places[:, -1], strict=True
        ):
            text[start:first] = text[last + 1 : end] = 0
        next_kept = np.append(kept, -1)[np.cumsum(columns >= 0)[columns < 0]]
        text = np.insert(text, places[:, next_kept].ravel(), _GAP_BYTE)
        rows = text[text != 0].tobytes().split()
        return Alignment(self.names, [sequence.encode(), *rows[1:]]).without_repeats()

    def to_a3m(self) -> bytes:
        return b"".join(b">%s\n%s\n" % pair for pair in zip(self.names, self.rows, strict=True))

    def _text_and_column_places(
        self,
    ) -> tuple[UInt8[np.ndarray, " bytes"], Int[np.ndarray, "rows columns_and_end"]]:
        """All rows as one text, and where each row's columns and its line end lie in it."""
        text = np.frombuffer(bytearray(b"\n".join([*self.rows, b""])), np.uint8)
        return text, np.flatnonzero(text < ord("a")).reshape(self.depth, -1)
