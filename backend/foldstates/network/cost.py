"""How much arithmetic and memory a pass through the network takes."""

import math
from bisect import bisect_right
from collections.abc import Callable

from ..errors import FoldStatesError
from .evoformer import EVOFORMER_BLOCKS, EXTRA_BLOCKS

# Residue pairs and MSA cells that a batch should hold to keep a GPU busy. Not measured.
_CELLS_THAT_FILL_A_GPU, _LARGEST_BATCH = 2**17, 8


def operations_per_pass(
    residues: int,
    centres: int,
    extra_rows: int,
    blocks: tuple[int, int] = (EVOFORMER_BLOCKS, EXTRA_BLOCKS),
) -> float:
    """The matrix products of both block stacks, which are nearly all of the work."""
    pair_track = residues**2 * (1.25e6 + 1536 * residues)
    msa_track = centres * residues * (2.39e6 + 3072 * residues + 1024 * centres)
    extra_track = extra_rows * residues * (1.33e5 + 2304 * residues)
    return blocks[0] * (pair_track + msa_track) + blocks[1] * (pair_track + extra_track)


def bytes_needed(residues: int, centres: int, extra_rows: int) -> int:
    """Fitted to XLA's plans for a CPU: so many copies of each track, and the weights."""
    pair, msa, extra = 512 * residues**2, 1024 * centres * residues, 256 * extra_rows * residues
    return int(1e9 + 10 * pair + 4.2 * max(msa, extra))


def batch_size(residues: int, centres: int, extra_rows: int, *, samples: int, memory: int) -> int:
    """How many of `samples` alike go through a GPU together, so that few places stay empty."""
    filling = _CELLS_THAT_FILL_A_GPU // (residues * (residues + centres))
    fitting = memory // bytes_needed(residues, centres, extra_rows)
    batches = math.ceil(samples / max(1, min(_LARGEST_BATCH, filling, fitting)))
    return math.ceil(samples / batches)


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
