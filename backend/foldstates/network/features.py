"""The network's inputs, from an alignment and a draw (Jumper et al. 2021, supplement 1.2.9)."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, UInt32

from ..msa.alignment import Alignment
from ..msa.draw import Draw
from ..msa.tokens import GAP, TOKEN_COUNT, bit_planes, letter_counts, packed
from ..structures.residues import residue_types
from .device import current_device

CENTRE_CHANNELS = 2 * TOKEN_COUNT + 3
_ROWS_PER_BLOCK, _THREADS = 2048, 4
_ONE_HOT = np.eye(TOKEN_COUNT)


class Features(NamedTuple):
    """Only real rows: nothing is padded, so the network needs no masks."""

    residue_types: Int[np.ndarray, "*samples residues"]
    centres: Float[np.ndarray, "*samples centres residues 49"]
    extra_tokens: Int[np.ndarray, "*samples extra residues"]
    extra_deletions: Int[np.ndarray, "*samples extra residues"]

    @classmethod
    def stacked(cls, samples: Sequence["Features"]) -> "Features":
        return cls(*map(np.stack, zip(*samples, strict=True)))


def make_features(alignment: Alignment, draw: Draw) -> Features:
    # A centre at a time: at the greatest depths, whole arrays in between would take gigabytes.
    centres = np.empty((*draw.masked_centres.shape, CENTRE_CHANNELS), np.float32)
    for place, members in enumerate(_clusters(alignment, draw)):
        letters = _ONE_HOT[draw.masked_centres[place]]
        deletions = alignment.deletions[draw.centre_rows[place]]
        size = len(members) + 1 + 1e-6
        profile = (letters + letter_counts(alignment.tokens[members])) / size
        all_deletions = deletions + alignment.deletions[members].sum(axis=0, dtype=np.int32)
        channels = np.minimum(deletions, 1), _squash(deletions), profile
        centres[place] = np.column_stack([letters, *channels, _squash(all_deletions / size)])
    return Features(
        residue_types=residue_types(alignment.query).astype(np.int32),
        centres=centres,
        extra_tokens=alignment.tokens[draw.extra_rows],
        extra_deletions=alignment.deletions[draw.extra_rows],
    )


def _squash(deletions: np.ndarray) -> np.ndarray:
    return np.arctan(deletions / 3) * (2 / np.pi)


def _clusters(alignment: Alignment, draw: Draw) -> list[Int[np.ndarray, " rows"]]:
    """For each centre, the other rows that are nearest to it."""
    cluster = _nearest_centres(alignment, draw.masked_centres)
    cluster[draw.centre_rows] = -1  # A centre counts in its own cluster, and as it was masked.
    order = np.argsort(cluster, kind="stable")
    return np.split(order, np.searchsorted(cluster[order], range(len(draw.centre_rows))))[1:]


def _nearest_centres(
    alignment: Alignment, centres: Int[np.ndarray, "centres residues"]
) -> Int[np.ndarray, " rows"]:
    """The centre that shares most letters with each row. Gaps and masks score nothing."""
    planes, scoring = jax.device_put((bit_planes(centres), packed(centres < GAP)), current_device())

    def nearest_from(start: int) -> np.ndarray:
        rows = alignment.bit_planes[start : start + _ROWS_PER_BLOCK]
        block = np.zeros((*rows.shape[1:], _ROWS_PER_BLOCK), np.uint32)  # One size, one compile.
        block[..., : len(rows)] = rows.transpose(1, 2, 0)
        return np.asarray(_nearest_in_block(block, planes, scoring))

    with ThreadPoolExecutor(_THREADS) as pool:
        nearest = list(pool.map(nearest_from, range(0, alignment.depth, _ROWS_PER_BLOCK)))
    return np.concatenate(nearest)[: alignment.depth]


@jax.jit
def _nearest_in_block(
    rows: UInt32[Array, "5 words rows"],
    centres: UInt32[Array, "centres 5 words"],
    scoring: UInt32[Array, "centres words"],
) -> Int[Array, " rows"]:
    count = len(centres)

    def take_in(centre: Array, best: Array) -> Array:
        # Written out over bits and words, XLA makes one vector loop of it. Reductions it does not.
        pairs = zip(rows, centres[centre], strict=True)
        differing = reduce(jnp.bitwise_or, (ours ^ theirs[:, None] for ours, theirs in pairs))
        shared = jax.lax.population_count(~differing & scoring[centre][:, None]).astype(jnp.int32)
        return jnp.maximum(best, reduce(jnp.add, shared) * count + (count - 1 - centre))

    # The low digit of a score names its centre, so that the first wins a tie.
    return count - 1 - jax.lax.fori_loop(0, count, take_in, jnp.zeros(rows.shape[-1], int)) % count
