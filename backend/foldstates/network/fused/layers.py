"""The seam's layers on the Pallas kernels of colabfold-kernels, in bfloat16.

A layer updates its track in place. Tiles that hold only padding are skipped.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from colabfold_kernels import fused_ops, layered
from jax import Array
from jaxtyping import Bool, Float, Int

from ..blocks import (
    OUTER_CHANNELS,
    Attention,
    Block,
    GlobalAttention,
    Multiplication,
    OuterProduct,
    Transition,
)
from ..layers import PAIR_CHANNELS, LayerNorm
from ..seam import Dropout, Edges, Live, Msa, Node, Pair, Step, Tracks
from .global_attention import add_global_attention
from .outer_product import add_outer_product

_HALF = jnp.bfloat16
_PALLAS = {"use_pallas": True, "kernel_backend": "pallas", "trim_padding": True}, _HALF
_MOST_ROWS_FOLDED = 16  # Up to here, it is less work to apply the output weights first.


class _Keys(NamedTuple):
    """What each line attends to, in the forms that let the kernel skip the rest."""

    mask: Bool[Array, "lines keys"]
    leading: Int[Array, " lines"]
    ends: tuple[Int[Array, " lines"], Int[Array, " 1"]]

    @classmethod
    def of(cls, mask: Bool[Array, "lines keys"]) -> "_Keys":
        counts = mask.sum(axis=1)
        return cls(mask, counts, (counts, counts.max(keepdims=True)))


class FusedLayers:
    def __init__(self, live: Live, rows: int, residues: int) -> None:
        real_residues = jnp.arange(residues) < live.residues
        cells = (jnp.arange(rows) < live.rows)[:, None] & real_residues[None]
        pairs = real_residues[:, None] & real_residues[None]
        self._cells, self._pairs = cells.astype(_HALF), pairs.astype(_HALF)
        self._row_keys, self._column_keys, self._pair_keys = map(_Keys.of, (cells, cells.T, pairs))
        self._row_counts = jnp.full(pairs.shape, live.rows, jnp.float32)
        self._shares = pairs / (self._row_counts + 1e-3)

    def repeat(self, step: Step, stack: Block, tracks: Tracks) -> Tracks:
        def block(number: Array, tracks: Tracks) -> Tracks:
            # A kernel reads registered weights from their stack, which saves a copy of each.
            with layered.stack(number.reshape(1)):
                weights = jax.tree.map(lambda whole: layered.register(whole[number], whole), stack)
                return step(number, weights, tracks)

        return jax.lax.fori_loop(0, len(stack.rows.inputs), block, tracks)

    def msa_rows(
        self, msa: Msa, pair: Pair, pair_norm: LayerNorm, weights: Attention, dropout: Dropout
    ) -> Msa:
        project = fused_ops.ln_projection(*_PALLAS, PAIR_CHANNELS)
        bias = project(_flat(pair), *pair_norm, None, weights.pair_bias, self._pairs)[1]
        packed, _ = self._project(msa, weights, None, self._cells)
        attended = self._attend(packed, weights, bias, self._row_keys, columns=False)
        return self._add_output(msa, attended, weights, self._cells, _along(dropout, 1))

    def msa_columns(
        self, msa: Msa, attention: Attention | GlobalAttention, transition: Transition
    ) -> Msa:
        if isinstance(attention, GlobalAttention):
            msa = add_global_attention(msa, attention, self._column_keys.leading)
            return self._transition(msa, transition, self._cells)
        cells, channels = _flat(msa).shape
        packed, _ = self._project(msa, attention, None, self._cells)
        attended = self._attend(packed, attention, None, self._column_keys, columns=True)
        split = fused_ops.split_transition(*_PALLAS, channels, 4 * channels, cells)
        if split is None:
            msa = self._add_output(msa, attended, attention, self._cells, None)
            return self._transition(msa, transition, self._cells)
        both = fused_ops.output_projection_ln(*_PALLAS, channels, channels)(
            attended,
            *attention.output,
            _flat(msa),
            *transition.norm,
            self._cells,
            ln_dtype=jnp.float16,
        )
        updated, normalised = (one.reshape(msa.shape) for one in both)
        return split[0](updated, normalised, *transition.widen, *transition.output, self._cells)

    def outer_product(self, pair: Pair, msa: Msa, weights: OuterProduct) -> Pair:
        (rows, residues, channels), size = msa.shape, OUTER_CHANNELS
        project = fused_ops.opm_projection(*_PALLAS, channels, size)
        left, right = project(msa, *weights.norm, *weights.left, *weights.right, self._cells)
        if rows > _MOST_ROWS_FOLDED:
            return add_outer_product(pair, left, right, weights.output, self._shares)
        output, bias = weights.output
        folded = jnp.einsum("aje,cef->acjf", right, output.reshape(size, size, -1))
        return fused_ops.opm_update(*_PALLAS, rows * size, PAIR_CHANNELS)(
            left.swapaxes(0, 1).reshape(residues, -1),
            folded.reshape(rows * size, residues, -1),
            bias,
            self._row_counts,
            pair,
            self._pairs,
        )

    def triangle_multiplication(
        self, pair: Pair, edges: Edges, weights: Multiplication, dropout: Dropout
    ) -> Pair:
        residues, _, channels = pair.shape
        flat, real = _flat(pair), self._pairs.ravel()
        project = fused_ops.ln_gated_dual_proj(*_PALLAS, channels, channels, tanh_gate=True)
        sides = project(flat, *weights.norm, *weights.edge_values, *weights.edge_gates, real)
        sums = jnp.einsum(
            "cik,cjk->cij" if edges == "outgoing" else "ckj,cki->cij",
            *(side.reshape(channels, residues, residues) for side in sides),
        )
        result = fused_ops.trimul_epilogue_ln(*_PALLAS, tanh_gate=True)(
            sums.reshape(channels, -1),
            flat,
            *weights.norm,
            *weights.sum_norm,
            *weights.output,
            *weights.gate,
            real,
            add_input=dropout is None,
        ).reshape(pair.shape)
        return result if dropout is None else _added(pair, result, dropout[None])

    def triangle_attention(
        self, pair: Pair, node: Node, weights: Attention, dropout: Dropout
    ) -> Pair:
        columns = node == "ending"
        packed, bias = self._project(pair, weights, weights.pair_bias, self._pairs)
        attended = self._attend(packed, weights, bias, self._pair_keys, columns=columns)
        factors = _along(dropout, 0 if columns else 1)
        return self._add_output(pair, attended, weights, self._pairs, factors)

    def pair_transition(self, pair: Pair, weights: Transition) -> Pair:
        return self._transition(pair, weights, self._pairs)

    def _transition(self, track: Array, weights: Transition, real: Array) -> Array:
        channels = track.shape[-1]
        return fused_ops.transition(*_PALLAS, channels, 4 * channels)(
            track, *weights.norm, *weights.widen, *weights.output, real, add_input=True
        )

    def _project(
        self, track: Array, weights: Attention, to_bias: Array | None, real: Array
    ) -> tuple[Float[Array, "rows columns 4 heads size"], Float[Array, "heads cells"] | None]:
        project = fused_ops.ln_projection(*_PALLAS, track.shape[-1], track.shape[-1])
        packed, bias = project(_flat(track), *weights.norm, weights.inputs, to_bias, real)
        return packed.reshape(*track.shape[:2], 4, *weights.gate_bias.shape), bias

    def _attend(
        self, packed: Array, weights: Attention, bias: Array | None, keys: _Keys, *, columns: bool
    ) -> Float[Array, "cells channels"]:
        heads, size = weights.gate_bias.shape
        if bias is not None:
            bias = bias.reshape(heads, *self._pairs.shape).swapaxes(1, 1 + columns)
        attend = fused_ops.packed_attention(*_PALLAS, size, size)
        attended = attend(packed, bias, keys, weights.gate_bias, sm_scale=1.0, column=columns)
        return attended.reshape(-1, heads * size)

    def _add_output(
        self, track: Array, attended: Array, weights: Attention, real: Array, factors: Array | None
    ) -> Array:
        project = fused_ops.output_projection(*_PALLAS, track.shape[-1], track.shape[-1])
        residual = _flat(track) if factors is None else None
        result = project(attended, *weights.output, residual, real).reshape(track.shape)
        return result if factors is None else _added(track, result, factors)


def _flat(track: Array) -> Float[Array, "cells channels"]:
    return track.reshape(-1, track.shape[-1])


def _along(dropout: Dropout, axis: int) -> Array | None:
    return None if dropout is None else jnp.expand_dims(dropout, 1 - axis)


def _added(track: Array, update: Array, factors: Array) -> Array:
    return (track + update * factors).astype(track.dtype)
