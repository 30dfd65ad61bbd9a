"""Pairing the residues of two chains by sequence, whatever their numbering."""

import re
from typing import NamedTuple

import gemmi
import numpy as np
from jaxtyping import Int

from foldstates_client.limits import MOST_RESIDUES, check_length

from ..errors import FoldStatesError
from .chain import Chain
from .residues import RESIDUE_NAMES

_GAP_OPENING = -11
_LEAST_IDENTITY = 0.25
# A short peptide passes that share by chance, somewhere along any protein.
_FEWEST_IDENTICAL = 20
_FEWEST_PAIRS = 4
_MOST_TORN_OFF = 3
_LONGEST_SHORTER = 2 * MOST_RESIDUES


class Pairing(NamedTuple):
    first: Int[np.ndarray, " pairs"]
    second: Int[np.ndarray, " pairs"]
    identical: int


def pair_sequences(first: Chain, second: Chain) -> Pairing:
    """Align with BLOSUM62. Where `first` is broken or ends, a gap opens for free."""
    if first.sequence == second.sequence:
        return Pairing(np.arange(len(first)), np.arange(len(first)), len(first))
    shorter = min(first, second, key=len)  # Aligning takes memory for every pair of residues.
    check_length(len(shorter), shorter.name or "A sequence", most=_LONGEST_SHORTER)
    openings = np.where(first.breaks, 0, _GAP_OPENING).tolist()
    alignment = gemmi.align_string_sequences(
        [RESIDUE_NAMES[kind] for kind in second.types],
        [RESIDUE_NAMES[kind] for kind in first.types],
        [0, *openings, 0],
        gemmi.AlignmentScoring("b"),
    )
    runs = re.findall(r"(\d+)([MID])", alignment.cigar_str())
    steps = np.array([kind for count, kind in runs for _ in range(int(count))])
    in_first, in_second = (np.cumsum(steps != skip)[steps == "M"] - 1 for skip in "ID")
    _rejoin_ends(in_first, in_second, first, second)
    identical = int((first.types[in_first] == second.types[in_second]).sum())
    return Pairing(in_first, in_second, identical)


def _rejoin_ends(
    in_first: Int[np.ndarray, " pairs"], in_second: Int[np.ndarray, " pairs"], *chains: Chain
) -> None:
    """A global alignment tears off a shorter chain's last few residues for any chance match."""
    for chain, own, other in zip(chains, (in_first, in_second), (in_second, in_first), strict=True):
        for step in (1, -1):  # From each end; these are views.
            here, there = own[::step], other[::step]
            for count in range(min(_MOST_TORN_OFF, len(here) // 3), 0, -1):
                stretch = here[: count + 1]
                is_one_piece = (np.diff(stretch) == step).all()
                if is_one_piece and not chain.breaks[stretch.min() : stretch.max()].any():
                    there[:count] = there[count] - step * np.arange(count, 0, -1)
                    break


def are_related(identical: int, shorter: int) -> bool:
    """Whether so many identical pairs, for a chain of this length, are more than chance."""
    return identical >= max(_LEAST_IDENTITY * shorter, min(_FEWEST_IDENTICAL, 0.6 * shorter))


def pair_resolved(first: Chain, second: Chain) -> Pairing:
    """The pairs that have coordinates on both sides. Unrelated chains are refused."""
    # Only one side's breaks can guide the alignment, so give that part to the more broken one.
    if second.breaks.sum() > first.breaks.sum():
        in_second, in_first, identical = pair_sequences(second, first)
    else:
        in_first, in_second, identical = pair_sequences(first, second)
    shorter = min(len(first), len(second))
    if not are_related(identical, shorter):
        raise FoldStatesError(
            f"{second.name} is not the same protein as {first.name}: "
            f"only {identical} of {shorter} residues can be matched."
        )
    both = first.resolved[in_first] & second.resolved[in_second]
    if both.sum() < _FEWEST_PAIRS:
        raise FoldStatesError(f"{first.name} and {second.name} share too few resolved residues.")
    return Pairing(in_first[both], in_second[both], identical)
