"""A checkpoint's parameters, and the form that they take on a device."""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import haiku as hk
import jax
import numpy as np

from . import device
from .blocks import BLOCKS, Block, packed_stack
from .checkpoint import Parameters, Shapes
from .compiled import Program, lowered, requested
from .remembered import recall, remember
from .seam import Compute, Live

_finding_shapes = threading.RLock()  # Many threads ask at once, and one should do the work.


class Packed(NamedTuple):
    extra: Block
    evoformer: Block
    rest: Any  # By the checkpoint's names.


class Packing(NamedTuple):
    dtype: str

    def compiled(self, on: Any) -> Program:
        return Program(lowered(partial(_pack, self.dtype), [_examples()], on).compile())


def packed(parameters: Parameters, dtype: str, on: Any) -> Packed:
    wanted = {
        module: {name: parameters[module][name] for name in arrays}
        for module, arrays in _examples().items()
    }
    return jax.block_until_ready(requested(Packing(dtype), on).result().run(wanted))


def packed_shapes(dtype: str) -> Packed:
    with _finding_shapes:
        return _packed_shapes(dtype, tuple(BLOCKS.values()))


def parameter_shapes() -> Shapes:
    """Every parameter that the network reads."""
    subject, on = ("parameters", BLOCKS), device.current_device()
    with _finding_shapes:
        listed = recall(subject, on) or remember(subject, on, _traced_shapes())
    return {(module, name): tuple(shape) for module, name, shape in listed}


def in_scope(part: Callable[..., Any]) -> hk.Transformed:
    def scoped(*arguments: Any) -> Any:
        with hk.name_scope("alphafold"), hk.name_scope("alphafold_iteration"):
            return part(*arguments)

    return hk.without_apply_rng(hk.transform(scoped))


def _stacks(dtype: str) -> list[Block]:
    with hk.name_scope("evoformer"):
        return [packed_stack(name, dtype) for name in BLOCKS]


def _pack(dtype: str, parameters: Any) -> Packed:
    extra, evoformer = in_scope(_stacks).apply(parameters, dtype)
    rest = {name: a for name, a in parameters.items() if not any(s in name for s in BLOCKS)}
    return Packed(extra, evoformer, rest)


@cache
def _packed_shapes(dtype: str, _blocks: tuple[int, ...]) -> Packed:
    return jax.eval_shape(partial(_pack, dtype), _examples())


def _examples() -> dict[str, dict[str, Any]]:
    examples: dict[str, dict[str, Any]] = {}
    for (module, name), shape in parameter_shapes().items():
        examples.setdefault(module, {})[name] = jax.ShapeDtypeStruct(shape, np.float32)
    return examples


def _traced_shapes() -> list[tuple[str, str, tuple[int, ...]]]:
    from .stages import Stage  # Which needs these shapes in turn, to compile.

    found = [jax.eval_shape(lambda: in_scope(_stacks).init(None, "float32"))]
    for name in ("extra", "evoformer", "structure", "distogram"):
        stage = Stage(name, Compute("plain", "float32", 0, False), residues=2, rows=1)
        init = in_scope(stage.named_part).init
        found.append(jax.eval_shape(lambda *a, f=init: f(None, *a, Live(1, 2)), *stage.example()))
    merged = hk.data_structures.merge(*found)
    return [(module, name, a.shape) for module, name, a in hk.data_structures.traverse(merged)]
