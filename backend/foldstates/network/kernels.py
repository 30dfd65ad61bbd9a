"""The seam between the layers and a device: the operations that fused kernels may replace."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from .chunks import Chunks, Slicer
from .layers import LayerNorm, Linear, side_by_side

Edges = Literal["outgoing", "incoming"]


class TriangleWeights(NamedTuple):
    input_norm: LayerNorm
    edge_values: Linear  # The left edge's outputs, then the right's.
    edge_gates: Linear
    sum_norm: LayerNorm
    output: Linear
    output_gate: Linear


def plain_attention(
    query: Float[Array, "rows queries heads size"],
    key: Float[Array, "rows keys heads size"],
    value: Float[Array, "rows keys heads size"],
    bias: Float[Array, "heads queries keys"] | None,
    budget: int,
) -> Float[Array, "rows queries heads size"]:
    """Softmax attention. The queries are already scaled."""
    rows, queries, heads, _ = query.shape
    floats_per_query = 4 * heads * key.shape[1]  # The logits, in each of their forms.

    def attend_rows(take_rows: Slicer) -> Array:
        keys = take_rows(key).transpose(0, 2, 3, 1)
        queries_by_head, values = (take_rows(x).swapaxes(1, 2) for x in (query, value))

        def attend(take: Slicer) -> Array:
            logits = jnp.matmul(take(queries_by_head, 2), keys, preferred_element_type=jnp.float32)
            if bias is not None:
                logits += take(bias, 1).astype(jnp.float32)[None]
            weights = jnp.exp(logits - logits.max(axis=-1, keepdims=True))
            # Dividing after the product touches `size` numbers for each query, not one a key.
            sums = jnp.matmul(
                weights.astype(value.dtype), values, preferred_element_type=jnp.float32
            )
            return (sums / weights.sum(axis=-1, keepdims=True)).astype(value.dtype).swapaxes(1, 2)

        return Chunks.of(queries, floats_per_query, budget).stack(attend, axis=1)

    return Chunks.of(rows, queries * floats_per_query, budget).stack(attend_rows)


def plain_triangle_update(
    pair: Float[Array, "residues residues 128"],
    weights: TriangleWeights,
    edges: Edges,
    dropout: Callable[[Array], Array],
    dtype: str,
    budget: int,
) -> Float[Array, "residues residues 128"]:
    """The pair track with its triangle multiplication added."""
    residues, _, channels = pair.shape
    project = side_by_side(weights.edge_values, weights.edge_gates).channels_first()
    chunks = Chunks.of(residues, 6 * residues * channels, budget)

    def gated_edges(take: Slicer) -> Array:
        values, gates = jnp.split(project(weights.input_norm(take(pair), dtype)), 2)
        return jax.nn.sigmoid(gates) * values

    # With channels first, the sum over triangles is a batch of matrix products.
    both = chunks.stack(gated_edges, axis=1).reshape(2, channels, residues, residues)
    equation = "cik,cjk->cij" if edges == "outgoing" else "ckj,cki->cij"
    sums = Chunks.of(channels, 3 * residues**2, budget).stack(
        lambda take: jnp.einsum(equation, *take(both, 1))
    )

    def update(part: Array, take: Slicer) -> Array:
        gate = jax.nn.sigmoid(weights.output_gate(weights.input_norm(part, dtype)))
        return dropout(gate * weights.output(weights.sum_norm(take(sums, 1).transpose(1, 2, 0))))

    return chunks.add_to(pair, update)


Attention = Callable[[Array, Array, Array, Array | None, int], Array]
TriangleUpdate = Callable[
    [Array, TriangleWeights, Edges, Callable[[Array], Array], str, int], Array
]


class Compute(NamedTuple):
    """How the block stacks compute. None of it changes what they compute."""

    dtype: str
    budget: int  # Floats in one chunk.
    biased_attention: Attention = plain_attention
    column_attention: Attention = plain_attention
    triangle_update: TriangleUpdate = plain_triangle_update
