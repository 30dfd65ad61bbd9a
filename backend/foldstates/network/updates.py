"""The Evoformer's layers without attention. Numbers are those of Jumper et al. 2021.

Each takes a track and returns it with its update added.
"""

import math

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from .chunks import Chunks, Slicer
from .kernels import Compute, Edges, TriangleWeights
from .layers import PAIR_DROPOUT, LayerNorm, Linear, parameter, shared_dropout, side_by_side

PAIR_CHANNELS = 128
_OUTER_CHANNELS = 32


def transition(
    track: Float[Array, "rows columns channels"], name: str, compute: Compute
) -> Float[Array, "rows columns channels"]:
    """Algorithms 9 and 15."""
    rows, columns, channels = track.shape
    with hk.name_scope(name):
        normalise = LayerNorm.named("input_layer_norm", channels)
        widen = Linear.named("transition1", channels, 4 * channels)
        narrow = Linear.named("transition2", 4 * channels, channels)

    def update(part: Array, _: Slicer) -> Array:
        return narrow(jax.nn.relu(widen(normalise(part, compute.dtype))))

    chunks = Chunks.of(rows * columns, 4 * channels, compute.budget)
    return chunks.add_to(track.reshape(-1, channels), update).reshape(track.shape)


def outer_product_mean(
    pair: Float[Array, "residues residues 128"],
    msa: Float[Array, "rows residues channels"],
    compute: Compute,
) -> Float[Array, "residues residues 128"]:
    """Algorithm 10. The bias is divided by the row count too, as in the trained networks."""
    rows, residues, channels = msa.shape
    size = _OUTER_CHANNELS
    with hk.name_scope("outer_product_mean"):
        normalise = LayerNorm.named("layer_norm_input", channels)
        project = side_by_side(
            *(Linear.named(f"{side}_projection", channels, size) for side in ("left", "right"))
        )
        weights = parameter("output_w", size, size, PAIR_CHANNELS).astype(compute.dtype)
        bias = parameter("output_b", PAIR_CHANNELS)[None, None]
    if rows == 0:
        return pair + bias / 1e-3

    both = Chunks.of(rows, 2 * residues * channels, compute.budget).stack(
        lambda take: project(normalise(take(msa), compute.dtype))
    )
    left, right = jnp.split(both, 2, axis=-1)

    # Multiplications for each residue pair, in either order.
    if rows * size * PAIR_CHANNELS * (1 + size / residues) < size * size * (rows + PAIR_CHANNELS):
        left, right = left.swapaxes(0, 1), right.swapaxes(0, 1).reshape(residues, -1)
        chunks = Chunks.of(residues, (rows * size + 2 * residues) * PAIR_CHANNELS, compute.budget)

        def summed(take: Slicer) -> Array:
            folded = Linear(weights.reshape(size, -1))(take(left))
            rights = jnp.broadcast_to(right, (chunks.size, *right.shape))
            return rights @ folded.reshape(chunks.size, -1, PAIR_CHANNELS)
    else:
        left = left.transpose(1, 2, 0)
        chunks = Chunks.of(residues, 1, math.isqrt(compute.budget // size**2))

        def summed(take: Slicer) -> Array:
            def tile(take_right: Slicer) -> Array:
                outer = take(left).reshape(-1, rows) @ take_right(right, 1).reshape(rows, -1)
                outer = outer.reshape(chunks.size, size, chunks.size, size).swapaxes(1, 2)
                return Linear(weights.reshape(size**2, -1))(outer.reshape(*outer.shape[:2], -1))

            return chunks.stack(tile, axis=1)

    return chunks.add_to(
        pair, lambda _, take: (summed(take).astype(jnp.float32) + bias) / (rows + 1e-3)
    )


def triangle_multiplication(
    pair: Float[Array, "residues residues 128"], edges: Edges, compute: Compute
) -> Float[Array, "residues residues 128"]:
    """Algorithms 11 and 12."""
    channels = pair.shape[-1]

    def layer(name: str) -> Linear:
        return Linear.named(name, channels, channels)

    with hk.name_scope(f"triangle_multiplication_{edges}"):
        weights = TriangleWeights(
            input_norm=LayerNorm.named("layer_norm_input", channels),
            edge_values=side_by_side(layer("left_projection"), layer("right_projection")),
            edge_gates=side_by_side(layer("left_gate"), layer("right_gate")),
            sum_norm=LayerNorm.named("center_layer_norm", channels),
            output=layer("output_projection"),
            output_gate=layer("gating_linear"),
        )
    dropout = shared_dropout(PAIR_DROPOUT, *pair.shape[1:])
    return compute.triangle_update(pair, weights, edges, dropout, compute.dtype, compute.budget)
