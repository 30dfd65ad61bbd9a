"""What the network needs to know about the device that it runs on."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import psutil

from ..errors import OutOfMemory
from .layers import product
from .remembered import recall, remember

_CPU_CHUNK_FLOATS = 2**20  # Measured: it stays in the cache, and still keeps two cores busy.
_SHARE_OF_MEMORY_PER_CHUNK = 1 / 64
_SHARE_OF_MEMORY_FOR_CPU_LANES = 1 / 2
# A card's second lane has work queued whenever the first is busy on the host.
_LANES_PER_CARD, _SHARE_OF_MEMORY_PER_BATCH = 2, 1 / 3
_LEAST_GAIN_FROM_BFLOAT16 = 1.3  # A CPU with the instructions gains 2, and one without loses.


class Room(NamedTuple):
    """What a batch may fill."""

    multiprocessors: int
    memory: int

    @classmethod
    def of(cls, multiprocessors: int, whole_memory: int) -> "Room":
        return cls(multiprocessors, int(round(whole_memory * _SHARE_OF_MEMORY_PER_BATCH, -8)))


@cache
def devices() -> list[Any]:
    # The viewer draws on the same card, so take memory only as it is needed.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if (platforms := jax.config.values["jax_platforms"]) and "cpu" not in platforms:
        jax.config.update("jax_platforms", f"{platforms},cpu")  # Features are made there.
    return jax.devices()


@cache
def current_device() -> Any:
    """The device with most memory."""
    return max(devices(), key=memory_bytes)


def host() -> Any:
    devices()
    return jax.devices("cpu")[0]


def on_cpu() -> bool:
    return bool(current_device().platform == "cpu")


def device_name() -> str:
    return "CPU" if on_cpu() else f"GPU ({current_device().device_kind})"


def has_bfloat16() -> bool:
    """Of a card. NVIDIA's before Ampere only emulate it."""
    generations = (str(getattr(card, "compute_capability", "")) for card in devices())
    return not any(one.partition(".")[0] in ("5", "6", "7") for one in generations)


def default_precision() -> str:
    if not on_cpu():
        return "bfloat16" if has_bfloat16() else "float32"
    rates = product_rates()
    gain = rates["bfloat16"] / rates["float32"]
    return "bfloat16" if gain >= _LEAST_GAIN_FROM_BFLOAT16 else "float32"


def memory_bytes(device: Any = None) -> int:
    statistics = (device or current_device()).memory_stats() or {}
    return int(statistics.get("bytes_limit") or psutil.virtual_memory().total)


def room(device: Any) -> Room:
    return Room.of(getattr(device, "core_count", 1), memory_bytes(device))


def lanes(bytes_each: int) -> list[Any]:
    """A device for each sample or batch that may be under way at one time."""
    if not on_cpu():
        lanes_each = range(1, _LANES_PER_CARD + 1)
        return [gpu for n in lanes_each for gpu in devices() if memory_bytes(gpu) >= n * bytes_each]
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(10**6)
    cores = min(len(allowed), psutil.cpu_count(logical=False) or 1)
    fitting = int(_SHARE_OF_MEMORY_FOR_CPU_LANES * memory_bytes() / bytes_each)
    return [current_device()] * max(1, min(cores, fitting))


def chunk_budget() -> int:
    """How many floats one chunk may hold.

    It follows the device's whole memory, not what is free, so that a run repeats exactly.
    """
    if on_cpu():
        return _CPU_CHUNK_FLOATS
    return int(round(min(map(memory_bytes, devices())), -8) * _SHARE_OF_MEMORY_PER_CHUNK) // 4


def compiler_options(device: Any) -> dict[str, Any]:
    if device.platform != "cpu":
        # Tuning XLA's own products can take minutes for each shape. cuBLAS's are nearly as fast.
        return {"xla_gpu_enable_triton_gemm": False}
    # One operation at a time beats several that fight for the cache.
    # Do not add xla_cpu_prefer_vector_width=512: with JAX 0.10.2 it gives wrong coordinates.
    return {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


@contextmanager
def naming_lack_of_memory(text: str) -> Iterator[None]:
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not any(sign in str(error) for sign in ("RESOURCE_EXHAUSTED", "OUT_OF_MEMORY")):
            raise
        raise OutOfMemory(text) from error


def product_rates() -> dict[str, float]:
    """Remembered, so that a busy moment does not change a later run's precision."""
    on = current_device()
    return recall("rates", on) or remember("rates", on, measured_product_rates())


def measured_product_rates(rounds: int = 12) -> dict[str, float]:
    """Operations per second in matrix products, by the type of their factors."""
    size, least = 1024 if on_cpu() else 4096, dict.fromkeys(("float32", "bfloat16"), float("inf"))
    matrices = {dtype: jnp.ones((size, size), dtype, device=current_device()) for dtype in least}
    products = {dtype: jax.jit(partial(product, "ij,jk->ik", dtype=dtype)) for dtype in least}
    for _ in range(rounds):
        for dtype, matrix in matrices.items():
            start = time.perf_counter()
            with jax.default_matmul_precision("highest" if dtype == "float32" else "default"):
                products[dtype](matrix, matrix).block_until_ready()
            least[dtype] = min(least[dtype], time.perf_counter() - start)
    return {dtype: 2 * size**3 / seconds for dtype, seconds in least.items()}
