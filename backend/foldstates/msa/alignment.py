"""A multiple sequence alignment, kept as A3M rows."""

import string
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int, UInt8, UInt32

from .families import find_families
from .tokens import GAP, TOKEN_OF_BYTE, bit_planes, letter_counts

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
        tokens = bytearray().join(self.rows).translate(TOKEN_OF_BYTE.tobytes(), LOWER_CASE)
        return np.frombuffer(tokens, np.int8).reshape(self.depth, -1)

    @cached_property
    def deletions(self) -> Int[np.ndarray, "rows residues"]:
        """How many inserted letters stand before each column."""
        inserted = np.flatnonzero(self._text() >= ord("a"))
        # Each one's place once the insertions are taken out. The line ends stay, as a last column.
        places, counts = np.unique(inserted - np.arange(len(inserted)), return_counts=True)
        deletions = np.zeros((self.depth, len(self.query) + 1), np.int16)
        deletions.ravel()[places] = np.minimum(counts, np.iinfo(np.int16).max)
        return deletions[:, :-1]

    @cached_property
    def profile(self) -> Float[np.ndarray, "residues 22"]:
        return letter_counts(self.tokens)[:, : GAP + 1] / self.depth

    @cached_property
    def bit_planes(self) -> UInt32[np.ndarray, "rows 5 words"]:
        return bit_planes(self.tokens)

    @property
    def coverage(self) -> Int[np.ndarray, " residues"]:
        """How many rows have a residue in each column."""
        return np.count_nonzero(self.tokens != GAP, axis=0)

    @cached_property
    def families(self) -> list[list[int]]:
        return find_families(self.tokens)

    def select(self, rows: Collection[int]) -> "Alignment":
        return Alignment([self.names[i] for i in rows], [self.rows[i] for i in rows])

    def with_unknown(self, columns: Int[np.ndarray, " columns"]) -> "Alignment":
        """With X in these columns of every row but the query."""
        text, places = self._text_and_column_places()
        text[places[1:, columns]] = ord("X")
        return Alignment(self.names, text.tobytes().split())

    def without_repeats(self) -> "Alignment":
        first_rows: dict[bytes, int] = {}
        for index, row in enumerate(self.rows):
            first_rows.setdefault(row.translate(None, LOWER_CASE), index)
        return self.select(first_rows.values())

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

    def _text(self) -> UInt8[np.ndarray, " bytes"]:
        return np.frombuffer(bytearray(b"\n".join([*self.rows, b""])), np.uint8)

    def _text_and_column_places(
        self,
    ) -> tuple[UInt8[np.ndarray, " bytes"], Int[np.ndarray, "rows columns_and_end"]]:
        """All rows as one text, and where each row's columns and its line end lie in it."""
        text = self._text()
        return text, np.flatnonzero(text < ord("a")).reshape(self.depth, -1)
