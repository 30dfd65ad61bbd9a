"""The seam's layers, a chunk at a time. Only the factors of products are ever in bfloat16."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from ..blocks import (
    OUTER_CHANNELS,
    Attention,
    Block,
    GlobalAttention,
    Multiplication,
    OuterProduct,
    Transition,
)
from ..layers import PAIR_CHANNELS, UNSEEN, LayerNorm, Linear, masked, narrowed, product
from ..seam import Dropout, Edges, Live, Msa, Node, Pair, Step, Tracks
from .chunks import Chunks, Slicer


class PlainLayers(NamedTuple):
    live: Live
    dtype: str
    budget: int

    def repeat(self, step: Step, stack: Block, tracks: Tracks) -> Tracks:
        blocks = jnp.arange(len(stack.rows.inputs)), stack
        return jax.lax.scan(lambda tracks, block: (step(*block, tracks), None), tracks, blocks)[0]

    def msa_rows(
        self, msa: Msa, pair: Pair, pair_norm: LayerNorm, weights: Attention, dropout: Dropout
    ) -> Msa:
        bias = self._pair_bias(pair, pair_norm, weights)
        return self._attention(msa, weights, bias, dropout, axis=0, keys=self.live.residues)

    def msa_columns(
        self, msa: Msa, attention: Attention | GlobalAttention, transition: Transition
    ) -> Msa:
        if isinstance(attention, Attention):
            msa = self._attention(msa, attention, None, None, axis=1, keys=self.live.rows)
        else:
            msa = self._global_attention(msa, attention)
        return self._transition(msa, transition)

    def outer_product(self, pair: Pair, msa: Msa, weights: OuterProduct) -> Pair:
        (rows, residues, channels), size = msa.shape, OUTER_CHANNELS
        output, bias = weights.output
        assert bias is not None
        if rows == 0:
            return pair + bias[None, None] / 1e-3
        project = jax.tree.map(lambda *both: jnp.hstack(both), weights.left, weights.right)
        both = Chunks.of(rows, 2 * residues * channels, self.budget).stack(
            lambda take: project(weights.norm(take(msa), self.dtype)).astype(self.dtype)
        )
        left, right = jnp.split(masked(both, self.live.rows, axis=0), 2, axis=-1)

        # Multiplications for each residue pair, in either order.
        if rows * PAIR_CHANNELS * (1 + size / residues) < size * (rows + PAIR_CHANNELS):
            left, right = left.swapaxes(0, 1), right.swapaxes(0, 1).reshape(residues, -1)
            chunks = Chunks.of(residues, (rows * size + 2 * residues) * PAIR_CHANNELS, self.budget)

            def summed(take: Slicer) -> Array:
                folded = Linear(output.reshape(size, -1))(take(left))
                rights = jnp.broadcast_to(right, (chunks.size, *right.shape))
                folded = folded.reshape(chunks.size, -1, PAIR_CHANNELS)
                return product("ijk,ikc->ijc", rights, folded, self.dtype)
        else:
            left = left.transpose(1, 2, 0)
            chunks = Chunks.of(residues, 1, math.isqrt(self.budget // size**2))

            def summed(take: Slicer) -> Array:
                def tile(take_right: Slicer) -> Array:
                    factors = take(left).reshape(-1, rows), take_right(right, 1).reshape(rows, -1)
                    outer = product("ir,rj->ij", *factors, self.dtype)
                    outer = outer.reshape(chunks.size, size, chunks.size, size).swapaxes(1, 2)
                    return Linear(output)(outer.reshape(*outer.shape[:2], -1))

                return chunks.stack(tile, axis=1)

        count = self.live.rows + 1e-3
        return chunks.add_to(pair, lambda _, take: (summed(take) + bias[None, None]) / count)

    def triangle_multiplication(
        self, pair: Pair, edges: Edges, weights: Multiplication, dropout: Dropout
    ) -> Pair:
        residues, _, channels = pair.shape
        project = jax.tree.map(
            lambda *both: jnp.hstack(both), weights.edge_values, weights.edge_gates
        ).channels_first()
        chunks = Chunks.of(residues, 6 * residues * channels, self.budget)
        axis = 0 if edges == "outgoing" else 1

        def gated_edges(take: Slicer) -> Array:
            lines = weights.norm(take(pair, axis).swapaxes(0, axis), self.dtype)
            values, gates = jnp.split(project(lines), 2)
            return narrowed(masked(_sigmoid(gates) * values, self.live.residues, 2), self.dtype)

        # With channels first, the sum over triangles is a batch of matrix products.
        both = chunks.stack(gated_edges, axis=1).reshape(2, channels, residues, residues)
        equation = "cik,cjk->cij" if edges == "outgoing" else "cjk,cik->cij"
        sums = Chunks.of(channels, 3 * residues**2, self.budget).stack(
            lambda take: product(equation, take(both, 1)[0], take(both, 1)[1], self.dtype)
        )

        def update(part: Array, take: Slicer) -> Array:
            gate = _sigmoid(weights.gate(weights.norm(part, self.dtype)))
            summed = weights.sum_norm(take(sums, 1).transpose(1, 2, 0), self.dtype)
            return _dropped(gate * weights.output(summed), dropout)

        return chunks.add_to(pair, update)

    def triangle_attention(
        self, pair: Pair, node: Node, weights: Attention, dropout: Dropout
    ) -> Pair:
        axis = 0 if node == "starting" else 1
        bias = self._pair_bias(pair, weights.norm, weights).swapaxes(1, 1 + axis)
        return self._attention(pair, weights, bias, dropout, axis=axis, keys=self.live.residues)

    def pair_transition(self, pair: Pair, weights: Transition) -> Pair:
        return self._transition(pair, weights)

    def _transition(self, track: Array, weights: Transition) -> Array:
        def update(part: Array, _: Slicer) -> Array:
            return weights.output(jax.nn.relu(weights.widen(weights.norm(part, self.dtype))))

        cells = track.reshape(-1, track.shape[-1])
        chunks = Chunks.of(len(cells), 4 * cells.shape[1], self.budget)
        return chunks.add_to(cells, update).reshape(track.shape)

    def _pair_bias(
        self, pair: Pair, norm: LayerNorm, weights: Attention
    ) -> Float[Array, "heads residues residues"]:
        assert weights.pair_bias is not None
        project = Linear(weights.pair_bias).channels_first()
        chunks = Chunks.of(len(pair), 2 * pair[0].size, self.budget)
        return chunks.stack(lambda take: project(norm(take(pair), self.dtype)), axis=1)

    def _attention(
        self,
        track: Array,
        weights: Attention,
        bias: Array | None,
        dropout: Dropout,
        *,
        axis: int,
        keys: Array | int,
    ) -> Array:
        length, channels = track.shape[1 - axis], track.shape[2]
        heads = len(weights.gate_bias)

        def update(part: Array, _: Slicer) -> Array:
            lines = weights.norm(part.swapaxes(0, axis), self.dtype)
            query, key, value = (
                Linear(matrix)(lines).reshape(len(lines), length, heads, -1)
                for matrix in weights.inputs[:3]
            )
            gate = _sigmoid(Linear(weights.inputs[3], weights.gate_bias.ravel())(lines))
            attended = self._attend(query, key, value, bias, keys).reshape(lines.shape)
            return _dropped(weights.output(attended * gate), dropout).swapaxes(0, axis)

        chunks = Chunks.of(track.shape[axis], 8 * length * channels, self.budget)
        return chunks.add_to(track, update, axis)

    def _global_attention(self, msa: Msa, weights: GlobalAttention) -> Msa:
        rows, residues, channels = msa.shape

        def update(part: Array, _: Slicer) -> Array:
            columns = weights.norm(part.swapaxes(0, 1))
            mean = masked(columns, self.live.rows, 1).sum(axis=1) / jnp.maximum(self.live.rows, 1)
            key, value = jnp.split(weights.key_and_value(columns)[:, :, None], 2, axis=-1)
            query = weights.query(mean).reshape(len(columns), -1, 1, key.shape[-1])
            attended = self._attend(query, key, value, None, self.live.rows)
            gated = attended.reshape(-1, 1, channels) * _sigmoid(weights.gate(columns))
            return weights.output(gated).swapaxes(0, 1)

        return Chunks.of(residues, 4 * rows * channels, self.budget).add_to(msa, update, axis=1)

    def _attend(
        self,
        query: Float[Array, "rows queries heads size"],
        key: Float[Array, "rows keys heads size"],
        value: Float[Array, "rows keys heads size"],
        bias: Float[Array, "heads queries keys"] | None,
        live_keys: Array | int,
    ) -> Float[Array, "rows queries heads size"]:
        rows, queries, heads, _ = query.shape
        floats_per_query = 2 * heads * key.shape[1]  # The logits, in each of their forms.

        def by_head(part: Array) -> Array:
            # Really moved, or XLA keeps the old layout and widens the products to float32.
            part = narrowed(part, self.dtype).swapaxes(1, 2)
            return jax.lax.optimization_barrier(part.ravel()).reshape(part.shape)

        def attend_rows(take_rows: Slicer) -> Array:
            queries_by_head, keys, values = (by_head(take_rows(x)) for x in (query, key, value))

            def attend(take: Slicer) -> Array:
                logits = product("rhqc,rhkc->rhqk", take(queries_by_head, 2), keys, self.dtype)
                if bias is not None:
                    logits += take(bias, 1)[None]
                logits = masked(logits, live_keys, -1, UNSEEN)
                weights = jnp.exp(logits - logits.max(axis=-1, keepdims=True)).astype(self.dtype)
                sums = product("rhqk,rhkc->rhqc", weights, values, self.dtype)
                totals = weights.sum(axis=-1, keepdims=True, dtype=jnp.float32)
                return (sums * (1 / totals)).swapaxes(1, 2)

            return Chunks.of(queries, floats_per_query, self.budget).stack(attend, axis=1)

        return Chunks.of(rows, queries * floats_per_query, self.budget).stack(attend_rows)


def _sigmoid(x: Array) -> Array:
    return 0.5 * jnp.tanh(0.5 * x) + 0.5  # XLA's own takes longer on a CPU.


def _dropped(lines: Array, dropout: Dropout) -> Array:
    return lines if dropout is None else lines * dropout[None]
