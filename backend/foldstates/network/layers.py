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
from jax.typing import DTypeLike
from jaxtyping import Float

MSA_DROPOUT, PAIR_DROPOUT = 0.15, 0.25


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

    def channels_first(self) -> Callable[[Array], Array]:
        """The same layer, with the outputs on the first axis."""
        # Without the barrier XLA folds the transpose into the product, and picks a slow kernel.
        weights = jax.lax.optimization_barrier(self.weights.T)

        def apply(x: Float[Array, "*batch inputs"]) -> Float[Array, "outputs *batch"]:
            y = weights.astype(x.dtype) @ x.reshape(-1, x.shape[-1]).T
            if self.bias is not None:
                y += self.bias.astype(x.dtype)[:, None]
            return y.reshape(len(y), *x.shape[:-1])

        return apply


class LayerNorm(NamedTuple):
    scale: Float[Array, " channels"]
    offset: Float[Array, " channels"]

    @classmethod
    def named(cls, name: str, channels: int) -> "LayerNorm":
        with hk.name_scope(name):
            return cls(parameter("scale", channels), parameter("offset", channels))

    def __call__(
        self, x: Float[Array, "*batch channels"], dtype: DTypeLike | None = None
    ) -> Float[Array, "*batch channels"]:
        rows = x.reshape(-1, x.shape[-1]).astype(jnp.float32)
        centred = rows - rows.mean(axis=1, keepdims=True)
        spread = jax.lax.rsqrt(jnp.square(centred).mean(axis=1, keepdims=True) + 1e-5)
        normalised = centred * spread * self.scale[None] + self.offset[None]
        return normalised.astype(dtype or x.dtype).reshape(x.shape)


def side_by_side(*layers: Linear) -> Linear:
    """One layer that gives the outputs of all, in order."""
    biases = [
        jnp.zeros(layer.weights.shape[1]) if layer.bias is None else layer.bias for layer in layers
    ]
    return Linear(jnp.hstack([layer.weights for layer in layers]), jnp.concatenate(biases))


def shared_dropout(rate: float, columns: int, channels: int) -> Callable[[Array], Array]:
    """Dropout with one mask for all rows. It is off where the block was given no random key."""
    key = hk.maybe_next_rng_key()
    if key is None:
        return lambda update: update
    kept = jax.random.bernoulli(key, 1 - rate, (1, columns, channels))
    return lambda update: jnp.where(kept, update / (1 - rate), 0)
