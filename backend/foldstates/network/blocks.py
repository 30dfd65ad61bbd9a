"""The weights of the two block stacks, packed once into the form that the layers read.

Matrices are in the run's precision. Biases and normalisations stay in float32.
"""

from functools import partial
from typing import NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from .layers import EXTRA_CHANNELS, MSA_CHANNELS, PAIR_CHANNELS, LayerNorm, Linear, parameter

BLOCKS = {"extra_msa_stack": 4, "evoformer_iteration": 48}
OUTER_CHANNELS = 32
_MSA_HEADS, _PAIR_HEADS = 8, 4


class Attention(NamedTuple):
    norm: LayerNorm
    inputs: Float[Array, "*blocks 4 channels channels"]  # Scaled queries, keys, values and gates.
    gate_bias: Float[Array, "*blocks heads size"]
    pair_bias: Float[Array, "*blocks 128 heads"] | None
    output: Linear


class GlobalAttention(NamedTuple):
    norm: LayerNorm
    query: Linear  # Scaled.
    key_and_value: Linear  # All heads share them.
    gate: Linear
    output: Linear


class Transition(NamedTuple):
    norm: LayerNorm
    widen: Linear
    output: Linear


class OuterProduct(NamedTuple):
    norm: LayerNorm
    left: Linear
    right: Linear
    output: Linear  # From each left channel's products with all the right ones.


class Multiplication(NamedTuple):
    norm: LayerNorm
    edge_values: Linear  # The left edge's outputs, then the right's.
    edge_gates: Linear
    sum_norm: LayerNorm
    gate: Linear
    output: Linear


class Block(NamedTuple):
    """In a stack, each array has the block as its first axis."""

    pair_bias_norm: LayerNorm
    rows: Attention
    columns: Attention | GlobalAttention
    msa_transition: Transition
    outer_product: OuterProduct
    outgoing: Multiplication
    incoming: Multiplication
    starting: Attention
    ending: Attention
    pair_transition: Transition


def block_reader(stack: str, dtype: str) -> hk.Transformed:
    """It makes a `Block` of one block's parameters."""
    return hk.without_apply_rng(hk.transform(partial(_block, stack == "extra_msa_stack", dtype)))


def packed_stack(name: str, dtype: str) -> Block:
    block = block_reader(name, dtype)
    stacked_init = jax.vmap(lambda: block.init(None), axis_size=BLOCKS[name])
    return jax.vmap(block.apply)(hk.lift(stacked_init, name=name)())


def _block(extra: bool, dtype: str) -> Block:
    channels, rows = EXTRA_CHANNELS if extra else MSA_CHANNELS, "msa_row_attention_with_pair_bias"
    with hk.name_scope(rows):
        pair_bias_norm = LayerNorm.named("feat_2d_norm", PAIR_CHANNELS)
        row_attention = _attention(channels, _MSA_HEADS, dtype, biased=True)
    with hk.name_scope("msa_column_global_attention" if extra else "msa_column_attention"):
        columns = (
            _global_attention(channels, dtype)
            if extra
            else _attention(channels, _MSA_HEADS, dtype, biased=False)
        )

    def triangle_attention(node: str) -> Attention:
        with hk.name_scope(f"triangle_attention_{node}_node"):
            return _attention(PAIR_CHANNELS, _PAIR_HEADS, dtype, biased=True)

    return Block(
        pair_bias_norm,
        row_attention,
        columns,
        _transition("msa_transition", channels, dtype),
        _outer_product(channels, dtype),
        _multiplication("outgoing", dtype),
        _multiplication("incoming", dtype),
        triangle_attention("starting"),
        triangle_attention("ending"),
        _transition("pair_transition", PAIR_CHANNELS, dtype),
    )


def _projections(
    channels: int, heads: int, key_shape: tuple[int, ...], dtype: str
) -> tuple[list[Array], Float[Array, "heads size"], Linear]:
    size = channels // heads
    with hk.name_scope("attention"):
        inputs = (
            parameter("query_w", channels, heads, size) * size**-0.5,
            parameter("key_w", channels, *key_shape),
            parameter("value_w", channels, *key_shape),
            parameter("gating_w", channels, heads, size),
        )
        output = parameter("output_w", heads, size, channels).reshape(channels, channels)
        return (
            [weights.reshape(channels, -1).astype(dtype) for weights in inputs],
            parameter("gating_b", heads, size),
            Linear(output.astype(dtype), parameter("output_b", channels)),
        )


def _attention(channels: int, heads: int, dtype: str, *, biased: bool) -> Attention:
    inputs, gate_bias, output = _projections(channels, heads, (heads, channels // heads), dtype)
    pair_bias = parameter("feat_2d_weights", PAIR_CHANNELS, heads).astype(dtype) if biased else None
    norm = LayerNorm.named("query_norm", channels)
    return Attention(norm, jnp.stack(inputs), gate_bias, pair_bias, output)


def _global_attention(channels: int, dtype: str) -> GlobalAttention:
    (query, key, value, gate), gate_bias, output = _projections(
        channels, _MSA_HEADS, (channels // _MSA_HEADS,), dtype
    )
    return GlobalAttention(
        LayerNorm.named("query_norm", channels),
        Linear(query),
        Linear(jnp.hstack([key, value])),
        Linear(gate, gate_bias.ravel()),
        output,
    )


def _transition(name: str, channels: int, dtype: str) -> Transition:
    with hk.name_scope(name):
        return Transition(
            LayerNorm.named("input_layer_norm", channels),
            Linear.named("transition1", channels, 4 * channels, dtype),
            Linear.named("transition2", 4 * channels, channels, dtype),
        )


def _outer_product(channels: int, dtype: str) -> OuterProduct:
    size = OUTER_CHANNELS
    with hk.name_scope("outer_product_mean"):
        weights = parameter("output_w", size, size, PAIR_CHANNELS).reshape(size * size, -1)
        return OuterProduct(
            LayerNorm.named("layer_norm_input", channels),
            Linear.named("left_projection", channels, size, dtype),
            Linear.named("right_projection", channels, size, dtype),
            Linear(weights.astype(dtype), parameter("output_b", PAIR_CHANNELS)),
        )


def _multiplication(edges: str, dtype: str) -> Multiplication:
    def layer(*names: str) -> Linear:
        layers = (Linear.named(name, PAIR_CHANNELS, PAIR_CHANNELS, dtype) for name in names)
        return jax.tree.map(lambda *parts: jnp.hstack(parts), *layers)

    with hk.name_scope(f"triangle_multiplication_{edges}"):
        return Multiplication(
            norm=LayerNorm.named("layer_norm_input", PAIR_CHANNELS),
            edge_values=layer("left_projection", "right_projection"),
            edge_gates=layer("left_gate", "right_gate"),
            sum_norm=LayerNorm.named("center_layer_norm", PAIR_CHANNELS),
            gate=layer("gating_linear"),
            output=layer("output_projection"),
        )
