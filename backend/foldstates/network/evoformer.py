"""The extra-MSA stack and the Evoformer (Jumper et al. 2021, Algorithms 6 and 18)."""

from functools import partial

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from .attention import (
    msa_column_attention,
    msa_column_global_attention,
    msa_row_attention,
    triangle_attention,
)
from .kernels import Compute
from .updates import outer_product_mean, transition, triangle_multiplication

EXTRA_BLOCKS, EVOFORMER_BLOCKS = 4, 48

Tracks = tuple[Float[Array, "rows residues channels"], Float[Array, "residues residues 128"]]


def _block(tracks: Tracks, *, extra: bool, compute: Compute) -> Tracks:
    msa, pair = tracks
    if len(msa):
        msa = msa_row_attention(msa, pair, compute)
        msa = (msa_column_global_attention if extra else msa_column_attention)(msa, compute)
        msa = transition(msa, "msa_transition", compute)
    pair = outer_product_mean(pair, msa, compute)
    pair = triangle_multiplication(pair, "outgoing", compute)
    pair = triangle_multiplication(pair, "incoming", compute)
    pair = triangle_attention(pair, "starting", compute)
    pair = triangle_attention(pair, "ending", compute)
    return msa, transition(pair, "pair_transition", compute)


def block_stack(
    tracks: Tracks, dropout_key: PRNGKeyArray | None, *, extra: bool, compute: Compute
) -> Tracks:
    """Scan one compiled block over the checkpoint's stacked parameters."""
    name, count = (
        ("extra_msa_stack", EXTRA_BLOCKS) if extra else ("evoformer_iteration", EVOFORMER_BLOCKS)
    )
    # Layers compute in the chosen type. The tracks stay float32, or small updates would round away.
    tracks = tracks[0].astype(jnp.float32), tracks[1].astype(jnp.float32)
    block = hk.transform(partial(_block, extra=extra, compute=compute))
    stacked_init = jax.vmap(lambda: block.init(None, tracks), axis_size=count)
    parameters = hk.lift(stacked_init, name=name)()
    keys = None if dropout_key is None else jax.random.split(dropout_key, count)
    msa, pair = jax.lax.scan(
        lambda carried, layer: (block.apply(*layer, carried), None), tracks, (parameters, keys)
    )[0]
    return msa.astype(compute.dtype), pair.astype(compute.dtype)
