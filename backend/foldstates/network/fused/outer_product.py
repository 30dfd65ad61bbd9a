"""A kernel that adds the outer product mean to the pair track.

It reads the product as cuBLAS wrote it. Left to XLA, a batch of samples transposes all of it, and
it is the largest array of a block.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from colabfold_kernels import layered
from jax import Array
from jax.experimental import pallas as pl
from jax.experimental.pallas import triton as plgpu
from jaxtyping import Float

from ..blocks import OUTER_CHANNELS
from ..layers import PAIR_CHANNELS, Linear
from ..seam import Pair

_PAIRS_PER_TILE = 64  # A length is a multiple of 8, so tiles cover the pairs exactly.


def add_outer_product(
    pair: Pair,
    left: Float[Array, "rows residues 32"],
    right: Float[Array, "rows residues 32"],
    output: Linear,
    shares: Float[Array, "residues residues"],
) -> Pair:
    """`shares` turns each pair's sum over rows into a mean, and is zero in the padding."""
    rows, residues, size = left.shape
    outer = left.reshape(rows, -1).T @ right.reshape(rows, -1)  # [i, c] by [j, e]
    whole = pl.BlockSpec()
    tiles = pl.BlockSpec((_PAIRS_PER_TILE, PAIR_CHANNELS), lambda tile: (tile, 0))
    update = layered.pallas_call(
        partial(_kernel, residues=residues),
        weights=(1, 2),
        grid=(residues**2 // _PAIRS_PER_TILE,),
        in_specs=[whole, whole, whole, pl.BlockSpec((_PAIRS_PER_TILE,), lambda t: (t,)), tiles],
        out_specs=tiles,
        out_shape=jax.ShapeDtypeStruct((residues**2, PAIR_CHANNELS), pair.dtype),
        input_output_aliases={4: 0},
        compiler_params=plgpu.CompilerParams(num_warps=4, num_stages=4),
        name="outer_update",
    )
    return update(
        outer.reshape(-1, size),
        layered.map(lambda weights: weights.reshape(size, size, -1), output.weights),
        output.bias,
        shares.ravel(),
        pair.reshape(-1, PAIR_CHANNELS),
    ).reshape(pair.shape)


def _kernel(
    outer: Any, weights: Any, bias: Any, shares: Any, pair: Any, updated: Any, *, residues: int
) -> None:
    pairs = pl.program_id(0) * _PAIRS_PER_TILE + jnp.arange(_PAIRS_PER_TILE)
    first_lines = pairs // residues * (OUTER_CHANNELS * residues) + pairs % residues
    share = shares[...]

    def add_channel(channel: Array, total: Array) -> Array:
        return total + plgpu.dot(outer[first_lines + channel * residues, :], weights[channel])

    @pl.when(share.max() > 0)
    def _() -> None:
        total = jax.lax.fori_loop(0, OUTER_CHANNELS, add_channel, jnp.zeros(pair.shape))
        mean = (total + bias[:][None]) * share[:, None]
        updated[...] = (pair[...] + mean).astype(updated.dtype)
