"""Running the GPU kernels on a CPU, slowly, with the same tiles, masks and number types.

It shows wrong arithmetic and forgotten masks. It shows no race and no time.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle
from typing import Any
from unittest.mock import patch

import jax
import jax.numpy as jnp
from jax import Array
from jax._src.pallas import hlo_interpreter
from jax.experimental import pallas as pl
from jax.experimental.pallas import triton as plgpu

from .cards import CARDS, posing_as

# The kernels' inline assembly, by an instruction that each piece holds.
_ASSEMBLY: dict[str, Callable[..., Array]] = {
    "sub.f16x2": lambda logits, most: jnp.exp2(logits - most),
    "ex2": jnp.exp2,
    "rcp": jnp.reciprocal,
    "tanh": jnp.tanh,
}
_HALVES_AND_BITS = {
    "bfloat16": "uint16",
    "uint16": "bfloat16",
    "float16": "int16",
    "int16": "float16",
}


@contextmanager
def interpreting(card: str = "H100") -> Iterator[None]:
    """What is traced and lowered within is interpreted. Only one thread may trace meanwhile."""
    with ExitStack() as patches:
        patches.enter_context(posing_as(CARDS[card]))
        from colabfold_kernels import tri_flash

        for owner, name, stand_in in (
            (pl, "pallas_call", partial(pl.pallas_call, interpret=True)),
            (plgpu, "elementwise_inline_asm", _assembly),
            (plgpu, "load", _load),
            (plgpu, "store", _store),
            (tri_flash, "_load", _load),
            (jax.lax.dot_general_p, "bind", partial(_product, jax.lax.dot_general_p.bind)),
        ):
            patches.enter_context(patch.object(owner, name, stand_in))
        patches.enter_context(_without_whole_copies())
        yield


def _assembly(text: str, *, args: list[Array], **_: object) -> list[Array]:
    return [next(meaning for name, meaning in _ASSEMBLY.items() if name in text)(*args)]


def _product(bind: Any, *factors: Array, preferred_element_type: Any, **how: Any) -> Array:
    """A CPU lacks some products of half types. Widening the factors changes no result."""
    wide = jax.lax.optimization_barrier([factor.astype(jnp.float32) for factor in factors])
    result = bind(*wide, preferred_element_type=None, **how)
    return result.astype(preferred_element_type or factors[0].dtype)


def _places(view: Any) -> tuple[Any, Array]:
    """A view's block, and its flat places there. JAX would shift a slice that passes the end."""
    block = getattr(view, "ref", view)
    places = jnp.arange(block.size).reshape(block.shape)
    for transform in getattr(view, "transforms", ()):
        for axis, index in reversed(list(enumerate(transform.indices))):
            if isinstance(index, pl.Slice):
                index = index.start + index.stride * jnp.arange(index.size)
            places = jnp.take(places, index, axis, mode="fill", fill_value=block.size)
    return block, places


def _load(view: Any, mask: Any = None, other: Any = None, **_: object) -> Array:
    block, places = _places(view)
    values = block[...]
    if block is not view:
        values = values.ravel().at[places].get(mode="fill")  # NaN, if a kernel forgets its mask.
    if mask is None or other is None:
        return values
    return jnp.where(mask, values, jnp.asarray(other, values.dtype))


def _store(view: Any, values: Array, *, mask: Any = None, **_: object) -> None:
    block, places = _places(view)
    if block is view:
        block[...] = values if mask is None else jnp.where(mask, values, block[...])
    else:
        places = places if mask is None else jnp.where(mask, places, block.size)
        block[...] = block[...].ravel().at[places].set(values, mode="drop").reshape(block.shape)


@contextmanager
def _without_whole_copies() -> Iterator[None]:
    """Left to itself, JAX's interpreter copies whole arrays for each tile.

    It writes back the tiles of inputs too, and XLA widens all of a half array to write a part.
    """
    pad: Any = hlo_interpreter._pad_to_block_dimension
    call = hlo_interpreter.pallas_call_hlo_interpret
    read: Any = hlo_interpreter._dynamic_slice
    write: Any = hlo_interpreter._dynamic_update_slice
    is_output: Iterator[bool] = iter(())  # Of each array in turn, as their tiles are written.

    def swapped(array: Array) -> Array:
        return array.view(_HALVES_AND_BITS.get(array.dtype.name, array.dtype))

    def write_tile(start: Any, shape: Any, whole: Array, tile: Array, squeezed: Any) -> Array:
        return write(start, shape, whole, swapped(tile), squeezed) if next(is_output) else whole

    def run(*inputs: Array, **how: Any) -> list[Array]:
        nonlocal is_output
        is_output = cycle([False] * len(inputs) + [True] * len(how["out_avals"]))
        return list(map(swapped, call(*inputs, **how)))

    with patch.multiple(
        hlo_interpreter,
        _pad_to_block_dimension=lambda *arguments: swapped(pad(*arguments)),
        _dynamic_slice=lambda *arguments: swapped(read(*arguments)),
        _dynamic_update_slice=write_tile,
        pallas_call_hlo_interpret=run,
    ):
        yield
