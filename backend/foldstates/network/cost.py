"""How much arithmetic a pass through the network takes."""

from .evoformer import EVOFORMER_BLOCKS, EXTRA_BLOCKS


def operations_per_pass(residues: int, centres: int, extra_rows: int) -> float:
    """The matrix products of both block stacks, which are nearly all of the work."""
    pair_track = residues**2 * (1.25e6 + 1536 * residues)
    msa_track = centres * residues * (2.39e6 + 3072 * residues + 1024 * centres)
    extra_track = extra_rows * residues * (1.33e5 + 2304 * residues)
    return EVOFORMER_BLOCKS * (pair_track + msa_track) + EXTRA_BLOCKS * (pair_track + extra_track)
