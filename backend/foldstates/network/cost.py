"""How much arithmetic and memory a pass through the network takes."""

import math
from bisect import bisect_right
from collections.abc import Callable

from ..errors import FoldStatesError
from .blocks import BLOCKS

# A multiprocessor works on some 300 residue pairs or MSA cells at a time. After ten such waves,
# a kernel's launch and its half-empty last wave count for little. Reasoned, not measured.
_CELLS_PER_MULTIPROCESSOR = 3000
_SAMPLES_ALIKE = 13


def operations_per_pass(residues: int, centres: int, extra_rows: int) -> float:
    """The matrix products of both block stacks, which are nearly all of the work."""
    pair_track = residues**2 * (1.25e6 + 1536 * residues)
    msa_track = centres * residues * (2.39e6 + 3072 * residues + 1024 * centres)
    extra_track = extra_rows * residues * (1.33e5 + 2304 * residues)
    extra_blocks, blocks = BLOCKS.values()
    return blocks * (pair_track + msa_track) + extra_blocks * (pair_track + extra_track)


def bytes_needed(residues: int, centres: int, extra_rows: int) -> int:
    """Fitted to XLA's plans for a CPU: so many copies of each track, and the weights."""
    pair, msa, extra = 512 * residues**2, 1024 * centres * residues, 256 * extra_rows * residues
    return int(1e9 + 10 * pair + 4.2 * max(msa, extra))


def filling_batch(residues: int, rows: int, multiprocessors: int) -> int:
    """How many samples it takes to keep a card busy."""
    wanted = _CELLS_PER_MULTIPROCESSOR * multiprocessors / (residues * (residues + rows))
    return _evened(math.ceil(wanted))


def smaller_batch(batch: int, share: float) -> int:
    return _evened(max(1, min(batch - 1, int(batch * share))))


def _evened(batch: int) -> int:
    """The least size that takes a preset's samples of one depth in no more batches."""
    return math.ceil(_SAMPLES_ALIKE / math.ceil(_SAMPLES_ALIKE / batch))


def check_fit(residues: int, centres: int, extra_rows: int, memory: int, device: str) -> None:
    def largest(sizes: range, need: Callable[[int], int]) -> int:
        return bisect_right(sizes, memory, key=need)

    needed = bytes_needed(residues, centres, extra_rows)
    if needed <= memory:
        return
    depth = largest(range(1, centres), lambda size: bytes_needed(residues, size, extra_rows))
    length = largest(range(1, residues), lambda size: bytes_needed(size, centres, extra_rows))
    raise FoldStatesError(
        f"{residues:,} residues at depth {centres:,} need about {needed / 1e9:.0f} GB, and the "
        f"{device} has {memory / 1e9:.0f} GB. At this depth, up to {length:,} residues would fit."
        + f" At this length, depths up to {depth:,} would."
        * (depth > 0)
    )
