"""The extra-MSA stack and the Evoformer (Jumper et al. 2021, Algorithms 6 and 18)."""

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from .blocks import Block
from .layers import PAIR_CHANNELS
from .plain import PlainLayers
from .seam import Compute, Layers, Live, Tracks

_MSA_DROPOUT, _PAIR_DROPOUT = 0.15, 0.25


def block_stack(
    tracks: Tracks, stack: Block, live: Live, dropout_key: PRNGKeyArray | None, compute: Compute
) -> Tracks:
    layers, factors = _layers(tracks, live, compute), None
    if dropout_key is not None:
        keys = jax.random.split(dropout_key, len(stack.rows.inputs))
        factors = jax.vmap(lambda key: dropout_factors(key, live, *tracks[0].shape[1:]))(keys)

    def block(number: Array, weights: Block, tracks: Tracks) -> Tracks:
        msa, pair = tracks
        rows, outgoing, incoming, starting, ending = (
            [None] * 5 if factors is None else [by_block[number] for by_block in factors]
        )
        if len(msa):
            msa = layers.msa_rows(msa, pair, weights.pair_bias_norm, weights.rows, rows)
            # Without this, XLA copies the pair track before a kernel updates it in place.
            msa, pair = jax.lax.optimization_barrier((msa, pair))
            msa = layers.msa_columns(msa, weights.columns, weights.msa_transition)
        pair = layers.outer_product(pair, msa, weights.outer_product)
        pair = layers.triangle_multiplication(pair, "outgoing", weights.outgoing, outgoing)
        pair = layers.triangle_multiplication(pair, "incoming", weights.incoming, incoming)
        pair = layers.triangle_attention(pair, "starting", weights.starting, starting)
        pair = layers.triangle_attention(pair, "ending", weights.ending, ending)
        return msa, layers.pair_transition(pair, weights.pair_transition)

    msa, pair = (track.astype(compute.track_dtype) for track in tracks)
    # Unless told otherwise, a GPU multiplies float32 matrices with ten bits of each number.
    with jax.default_matmul_precision("highest" if compute.dtype == "float32" else "default"):
        return layers.repeat(block, stack, (msa, pair))


def dropout_factors(
    key: PRNGKeyArray, live: Live, residues: int, channels: int
) -> list[Float[Array, "residues _"]]:
    """For a block's row attention and its four triangle updates. Padding changes none of them."""

    def factors(key: PRNGKeyArray, rate: float, width: int) -> Array:
        return jax.random.bernoulli(key, 1 - rate, (residues, width)) / jnp.float32(1 - rate)

    sequence = hk.PRNGSequence(key)
    keys = jnp.stack([next(sequence) for _ in range(5)])
    # Each layer that runs takes the next key, and with no rows the first does not run.
    pair_keys = jax.lax.dynamic_slice_in_dim(keys, jnp.minimum(live.rows, 1), 4)
    return [
        factors(keys[0], _MSA_DROPOUT, channels),
        *jax.vmap(lambda key: factors(key, _PAIR_DROPOUT, PAIR_CHANNELS))(pair_keys),
    ]


def _layers(tracks: Tracks, live: Live, compute: Compute) -> Layers:
    if compute.kernels == "plain":
        return PlainLayers(live, compute.dtype, compute.budget)
    from .fused.layers import FusedLayers  # Its library is only in the cuda extra.

    return FusedLayers(live, *tracks[0].shape[:2])
