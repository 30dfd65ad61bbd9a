"""The network's alphabet for alignment rows."""

import numpy as np
from jaxtyping import Bool, Int, UInt32

from ..structures.residues import LETTERS

GAP, MASK = 21, 22
TOKEN_COUNT = 23
_BITS_PER_TOKEN = 5
_LETTERS_PER_CHUNK = 2**16  # So that the temporaries stay in the cache.

_AMBIGUOUS_LETTERS = {"B": "D", "Z": "E", "U": "C", "J": "X", "O": "X"}

TOKEN_OF_BYTE = np.full(256, GAP, np.int8)
for _letter in LETTERS + "".join(_AMBIGUOUS_LETTERS):
    TOKEN_OF_BYTE[ord(_letter)] = LETTERS.index(_AMBIGUOUS_LETTERS.get(_letter, _letter))


def letter_counts(tokens: Int[np.ndarray, "rows residues"]) -> Int[np.ndarray, "residues 23"]:
    rows, length = tokens.shape
    offsets, step = TOKEN_COUNT * np.arange(length), max(1, _LETTERS_PER_CHUNK // length)
    counts = np.zeros(length * TOKEN_COUNT, int)
    for start in range(0, rows, step):
        cells = tokens[start : start + step] + offsets
        counts += np.bincount(cells.ravel(), minlength=len(counts))
    return counts.reshape(length, TOKEN_COUNT)


def bit_planes(tokens: Int[np.ndarray, "rows residues"]) -> UInt32[np.ndarray, "rows 5 words"]:
    """Each bit of the tokens apart, so that one operation compares 32 letters."""
    return np.stack([packed(tokens & (1 << bit) != 0) for bit in range(_BITS_PER_TOKEN)], axis=1)


def packed(bits: Bool[np.ndarray, "rows residues"]) -> UInt32[np.ndarray, "rows words"]:
    in_bytes = np.packbits(bits, axis=1)
    return np.pad(in_bytes, ((0, 0), (0, -in_bytes.shape[1] % 4))).view(np.uint32)
