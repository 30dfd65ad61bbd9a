"""A kernel for the extra stack's attention along columns, which writes nothing but its result.

Each program takes one column, and reads its real rows three times: for their mean, to attend, and
to update them. Heads are too narrow for a tensor core, so every channel works out its head's logit.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from colabfold_kernels import layered
from jax import Array
from jax.experimental import pallas as pl
from jax.experimental.pallas import triton as plgpu
from jaxtyping import Int

from ..blocks import GlobalAttention
from ..layers import UNSEEN
from ..seam import Msa

_ROWS_PER_TILE = 64


def add_global_attention(
    msa: Msa, weights: GlobalAttention, rows_by_column: Int[Array, " residues"]
) -> Msa:
    rows, residues, channels = msa.shape
    heads = 2 * channels // weights.key_and_value.weights.shape[-1]

    def for_every_head(both: Array) -> list[Array]:
        return [jnp.tile(one, (1, heads)) for one in jnp.split(both, 2, axis=-1)]

    parameters = (
        *weights.norm,
        weights.query.weights,
        *layered.map(for_every_head, weights.key_and_value.weights),
        *weights.gate,
        *weights.output,
    )
    column = pl.BlockSpec((rows, None, channels), lambda residue: (0, residue, 0))
    count = pl.BlockSpec((1,), lambda residue: (residue,))
    return layered.pallas_call(
        partial(_kernel, tile=min(rows, _ROWS_PER_TILE), head_size=channels // heads),
        weights=range(2, 2 + len(parameters)),
        grid=(residues,),
        in_specs=[column, count, *[pl.BlockSpec()] * len(parameters)],
        out_specs=column,
        out_shape=jax.ShapeDtypeStruct(msa.shape, msa.dtype),
        input_output_aliases={0: 0},
        compiler_params=plgpu.CompilerParams(num_warps=4, num_stages=2),
        name="global_attention",
    )(msa, rows_by_column, *parameters)


def _kernel(column: Any, count: Any, *rest: Any, tile: int, head_size: int) -> None:
    *parameters, updated = rest
    scale, offset, to_query, to_key, to_value, to_gate, gate_bias, to_output, output_bias = (
        one[:] for one in parameters
    )
    rows, channels, half = count[0], column.shape[1], column.dtype
    tiles, head = pl.cdiv(rows, tile), jnp.arange(channels) // head_size
    same_head = (head[:, None] == head[None]).astype(jnp.float32).astype(half)

    def read(index: Array) -> tuple[Array, Array, Array]:
        """A tile as it is, the same normalised, and which of its rows are real."""
        cells = column[pl.ds(index * tile, tile), :].astype(jnp.float32)
        centred = cells - cells.mean(axis=1, keepdims=True)
        spread = jax.lax.rsqrt(jnp.square(centred).mean(axis=1, keepdims=True) + 1e-5)
        real = (index * tile + jnp.arange(tile) < rows)[:, None]
        return cells, centred * spread * scale[None] + offset[None], real

    def add_rows(index: Array, total: Array) -> Array:
        _, normalised, real = read(index)
        return total + jnp.where(real, normalised, 0).sum(axis=0)

    zeros = jnp.zeros(channels, jnp.float32)
    mean = jax.lax.fori_loop(0, tiles, add_rows, zeros) / jnp.maximum(rows, 1)
    query = (mean[:, None] * to_query.astype(jnp.float32)).sum(axis=0)

    def attend(index: Array, so_far: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        (highest, total, weighted), (_, normalised, real) = so_far, read(index)
        keys, values = (plgpu.dot(normalised.astype(half), to) for to in (to_key, to_value))
        logits = jnp.where(real, plgpu.dot((keys * query[None]).astype(half), same_head), UNSEEN)
        new_highest = jnp.maximum(highest, logits.max(axis=0))
        fading, shares = jnp.exp(highest - new_highest), jnp.exp(logits - new_highest[None])
        return (
            new_highest,
            total * fading + shares.sum(axis=0),
            weighted * fading + (shares * values).sum(axis=0),
        )

    _, total, weighted = jax.lax.fori_loop(0, tiles, attend, (zeros + UNSEEN, zeros, zeros))

    @pl.loop(0, tiles)
    def add_update(index: Array) -> None:
        cells, normalised, _ = read(index)
        gate = jax.nn.sigmoid(plgpu.dot(normalised.astype(half), to_gate) + gate_bias[None])
        update = plgpu.dot((gate * (weighted / total)[None]).astype(half), to_output)
        updated[pl.ds(index * tile, tile), :] = (cells + update + output_bias[None]).astype(half)
