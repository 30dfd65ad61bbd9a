"""The extra-MSA stack and the Evoformer (Jumper et al. 2021, Algorithms 6 and 18)."""

from functools import partial

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike
from jaxtyping import Float, PRNGKeyArray

from .attention import (
    msa_column_attention,
    msa_column_global_attention,
    msa_row_attention,
    triangle_attention,
)
from .updates import outer_product_mean, transition, triangle_multiplication

EXTRA_BLOCKS, EVOFORMER_BLOCKS = 4, 48
_MSA_DROPOUT, _PAIR_DROPOUT = 0.15, 0.25

Tracks = tuple[Float[Array, "rows residues channels"], Float[Array, "residues residues 128"]]


def shared_dropout(
    update: Float[Array, "rows columns channels"], rate: float
) -> Float[Array, "rows columns channels"]:
    """Dropout with one mask for all rows. It is off where the block was given no random key."""
    key = hk.maybe_next_rng_key()
    if key is None:
        return update
    kept = jax.random.bernoulli(key, 1 - rate, (1, *update.shape[1:]))
    return jnp.where(kept, update / (1 - rate), 0)


def _block(tracks: Tracks, *, extra: bool, budget: int, dtype: DTypeLike) -> Tracks:
    """Layers compute in `dtype`. The tracks stay float32, or small updates would round away."""

    def low(track: Array) -> Array:
        return track.astype(dtype)

    msa, pair = tracks
    if len(msa):
        msa += shared_dropout(msa_row_attention(low(msa), low(pair), budget), _MSA_DROPOUT)
        if extra:
            msa += msa_column_global_attention(low(msa))
        else:
            msa += msa_column_attention(low(msa), budget)
        msa += transition(low(msa), "msa_transition", budget)

    pair += outer_product_mean(low(msa), budget)
    pair += shared_dropout(triangle_multiplication(low(pair), "outgoing", budget), _PAIR_DROPOUT)
    pair += shared_dropout(triangle_multiplication(low(pair), "incoming", budget), _PAIR_DROPOUT)
    for node in ("starting", "ending"):
        update = triangle_attention(low(pair), f"triangle_attention_{node}_node", budget)
        pair = (pair + shared_dropout(update, _PAIR_DROPOUT)).swapaxes(0, 1)
    return msa, pair + transition(low(pair), "pair_transition", budget)


def block_stack(
    tracks: Tracks, dropout_key: PRNGKeyArray | None, *, extra: bool, budget: int
) -> Tracks:
    """Scan one compiled block over the checkpoint's stacked parameters."""
    name, count = (
        ("extra_msa_stack", EXTRA_BLOCKS) if extra else ("evoformer_iteration", EVOFORMER_BLOCKS)
    )
    dtype = tracks[1].dtype
    tracks = tracks[0].astype(jnp.float32), tracks[1].astype(jnp.float32)
    block = hk.transform(partial(_block, extra=extra, budget=budget, dtype=dtype))
    stacked_init = jax.vmap(lambda: block.init(None, tracks), axis_size=count)
    parameters = hk.lift(stacked_init, name=name)()
    keys = None if dropout_key is None else jax.random.split(dropout_key, count)
    msa, pair = jax.lax.scan(
        lambda carried, layer: (block.apply(*layer, carried), None), tracks, (parameters, keys)
    )[0]
    return msa.astype(dtype), pair.astype(dtype)
