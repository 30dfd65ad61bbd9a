"""From representations to atoms (Jumper et al. 2021, Algorithms 20 and 22). Always float32."""

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from .frames import Frames, place_atoms, rotation_from_vector
from .layers import PAIR_CHANNELS, UNSEEN, LayerNorm, Linear, masked, parameter

SINGLE_CHANNELS = 384
_ITERATIONS = 8
_HEADS, _SCALARS, _KEY_POINTS, _VALUE_POINTS = 12, 16, 4, 8
_ANGSTROMS_PER_UNIT = 10.0


class _PointAttention:
    def __init__(self, pair: Float[Array, "residues residues 128"], live: Array | int) -> None:
        def per_head(name: str, size: int) -> Linear:
            return Linear.named(name, SINGLE_CHANNELS, _HEADS * size)

        self.pair, self.live = pair, live
        with hk.name_scope("invariant_point_attention"):
            self.query = per_head("q_scalar", _SCALARS)
            self.key_value = per_head("kv_scalar", 2 * _SCALARS)
            self.query_points = per_head("q_point_local", 3 * _KEY_POINTS)
            self.key_value_points = per_head("kv_point_local", 3 * (_KEY_POINTS + _VALUE_POINTS))
            self.point_weights = jax.nn.softplus(parameter("trainable_point_weights", _HEADS))
            self.bias = Linear.named("attention_2d", PAIR_CHANNELS, _HEADS)(pair).transpose(2, 0, 1)
            gathered = _HEADS * (_SCALARS + 4 * _VALUE_POINTS + PAIR_CHANNELS)
            self.output = Linear.named("output_projection", gathered, SINGLE_CHANNELS)

    def __call__(
        self, single: Float[Array, "residues 384"], frames: Frames
    ) -> Float[Array, "residues 384"]:
        residues = len(single)

        def points(layer: Linear) -> Float[Array, "residues heads coordinates"]:
            local = layer(single).reshape(residues, 3, -1).swapaxes(1, 2)
            return frames.to_global(local).reshape(residues, _HEADS, -1)

        query = self.query(single).reshape(residues, _HEADS, -1)
        key, value = jnp.split(self.key_value(single).reshape(residues, _HEADS, -1), 2, axis=-1)
        key_points, value_points = jnp.split(points(self.key_value_points), [3 * _KEY_POINTS], -1)
        query_points = points(self.query_points)

        # |q - k|² less |q|², which is the same for every key and so drops out of the softmax.
        nearness = jnp.einsum("qhc,khc->hqk", query_points, key_points)
        nearness -= 0.5 * jnp.square(key_points).sum(axis=-1).T[:, None]
        logits = (
            jnp.einsum("qhc,khc->hqk", query, key) * _SCALARS**-0.5
            + nearness * self.point_weights[:, None, None] * (4.5 * _KEY_POINTS) ** -0.5
            + self.bias
        )
        weights = jax.nn.softmax(masked(logits * 3**-0.5, self.live, -1, UNSEEN))

        seen_points = jnp.einsum("hqk,khc->qhc", weights, value_points).reshape(residues, -1, 3)
        local = frames.to_local(seen_points)
        gathered = [
            jnp.einsum("hqk,khc->qhc", weights, value),
            local.swapaxes(1, 2),
            jnp.sqrt(jnp.square(local).sum(axis=-1) + 1e-8),
            jnp.einsum("hqk,qkc->qhc", weights, self.pair),
        ]
        return self.output(jnp.concatenate([part.reshape(residues, -1) for part in gathered], -1))


def _torsion_angles(
    single: Float[Array, "residues 384"], initial: Float[Array, "residues 384"]
) -> Float[Array, "residues 7 2"]:
    def layer(name: str, x: Array, outputs: int = 128) -> Array:
        return Linear.named(name, x.shape[-1], outputs)(jax.nn.relu(x))

    with hk.name_scope("rigid_sidechain"):
        hidden = layer("input_projection", single) + layer("input_projection_1", initial)
        for suffix in ("", "_1"):
            hidden += layer(f"resblock2{suffix}", layer(f"resblock1{suffix}", hidden))
        angles = layer("unnormalized_angles", hidden, 14).reshape(-1, 7, 2)
    return angles * jax.lax.rsqrt(jnp.maximum(jnp.square(angles).sum(-1, keepdims=True), 1e-12))


def structure_module(
    residue_types: Int[Array, " residues"],
    single: Float[Array, "residues 384"],
    pair: Float[Array, "residues residues 128"],
    live_residues: Array | int,
) -> tuple[Float[Array, "residues 37 3"], Float[Array, "residues 384"]]:
    """The atoms, and the final single representation that the confidence head reads."""
    width, residues = SINGLE_CHANNELS, len(single)
    with hk.name_scope("structure_module"):
        initial = LayerNorm.named("single_layer_norm", width)(single)
        single = Linear.named("initial_projection", width, width)(initial)
        pair = LayerNorm.named("pair_layer_norm", PAIR_CHANNELS)(pair)

        with hk.name_scope("fold_iteration"):
            attend = _PointAttention(pair, live_residues)
            after_attention = LayerNorm.named("attention_layer_norm", width)
            first, second, third = (
                Linear.named(f"transition{suffix}", width, width) for suffix in ("", "_1", "_2")
            )
            after_transition = LayerNorm.named("transition_layer_norm", width)
            frame_update = Linear.named("affine_update", width, 6)

            def iterate(_: Array, state: tuple[Array, Frames]) -> tuple[Array, Frames]:
                x, frames = state
                x = after_attention(x + attend(x, frames))
                x = after_transition(x + third(jax.nn.relu(second(jax.nn.relu(first(x))))))
                turn, shift = jnp.split(frame_update(x), 2, axis=-1)
                return x, frames.then(Frames(rotation_from_vector(turn), shift))

            start = Frames(jnp.tile(jnp.eye(3), (residues, 1, 1)), jnp.zeros((residues, 3)))
            single, frames = jax.lax.fori_loop(0, _ITERATIONS, iterate, (single, start))
            angles = _torsion_angles(single, initial)

    backbone = Frames(frames.rotation, frames.origin * _ANGSTROMS_PER_UNIT)
    return place_atoms(residue_types, backbone, angles), single
