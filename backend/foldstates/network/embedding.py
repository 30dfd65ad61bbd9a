"""From features and the previous pass to the first representations (Algorithms 3, 4 and 32)."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from foldstates_weights import RecyclingRule

from ..msa.tokens import TOKEN_COUNT
from .features import CENTRE_CHANNELS
from .layers import EXTRA_CHANNELS, MSA_CHANNELS, PAIR_CHANNELS, LayerNorm, Linear

_TARGET_CHANNELS = 22
_FARTHEST_OFFSET = 32


class Recycled(NamedTuple):
    first_row: Float[Array, "residues 256"]
    pair: Float[Array, "residues residues 128"]
    beta_carbons: Float[Array, "residues 3"]

    @classmethod
    def shapes(cls, residues: int, dtype: str) -> "Recycled":
        shape: Any = jax.ShapeDtypeStruct
        return cls(
            shape((residues, MSA_CHANNELS), dtype),
            shape((residues, residues, PAIR_CHANNELS), dtype),
            shape((residues, 3), jnp.float32),
        )


def target_features(residue_types: Int[Array, " residues"]) -> Float[Array, "residues 22"]:
    # Channel 0 marks a break between domains, which a single chain never has.
    return jax.nn.one_hot(residue_types + 1, _TARGET_CHANNELS)


def embed_pair(
    residue_types: Int[Array, " residues"], previous: Recycled
) -> Float[Array, "residues residues 128"]:
    target = target_features(residue_types)
    left = Linear.named("left_single", _TARGET_CHANNELS, PAIR_CHANNELS)(target)
    right = Linear.named("right_single", _TARGET_CHANNELS, PAIR_CHANNELS)(target)

    index = jnp.arange(len(target))
    offsets = jnp.clip(index[:, None] - index[None], -_FARTHEST_OFFSET, _FARTHEST_OFFSET)
    offset_count = 2 * _FARTHEST_OFFSET + 1
    # The checkpoints spell the name this way.
    by_offset = Linear.named("pair_activiations", offset_count, PAIR_CHANNELS)(
        jnp.eye(offset_count)
    )

    separations = previous.beta_carbons[:, None] - previous.beta_carbons[None]
    squared_distances = jnp.square(separations).sum(axis=-1, keepdims=True)
    edges = jnp.square(jnp.linspace(3.25, 20.75, 15))
    bins = jax.nn.one_hot((squared_distances > edges[None, None]).sum(axis=-1) - 1, len(edges))
    distances = Linear.named("prev_pos_linear", len(edges), PAIR_CHANNELS)(bins)

    fresh = left[:, None] + right[None] + distances + by_offset[offsets + _FARTHEST_OFFSET]
    recycled = LayerNorm.named("prev_pair_norm", PAIR_CHANNELS)(previous.pair)
    return fresh.astype(recycled.dtype) + recycled


def embed_centres(
    residue_types: Int[Array, " residues"],
    centres: Float[Array, "centres residues 49"],
    previous_row: Float[Array, "residues 256"],
    rule: RecyclingRule,
) -> Float[Array, "centres residues 256"]:
    target = target_features(residue_types)
    msa = Linear.named("preprocess_msa", CENTRE_CHANNELS, MSA_CHANNELS)(centres)
    msa += Linear.named("preprocess_1d", _TARGET_CHANNELS, MSA_CHANNELS)(target)[None]
    recycled = LayerNorm.named("prev_msa_first_row_norm", MSA_CHANNELS)(previous_row)
    query_row = msa.astype(recycled.dtype).at[0]
    return query_row.set(recycled) if rule == "replace" else query_row.add(recycled)


def embed_extra_rows(
    tokens: Int[Array, "extra residues"], deletions: Int[Array, "extra residues"]
) -> Float[Array, "extra residues 64"]:
    counts = deletions.astype(jnp.float32)[..., None]
    channels = [
        jax.nn.one_hot(tokens, TOKEN_COUNT),
        jnp.minimum(counts, 1),
        jnp.arctan(counts / 3) * (2 / jnp.pi),
    ]
    project = Linear.named("extra_msa_activations", TOKEN_COUNT + 2, EXTRA_CHANNELS)
    return project(jnp.concatenate(channels, axis=-1))
