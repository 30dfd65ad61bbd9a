"""Working through an array a few rows at a time, so that what lies between stays small."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

Slicer = Callable[..., Array]  # Takes an array and an axis, and gives the chunk's part of it.


class Chunks(NamedTuple):
    rows: int
    size: int

    @classmethod
    def of(cls, rows: int, floats_per_row: int, budget: int) -> "Chunks":
        """Equal chunks that hold about `budget` floats each."""
        count = -(-rows // max(1, budget // floats_per_row))
        return cls(rows, -(-rows // count))

    def stack(self, compute: Callable[[Slicer], Array], axis: int = 0) -> Array:
        """The chunks' results, joined along `axis`."""
        part = jax.eval_shape(lambda: compute(self._slicer(0)))
        shape = (*part.shape[:axis], self.rows, *part.shape[axis + 1 :])
        joined = _bits(jax.lax.empty(shape, part.dtype))
        joined = self._loop(joined, lambda _, take, __: _bits(compute(take)), axis)
        return joined.view(part.dtype)

    def add_to(
        self, track: Array, update: Callable[[Array, Slicer], Array], axis: int = 0
    ) -> Array:
        """Add to each chunk of `track`, in place, an update made from that chunk."""

        def updated(current: Array, take: Slicer, done: Array | int) -> Array:
            part = take(current, axis)
            fresh = jax.lax.broadcasted_iota(int, part.shape, axis) >= done
            return part + jnp.where(fresh, update(part, take), 0).astype(part.dtype)

        return self._loop(track, updated, axis)

    def _slicer(self, start: Array | int) -> Slicer:
        def take(array: Array, axis: int = 0) -> Array:
            part = jax.lax.dynamic_slice_in_dim(_bits(array), start, self.size, axis)
            return part.view(array.dtype)

        return take

    def _loop(
        self, result: Array, part: Callable[[Array, Slicer, Array | int], Array], axis: int
    ) -> Array:
        if self.size == self.rows:
            return part(result, self._slicer(0), 0)

        def fill(index: Array, current: Array) -> Array:
            # The last chunk overlaps the one before, so that one compiled body serves them all.
            start = jnp.minimum(index * self.size, self.rows - self.size)
            values = part(current, self._slicer(start), index * self.size - start)
            return jax.lax.dynamic_update_slice_in_dim(current, values, start, axis)

        return jax.lax.fori_loop(0, -(-self.rows // self.size), fill, result)


def _bits(array: Array) -> Array:
    """To move part of a bfloat16 array, XLA on a CPU would widen all of it and narrow it again."""
    return array.view(jnp.uint16) if array.dtype == jnp.bfloat16 else array
