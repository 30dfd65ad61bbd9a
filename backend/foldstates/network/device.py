"""What the network needs to know about the device that it runs on."""

import os
import time
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import psutil

from ..places import cache_folder

# On a CPU, larger chunks get fresh pages from the system for every operation, which can halve the
# speed however much memory there is.
_CPU_CHUNK_FLOATS = 2**23
_SHARE_OF_MEMORY_PER_CHUNK = 1 / 16


@cache
def current_device() -> Any:
    # The viewer draws on the same card, so take memory only as it is needed.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    return jax.devices()[0]


def on_cpu() -> bool:
    return bool(current_device().platform == "cpu")


def device_name() -> str:
    return "CPU" if on_cpu() else f"GPU ({current_device().device_kind})"


def default_precision() -> str:
    """bfloat16 on a GPU, except on NVIDIA cards before Ampere, which only emulate it."""
    generation = str(getattr(current_device(), "compute_capability", ""))
    emulated = generation.partition(".")[0] in ("5", "6", "7")
    return "float32" if on_cpu() or emulated else "bfloat16"


def memory_bytes() -> int:
    statistics = current_device().memory_stats() or {}
    return int(statistics.get("bytes_limit") or psutil.virtual_memory().total)


def chunk_budget() -> int:
    """How many floats one chunk may hold.

    It follows the device's whole memory, not what is free, so that a run repeats exactly.
    """
    floats = int(memory_bytes() * _SHARE_OF_MEMORY_PER_CHUNK) // 4
    return min(floats, _CPU_CHUNK_FLOATS) if on_cpu() else floats


def compiler_options() -> dict[str, Any]:
    """On a CPU, one operation at a time on all cores beats several that fight for the cache."""
    # Do not add xla_cpu_prefer_vector_width=512: with JAX 0.10.2 it gives wrong coordinates.
    return {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"} if on_cpu() else {}


@cache
def matrix_product_rate(precision: str) -> float:
    """Measured operations per second."""
    size = 1024 if on_cpu() else 4096
    matrix = jnp.ones((size, size), precision)
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        (matrix @ matrix).block_until_ready()
        seconds.append(time.perf_counter() - start)
    return 2 * size**3 / min(seconds)
