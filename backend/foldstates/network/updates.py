"""The Evoformer's layers without attention. Numbers are those of Jumper et al. 2021."""

from typing import Literal

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from .layers import LayerNorm, Linear, in_chunks, parameter

PAIR_CHANNELS = 128
_OUTER_CHANNELS = 32


def transition(
    x: Float[Array, "rows columns channels"], name: str, budget: int
) -> Float[Array, "rows columns channels"]:
    """Algorithms 9 and 15."""
    _, columns, channels = x.shape
    with hk.name_scope(name):
        normalise = LayerNorm.named("input_layer_norm", channels)
        widen = Linear.named("transition1", channels, 4 * channels)
        narrow = Linear.named("transition2", 4 * channels, channels)

    def update(rows: Array) -> Array:
        flat = normalise(rows.reshape(-1, channels))
        return narrow(jax.nn.relu(widen(flat))).reshape(rows.shape)

    return in_chunks(update, x, floats_per_row=6 * columns * channels, budget=budget)


def outer_product_mean(
    msa: Float[Array, "rows residues channels"], budget: int
) -> Float[Array, "residues residues 128"]:
    """Algorithm 10. The bias is divided by the row count too, as in the trained networks."""
    rows, residues, channels = msa.shape
    size = _OUTER_CHANNELS
    with hk.name_scope("outer_product_mean"):
        normalise = LayerNorm.named("layer_norm_input", channels)
        project_left = Linear.named("left_projection", channels, size)
        project_right = Linear.named("right_projection", channels, size)
        weights = parameter("output_w", size, size, PAIR_CHANNELS).astype(msa.dtype)
        bias = parameter("output_b", PAIR_CHANNELS).astype(msa.dtype)[None, None]
    if rows == 0:
        return jnp.broadcast_to(bias / 1e-3, (residues, residues, PAIR_CHANNELS))

    normalised = normalise(msa)
    left, right = project_left(normalised).transpose(1, 2, 0), project_right(normalised)

    def outer_product_first(left_part: Float[Array, "part 32 rows"]) -> Array:
        outer = left_part.reshape(-1, rows) @ right.reshape(rows, -1)
        outer = outer.reshape(-1, size, residues, size).swapaxes(1, 2)
        return Linear(weights.reshape(size * size, -1))(outer.reshape(-1, residues, size * size))

    # Multiplications for each residue pair, in either order.
    weights_first_cost = rows * size * PAIR_CHANNELS * (1 + size / residues)
    if weights_first_cost < size * size * (rows + PAIR_CHANNELS):
        folded = jnp.broadcast_to(right.reshape(-1, size), (size, rows * residues, size)) @ weights
        total = left.reshape(residues, -1) @ folded.reshape(size * rows, -1)
        total = total.reshape(residues, residues, PAIR_CHANNELS)
    else:
        floats = 4 * residues * size * size
        total = in_chunks(outer_product_first, left, floats_per_row=floats, budget=budget)
    return (total + bias) / (rows + 1e-3)


def triangle_multiplication(
    pair: Float[Array, "residues residues 128"], edges: Literal["outgoing", "incoming"], budget: int
) -> Float[Array, "residues residues 128"]:
    """Algorithms 11 and 12."""
    residues, _, channels = pair.shape
    with hk.name_scope(f"triangle_multiplication_{edges}"):
        normalised = LayerNorm.named("layer_norm_input", channels)(pair.reshape(-1, channels))

        def layer(name: str) -> Linear:
            return Linear.named(name, channels, channels)

        def gated_edges(side: str) -> Float[Array, "128 residues residues"]:
            # With channels first, the sum over triangles is one batched matrix product.
            gate = jax.nn.sigmoid(layer(f"{side}_gate").channels_first(normalised))
            values = layer(f"{side}_projection").channels_first(normalised)
            return (gate * values).reshape(channels, residues, residues)

        equation = "cik,cjk->cij" if edges == "outgoing" else "ckj,cki->cij"
        triangles = jnp.einsum(equation, gated_edges("left"), gated_edges("right"))
        triangles = jax.lax.optimization_barrier(triangles.reshape(channels, -1).T)
        normalise = LayerNorm.named("center_layer_norm", channels)
        gate, project = layer("gating_linear"), layer("output_projection")

    def gated_output(sums: Array, inputs: Array) -> Array:
        return jax.nn.sigmoid(gate(inputs)) * project(normalise(sums))

    update = in_chunks(
        gated_output, triangles, normalised, floats_per_row=4 * channels, budget=budget
    )
    return update.reshape(pair.shape)
