"""The network's inputs, from an alignment and a draw (Jumper et al. 2021, supplement 1.2.9).

The work is in few, large operations. Each small one would wait for Python's lock whenever another
thread is tracing.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, UInt32
from scipy.sparse import csr_array

from ..msa.alignment import Alignment
from ..msa.draw import Draw
from ..msa.tokens import GAP, TOKEN_COUNT, bit_planes, packed
from ..structures.residues import residue_types
from . import device
from .buckets import length_bucket
from .compiled import Program, lowered, requested

CENTRE_CHANNELS = 2 * TOKEN_COUNT + 3
_ROWS_PER_BLOCK, _THREADS = 2048, 4
_CENTRES_AT_ONCE = 512


class Features(NamedTuple):
    residue_types: Int[np.ndarray, " residues"]
    centres: Float[np.ndarray, "centres residues 49"]
    extra_tokens: Int[np.ndarray, "extra residues"]
    extra_deletions: Int[np.ndarray, "extra residues"]


def make_features(alignment: Alignment, draw: Draw, length: int | None = None) -> Features:
    """Alignments of one padded `length` share their compiled code."""
    cluster = _nearest_centres(alignment, draw.masked_centres, length or len(alignment.query))
    cluster[draw.centre_rows] = -1  # A centre counts in its own cluster, and as it was masked.
    centres = np.zeros((*draw.masked_centres.shape, CENTRE_CHANNELS), np.float32)
    letters, has_deletion, deletion, profile, mean_deletion = np.split(
        centres, [TOKEN_COUNT, TOKEN_COUNT + 1, TOKEN_COUNT + 2, CENTRE_CHANNELS - 1], axis=-1
    )
    np.put_along_axis(letters, draw.masked_centres[..., None], 1, axis=-1)
    own = alignment.deletions[draw.centre_rows, :, None].astype(np.float32)
    has_deletion[:], deletion[:] = np.minimum(own, 1), _squash(own)

    members = np.argsort(cluster, kind="stable")[len(centres) :]
    for start in range(0, len(members), _ROWS_PER_BLOCK):
        rows = members[start : start + _ROWS_PER_BLOCK]
        first, last = cluster[rows[[0, -1]]]
        counts, deletions = _totals(alignment, rows, cluster[rows] - first)
        profile[first : last + 1] += counts
        mean_deletion[first : last + 1] += deletions[..., None]
    sizes = np.bincount(cluster[members], minlength=len(centres)) + 1 + 1e-6
    sizes = sizes.astype(np.float32)[:, None, None]
    profile += letters
    profile /= sizes
    mean_deletion[:] = _squash((mean_deletion + own) / sizes)
    return Features(
        residue_types=residue_types(alignment.query).astype(np.int32),
        centres=centres,
        extra_tokens=alignment.tokens[draw.extra_rows],
        extra_deletions=alignment.deletions[draw.extra_rows],
    )


def _squash(deletions: np.ndarray) -> np.ndarray:
    return np.arctan(deletions / 3) * (2 / np.pi)


def _totals(
    alignment: Alignment, rows: Int[np.ndarray, " rows"], cluster: Int[np.ndarray, " rows"]
) -> tuple[Int[np.ndarray, "clusters residues 23"], Int[np.ndarray, "clusters residues"]]:
    """The letters and the deletions of rows that are sorted by their cluster."""
    shape = cluster[-1] + 1, alignment.tokens.shape[1], TOKEN_COUNT
    cells = np.add.outer(cluster * shape[1] * TOKEN_COUNT, np.arange(shape[1]) * TOKEN_COUNT)
    cells += alignment.tokens[rows]
    counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
    membership = csr_array((np.ones(len(rows), np.int32), (cluster, np.arange(len(rows)))))
    return counts, membership @ alignment.deletions[rows]


class NearestCentres(NamedTuple):
    """It runs on the host, so that it never queues behind a card's work."""

    words: int

    @classmethod
    def for_length(cls, length: int) -> "NearestCentres":
        return cls(-(-length_bucket(length) // 32))

    def compiled(self, on: Any) -> Program:
        shapes = (5, self.words, _ROWS_PER_BLOCK), *self.centre_shapes
        arguments = *(jax.ShapeDtypeStruct(shape, np.uint32) for shape in shapes), np.int32(0)
        return Program(lowered(_scores_in_block, arguments, on).compile())

    @property
    def centre_shapes(self) -> list[tuple[int, ...]]:
        return [(_CENTRES_AT_ONCE, 5, self.words), (_CENTRES_AT_ONCE, self.words)]


def _nearest_centres(
    alignment: Alignment, centres: Int[np.ndarray, "centres residues"], length: int
) -> Int[np.ndarray, " rows"]:
    """The centre that shares most letters with each row. Gaps and masks score nothing."""
    recipe, all_rows = NearestCentres.for_length(length), alignment.bit_planes
    program, groups = requested(recipe, device.host()).result(), []
    for first in range(0, len(centres), _CENTRES_AT_ONCE):
        group = centres[first : first + _CENTRES_AT_ONCE]
        bits = map(_filled, (bit_planes(group), packed(group < GAP)), recipe.centre_shapes)
        groups.append(jax.device_put((*bits, np.int32(len(group))), device.host()))

    def nearest_from(start: int) -> np.ndarray:
        rows = all_rows[start : start + _ROWS_PER_BLOCK].transpose(1, 2, 0)
        block = _filled(rows, (5, recipe.words, _ROWS_PER_BLOCK))
        scores = np.stack([program.run(block, *group) for group in groups])
        shared, later = np.divmod(scores, _CENTRES_AT_ONCE)
        best = shared.argmax(axis=0)
        return (best + 1) * _CENTRES_AT_ONCE - 1 - later[best, np.arange(_ROWS_PER_BLOCK)]

    with ThreadPoolExecutor(_THREADS) as pool:
        nearest = list(pool.map(nearest_from, range(0, alignment.depth, _ROWS_PER_BLOCK)))
    return np.concatenate(nearest)[: alignment.depth]


def _filled(bits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    filled = np.zeros(shape, np.uint32)
    filled[tuple(map(slice, bits.shape))] = bits
    return filled


def _scores_in_block(
    rows: UInt32[Array, "5 words rows"],
    centres: UInt32[Array, "centres 5 words"],
    scoring: UInt32[Array, "centres words"],
    count: Int[Array, ""],
) -> Int[Array, " rows"]:
    """Each row's best score. Its low digit names the centre, so that the first wins a tie."""

    def take_in(centre: Array, best: Array) -> Array:
        # Written out over bits and words, XLA makes one vector loop of it. Reductions it does not.
        pairs = zip(rows, centres[centre], strict=True)
        differing = reduce(jnp.bitwise_or, (ours ^ theirs[:, None] for ours, theirs in pairs))
        shared = jax.lax.population_count(~differing & scoring[centre][:, None]).astype(jnp.int32)
        return jnp.maximum(best, (reduce(jnp.add, shared) + 1) * len(centres) - 1 - centre)

    return jax.lax.fori_loop(0, count, take_in, jnp.zeros(rows.shape[-1], int))
