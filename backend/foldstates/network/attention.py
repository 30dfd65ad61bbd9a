"""The Evoformer's attention layers. Numbers refer to the supplement of Jumper et al. 2021.

Each takes a track and returns it with its update added.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from .chunks import Chunks, Slicer
from .kernels import Attention, Compute, plain_attention
from .layers import (
    MSA_DROPOUT,
    PAIR_DROPOUT,
    LayerNorm,
    Linear,
    parameter,
    shared_dropout,
    side_by_side,
)


class _Projections(NamedTuple):
    query: Linear
    key: Linear
    value: Linear
    gate: Linear
    output: Linear


def _projections(channels: int, heads: int, *, heads_share_keys: bool = False) -> _Projections:
    size = channels // heads
    key_shape = (size,) if heads_share_keys else (heads, size)

    def matrix(name: str, *shape: int) -> Array:
        return parameter(name, *shape).reshape(channels, -1)

    with hk.name_scope("attention"):
        return _Projections(
            query=Linear(matrix("query_w", channels, heads, size) * size**-0.5),
            key=Linear(matrix("key_w", channels, *key_shape)),
            value=Linear(matrix("value_w", channels, *key_shape)),
            gate=Linear(
                matrix("gating_w", channels, heads, size),
                parameter("gating_b", heads, size).ravel(),
            ),
            output=Linear(
                matrix("output_w", heads, size, channels), parameter("output_b", channels)
            ),
        )


def _gated_attention(
    track: Float[Array, "rows columns channels"],
    normalise: LayerNorm,
    bias: Float[Array, "heads length length"] | None,
    *,
    along: Literal["rows", "columns"],
    heads: int,
    kernel: Attention,
    dropout: Callable[[Array], Array],
    compute: Compute,
) -> Float[Array, "rows columns channels"]:
    axis = 0 if along == "rows" else 1
    length, channels = track.shape[1 - axis], track.shape[2]
    project = _projections(channels, heads)

    def update(part: Array, _: Slicer) -> Array:
        lines = normalise(part.swapaxes(0, axis), compute.dtype)
        query, key, value = (
            layer(lines).reshape(len(lines), length, heads, -1)
            for layer in (project.query, project.key, project.value)
        )
        attended = kernel(query, key, value, bias, compute.budget).reshape(lines.shape)
        output = project.output(attended * jax.nn.sigmoid(project.gate(lines)))
        return dropout(output).swapaxes(0, axis)

    chunks = Chunks.of(track.shape[axis], 8 * length * channels, compute.budget)
    return chunks.add_to(track, update, axis)


def _pair_bias(
    pair: Float[Array, "residues residues 128"], normalise: LayerNorm, heads: int, compute: Compute
) -> Float[Array, "heads residues residues"]:
    project = Linear(parameter("feat_2d_weights", pair.shape[-1], heads)).channels_first()
    chunks = Chunks.of(len(pair), 2 * pair[0].size, compute.budget)
    return chunks.stack(lambda take: project(normalise(take(pair), compute.dtype)), axis=1)


def msa_row_attention(
    msa: Float[Array, "rows residues channels"],
    pair: Float[Array, "residues residues 128"],
    compute: Compute,
) -> Float[Array, "rows residues channels"]:
    """Algorithm 7."""
    with hk.name_scope("msa_row_attention_with_pair_bias"):
        return _gated_attention(
            msa,
            LayerNorm.named("query_norm", msa.shape[-1]),
            _pair_bias(pair, LayerNorm.named("feat_2d_norm", pair.shape[-1]), 8, compute),
            along="rows",
            heads=8,
            kernel=compute.biased_attention,
            dropout=shared_dropout(MSA_DROPOUT, *msa.shape[1:]),
            compute=compute,
        )


def msa_column_attention(
    msa: Float[Array, "rows residues channels"], compute: Compute
) -> Float[Array, "rows residues channels"]:
    """Algorithm 8."""
    with hk.name_scope("msa_column_attention"):
        return _gated_attention(
            msa,
            LayerNorm.named("query_norm", msa.shape[-1]),
            None,
            along="columns",
            heads=8,
            kernel=compute.column_attention,
            dropout=lambda update: update,
            compute=compute,
        )


def msa_column_global_attention(
    msa: Float[Array, "rows residues channels"], compute: Compute
) -> Float[Array, "rows residues channels"]:
    """Algorithm 19: one query for a whole column."""
    rows, residues, channels = msa.shape
    with hk.name_scope("msa_column_global_attention"):
        normalise = LayerNorm.named("query_norm", channels)
        project = _projections(channels, heads=8, heads_share_keys=True)
    key_and_value = side_by_side(project.key, project.value)

    def update(part: Array, _: Slicer) -> Array:
        columns = normalise(part.swapaxes(0, 1), compute.dtype)
        query = project.query(columns.mean(axis=1)).reshape(len(columns), 8, 1, -1)
        key, value = jnp.split(key_and_value(columns)[:, :, None], 2, axis=-1)
        attended = plain_attention(query, key, value, None, compute.budget)
        gated = attended.reshape(-1, 1, channels) * jax.nn.sigmoid(project.gate(columns))
        return project.output(gated).swapaxes(0, 1)

    return Chunks.of(residues, 4 * rows * channels, compute.budget).add_to(msa, update, axis=1)


def triangle_attention(
    pair: Float[Array, "residues residues 128"],
    node: Literal["starting", "ending"],
    compute: Compute,
) -> Float[Array, "residues residues 128"]:
    """Algorithms 13 and 14."""
    with hk.name_scope(f"triangle_attention_{node}_node"):
        normalise = LayerNorm.named("query_norm", pair.shape[-1])
        bias = _pair_bias(pair, normalise, 4, compute)
        return _gated_attention(
            pair,
            normalise,
            bias if node == "starting" else bias.swapaxes(1, 2),
            along="rows" if node == "starting" else "columns",
            heads=4,
            kernel=compute.biased_attention,
            dropout=shared_dropout(PAIR_DROPOUT, *pair.shape[1:]),
            compute=compute,
        )
