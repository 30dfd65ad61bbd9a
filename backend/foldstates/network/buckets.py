"""The sizes that a GPU's inputs are padded to, so that one compiled form serves many inputs."""

import math

_GROWTH = 1.09
_LEAST_DEPTH, _DEPTH_STEP = 16, 1024


def length_bucket(residues: int) -> int:
    bucket = 8
    while bucket < residues:
        bucket = 8 * math.ceil(bucket * _GROWTH / 8)
    return bucket


def depth_bucket(centres: int) -> int:
    """The presets' depths are buckets, so that no other strategy needs more than they do."""
    if centres > _DEPTH_STEP:
        return _DEPTH_STEP * math.ceil(centres / _DEPTH_STEP)
    return max(_LEAST_DEPTH, 1 << (centres - 1).bit_length())
