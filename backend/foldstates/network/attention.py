"""The Evoformer's attention layers. Numbers refer to the supplement of Jumper et al. 2021."""

from typing import NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from .layers import LayerNorm, Linear, in_chunks, parameter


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


def _attend(
    query: Float[Array, "rows queries heads size"],
    key: Float[Array, "rows keys heads size"],
    value: Float[Array, "rows keys heads size"],
    bias: Float[Array, "heads queries keys"] | None,
) -> Float[Array, "rows queries heads size"]:
    logits = jnp.einsum("rqhc,rkhc->rhqk", query, key, preferred_element_type=jnp.float32)
    if bias is not None:
        logits += bias.astype(jnp.float32)[None]
    weights = jnp.exp(logits - logits.max(axis=-1, keepdims=True))
    # Dividing after the product touches `size` numbers for each query, not one for each key.
    sums = jnp.einsum(
        "rhqk,rkhc->rhqc", weights.astype(value.dtype), value, preferred_element_type=jnp.float32
    )
    return (sums / weights.sum(axis=-1, keepdims=True)).astype(value.dtype).swapaxes(1, 2)


def _attention_along_rows(
    normalised: Float[Array, "rows columns channels"],
    bias: Float[Array, "heads columns columns"] | None,
    heads: int,
    budget: int,
) -> Float[Array, "rows columns channels"]:
    _, columns, channels = normalised.shape
    project = _projections(channels, heads)

    def attend(rows: Array) -> Array:
        query, key, value = (
            layer(rows).reshape(len(rows), columns, heads, -1)
            for layer in (project.query, project.key, project.value)
        )
        attended = _attend(query, key, value, bias).reshape(rows.shape)
        return project.output(attended * jax.nn.sigmoid(project.gate(rows)))

    # The softmax holds the logits more than twice over, which on long chains outweighs the rest.
    floats = columns * max(5 * heads * columns // 2, 4 * channels)
    return in_chunks(attend, normalised, floats_per_row=floats, budget=budget)


def _pair_bias(
    normalised: Float[Array, "residues residues 128"], heads: int
) -> Float[Array, "heads residues residues"]:
    project = Linear(parameter("feat_2d_weights", normalised.shape[-1], heads))
    residues, _, channels = normalised.shape
    return project.channels_first(normalised.reshape(-1, channels)).reshape(heads, residues, -1)


def msa_row_attention(
    msa: Float[Array, "rows residues channels"],
    pair: Float[Array, "residues residues 128"],
    budget: int,
) -> Float[Array, "rows residues channels"]:
    """Algorithm 7."""
    with hk.name_scope("msa_row_attention_with_pair_bias"):
        bias = _pair_bias(LayerNorm.named("feat_2d_norm", pair.shape[-1])(pair), heads=8)
        normalised = LayerNorm.named("query_norm", msa.shape[-1])(msa)
        return _attention_along_rows(normalised, bias, 8, budget)


def msa_column_attention(
    msa: Float[Array, "rows residues channels"], budget: int
) -> Float[Array, "rows residues channels"]:
    """Algorithm 8."""
    with hk.name_scope("msa_column_attention"):
        normalised = LayerNorm.named("query_norm", msa.shape[-1])(msa.swapaxes(0, 1))
        return _attention_along_rows(normalised, None, 8, budget).swapaxes(0, 1)


def msa_column_global_attention(
    msa: Float[Array, "rows residues channels"],
) -> Float[Array, "rows residues channels"]:
    """Algorithm 19: one query for a whole column."""
    rows, residues, channels = msa.shape
    with hk.name_scope("msa_column_global_attention"):
        normalised = LayerNorm.named("query_norm", channels)(msa.reshape(-1, channels))
        project = _projections(channels, heads=8, heads_share_keys=True)
    # Normalise once, and sum by a matrix product: on a CPU both are faster than XLA's choice.
    normalised = jax.lax.optimization_barrier(normalised)
    ones = jnp.ones((1, rows), msa.dtype)
    sums = jnp.matmul(ones, normalised.reshape(rows, -1), preferred_element_type=jnp.float32)
    query = project.query((sums / rows).astype(msa.dtype).reshape(residues, channels))
    key_and_value = Linear(jnp.hstack([project.key.weights, project.value.weights]))(normalised)
    key, value = jnp.split(key_and_value.reshape(rows, residues, 1, -1).swapaxes(0, 1), 2, axis=-1)
    attended = _attend(query.reshape(residues, 8, 1, -1), key, value, None)
    gate = jax.nn.sigmoid(project.gate(normalised)).reshape(msa.shape)
    return project.output(attended.reshape(1, residues, channels) * gate)


def triangle_attention(
    pair: Float[Array, "residues residues 128"], name: str, budget: int
) -> Float[Array, "residues residues 128"]:
    """Algorithm 13. On the transposed pair representation it is Algorithm 14."""
    with hk.name_scope(name):
        normalised = LayerNorm.named("query_norm", pair.shape[-1])(pair)
        return _attention_along_rows(normalised, _pair_bias(normalised, heads=4), 4, budget)
