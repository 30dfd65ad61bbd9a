"""The network's alphabet for alignment rows."""

import numpy as np

from ..structures.residues import LETTERS

GAP, MASK = 21, 22
TOKEN_COUNT = 23

_AMBIGUOUS_LETTERS = {"B": "D", "Z": "E", "U": "C", "J": "X", "O": "X"}

TOKEN_OF_BYTE = np.full(256, GAP, np.int8)
for _letter in LETTERS + "".join(_AMBIGUOUS_LETTERS):
    TOKEN_OF_BYTE[ord(_letter)] = LETTERS.index(_AMBIGUOUS_LETTERS.get(_letter, _letter))
