"""Building blocks that the parts of the network share.

A layer takes its parameters from Haiku when it is made, under the checkpoint's names. Calling it
is then plain JAX, which may happen inside a loop over chunks.
"""

from collections.abc import Callable
from typing import NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float


def parameter(name: str, *shape: int) -> Array:
    return hk.get_parameter(name, shape, init=jnp.zeros)


class Linear(NamedTuple):
    weights: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"] | None = None

    @classmethod
    def named(cls, name: str, inputs: int, outputs: int) -> "Linear":
        with hk.name_scope(name):
            return cls(parameter("weights", inputs, outputs), parameter("bias", outputs))

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        # XLA on a CPU multiplies plain matrices up to three times faster than stacks of them.
        y = x.reshape(-1, x.shape[-1]) @ self.weights.astype(x.dtype)
        if self.bias is not None:
            y += self.bias.astype(x.dtype)[None]
        return y.reshape(*x.shape[:-1], y.shape[-1])

    def channels_first(self, x: Float[Array, "batch inputs"]) -> Float[Array, "outputs batch"]:
        # Without the barrier XLA folds the transpose into the product, and picks a slow kernel.
        y = jax.lax.optimization_barrier(self.weights.T.astype(x.dtype)) @ x.T
        return y if self.bias is None else y + self.bias.astype(x.dtype)[:, None]


class LayerNorm(NamedTuple):
    scale: Float[Array, " channels"]
    offset: Float[Array, " channels"]

    @classmethod
    def named(cls, name: str, channels: int) -> "LayerNorm":
        with hk.name_scope(name):
            return cls(parameter("scale", channels), parameter("offset", channels))

    def __call__(self, x: Float[Array, "*batch channels"]) -> Float[Array, "*batch channels"]:
        rows = x.reshape(-1, x.shape[-1]).astype(jnp.float32)
        centred = rows - rows.mean(axis=1, keepdims=True)
        spread = jax.lax.rsqrt(jnp.square(centred).mean(axis=1, keepdims=True) + 1e-5)
        normalised = centred * spread * self.scale[None] + self.offset[None]
        return normalised.astype(x.dtype).reshape(x.shape)


def in_chunks(
    function: Callable[..., Array], *arrays: Array, floats_per_row: int, budget: int
) -> Array:
    """Apply `function` to slices of the first axis, holding about `budget` floats at a time."""
    rows = len(arrays[0])
    count = -(-rows // max(1, budget // floats_per_row))
    if count <= 1:
        return function(*arrays)
    size = -(-rows // count)

    def chunk_at(start: Array | int) -> Array:
        return function(*(jax.lax.dynamic_slice_in_dim(array, start, size) for array in arrays))

    def fill(index: Array, result: Array) -> Array:
        # The last chunk overlaps the one before, so that one compiled body serves them all.
        start = jnp.minimum(index * size, rows - size)
        return jax.lax.dynamic_update_slice_in_dim(result, chunk_at(start), start, axis=0)

    chunk = jax.eval_shape(chunk_at, 0)
    return jax.lax.fori_loop(0, count, fill, jnp.empty((rows, *chunk.shape[1:]), chunk.dtype))
