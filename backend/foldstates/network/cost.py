"""How much arithmetic and memory a pass through the network takes."""

from bisect import bisect_right
from collections.abc import Callable

from ..errors import FoldStatesError
from .evoformer import EVOFORMER_BLOCKS, EXTRA_BLOCKS


def operations_per_pass(residues: int, centres: int, extra_rows: int) -> float:
    """The matrix products of both block stacks, which are nearly all of the work."""
    pair_track = residues**2 * (1.25e6 + 1536 * residues)
    msa_track = centres * residues * (2.39e6 + 3072 * residues + 1024 * centres)
    extra_track = extra_rows * residues * (1.33e5 + 2304 * residues)
    return EVOFORMER_BLOCKS * (pair_track + msa_track) + EXTRA_BLOCKS * (pair_track + extra_track)


def bytes_needed(residues: int, centres: int, extra_rows: int) -> int:
    """Fitted to XLA's plans for a CPU: so many copies of each track, and the weights."""
    pair, msa, extra = 512 * residues**2, 1024 * centres * residues, 256 * extra_rows * residues
    return int(1e9 + 10 * pair + 4.2 * max(msa, extra))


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
