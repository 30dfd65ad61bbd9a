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

MSA_CHANNELS, EXTRA_CHANNELS, PAIR_CHANNELS = 256, 64, 128
UNSEEN = -1e9  # The logit of a padded key. It is finite, since a line may be all padding.


def parameter(name: str, *shape: int) -> Array:
    return hk.get_parameter(name, shape, init=jnp.zeros)


def narrowed(x: Array, dtype: DTypeLike) -> Array:
    """`astype`, but a tie rounds away from zero, which a CPU does in a third of the time."""
    if (x.dtype, jnp.dtype(dtype)) != (jnp.float32, jnp.bfloat16):
        return x.astype(dtype)
    return ((x.view(jnp.uint32) + 0x8000) >> 16).astype(jnp.uint16).view(dtype)


def product(equation: str, left: Array, right: Array, dtype: DTypeLike) -> Array:
    """Factors in `dtype`, and sums in float32. A CPU is quick at bfloat16 in this form alone."""
    factors = narrowed(left, dtype), narrowed(right, dtype)
    return jnp.einsum(equation, *factors, preferred_element_type=jnp.float32)


class Linear(NamedTuple):
    """It multiplies in the type of its weights, and gives float32."""

    weights: Float[Array, "*blocks inputs outputs"]
    bias: Float[Array, "*blocks outputs"] | None = None

    @classmethod
    def named(cls, name: str, inputs: int, outputs: int, dtype: str = "float32") -> "Linear":
        with hk.name_scope(name):
            weights = parameter("weights", inputs, outputs).astype(dtype)
            return cls(weights, parameter("bias", outputs))

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        # XLA on a CPU multiplies plain matrices up to three times faster than stacks of them.
        y = product("ni,io->no", x.reshape(-1, x.shape[-1]), self.weights, self.weights.dtype)
        if self.bias is not None:
            y += self.bias[None]
        return y.reshape(*x.shape[:-1], y.shape[-1])

    def channels_first(self) -> Callable[[Array], Array]:
        """The same layer, with the outputs on the first axis."""
        # Without the barrier XLA folds the transpose into the product, and picks a slow kernel.
        weights = jax.lax.optimization_barrier(self.weights.T)

        def apply(x: Float[Array, "*batch inputs"]) -> Float[Array, "outputs *batch"]:
            y = product("oi,ni->on", weights, x.reshape(-1, x.shape[-1]), weights.dtype)
            if self.bias is not None:
                y += self.bias[:, None]
            return y.reshape(len(y), *x.shape[:-1])

        return apply


class LayerNorm(NamedTuple):
    scale: Float[Array, "*blocks channels"]
    offset: Float[Array, "*blocks channels"]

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
        return narrowed(normalised, dtype or x.dtype).reshape(x.shape)


def masked(x: Array, live: Array | int, axis: int, fill: float = 0.0) -> Array:
    """`x` with `fill` in its padding. Where nothing is padded, the count is a plain number."""
    if isinstance(live, int):
        return x
    return jnp.where(jax.lax.broadcasted_iota(int, x.shape, axis % x.ndim) < live, x, fill)
