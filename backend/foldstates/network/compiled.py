"""Compiling in the background, and keeping the result so that it is never traced again."""

import os
import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
from jax.experimental import serialize_executable

from ..files import write_atomically
from .blocks import BLOCKS
from .remembered import file_for

_MOST_IN_MEMORY_PER_DEVICE, _MOST_BYTES_ON_DISK = 24, 2 * 10**9
# Tracing holds Python's lock, so it goes first come, first served. XLA's part runs side by side.
_tracer = ThreadPoolExecutor(1)
_compilers = ThreadPoolExecutor(min(8, 1 + (os.cpu_count() or 1)))
_loaded: OrderedDict[Path, "Future[Program]"] = OrderedDict()
_lock = threading.Lock()


class Program(NamedTuple):
    run: Callable[..., Any]
    batch: int = 1


@runtime_checkable
class Recipe(Protocol):
    """Its `repr` holds all that the program depends on."""

    def compiled(self, on: Any) -> Program: ...


def lowered(function: Callable[..., Any], arguments: Any, on: Any, kernels: str = "plain") -> Any:
    """Only the shapes and types of `arguments` count."""
    where = jax.sharding.SingleDeviceSharding(on)
    shapes = jax.tree.map(
        lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=where), arguments
    )

    def lower() -> Any:
        setting: AbstractContextManager[None] = nullcontext()
        if kernels == "interpreted":
            from .fused.interpreter import interpreting

            setting = interpreting()
        with setting:
            return jax.jit(function).lower(*shapes)

    return _tracer.submit(lower).result()


def requested(recipe: Recipe, on: Any) -> "Future[Program]":
    """From memory, from disk or from the compiler. Requests start in the order they are made."""
    file = _file(recipe, on)
    with _lock:
        future = _loaded.pop(file, None)
        if future is None or (future.done() and future.exception()):
            future = _compilers.submit(_load_or_compile, recipe, on, file)
        _loaded[file] = future
        if len(_loaded) > _MOST_IN_MEMORY_PER_DEVICE * on.client.device_count():
            _loaded.popitem(last=False)
    return future


def is_at_hand(recipe: Recipe, on: Any) -> bool:
    return (file := _file(recipe, on)) in _loaded or file.exists()


def _file(recipe: Recipe, on: Any) -> Path:
    return file_for((recipe, BLOCKS, on.id), on, ".program")


def _load_or_compile(recipe: Recipe, on: Any, file: Path) -> Program:
    with suppress(Exception):  # Whatever is wrong with the file, compiling puts it right.
        stored, batch = pickle.loads(file.read_bytes())
        file.touch()
        code, takes, gives = stored
        where = {"backend": on.client, "execution_devices": [on]}
        return Program(
            serialize_executable.deserialize_and_load(code, takes, gives, **where), batch
        )
    program = recipe.compiled(on)
    with suppress(Exception):  # A program that cannot be stored costs only time.
        stored = serialize_executable.serialize(program.run)  # type: ignore[arg-type]
        write_atomically(file, pickle.dumps((stored, program.batch)))
        _drop_the_longest_unused(file.parent)
    return program


def _drop_the_longest_unused(folder: Path) -> None:
    total = 0
    for file in sorted(folder.glob("*.program"), key=os.path.getmtime, reverse=True):
        total += file.stat().st_size
        if total > _MOST_BYTES_ON_DISK:
            file.unlink()
