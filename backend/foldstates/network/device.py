"""What the network needs to know about the device that it runs on."""

import os
import time
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import psutil

from ..places import cache_folder

_CPU_CHUNK_FLOATS = 2**20  # Measured: it stays in the cache, and still keeps two cores busy.
_SHARE_OF_MEMORY_PER_CHUNK = 1 / 16
_SHARE_OF_MEMORY_FOR_CPU_LANES = 1 / 2
# Tuning XLA's own matrix products can take minutes for each shape. cuBLAS's are nearly as fast.
GPU_COMPILER_OPTIONS = {"xla_gpu_enable_triton_gemm": False}


@cache
def current_device() -> Any:
    """The device with most memory."""
    # The viewer draws on the same card, so take memory only as it is needed.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    return max(jax.devices(), key=memory_bytes)


def on_cpu() -> bool:
    return bool(current_device().platform == "cpu")


def device_name() -> str:
    return "CPU" if on_cpu() else f"GPU ({current_device().device_kind})"


def default_precision() -> str:
    """bfloat16 on a GPU, except on NVIDIA cards before Ampere, which only emulate it."""
    generation = str(getattr(current_device(), "compute_capability", ""))
    emulated = generation.partition(".")[0] in ("5", "6", "7")
    return "float32" if on_cpu() or emulated else "bfloat16"


def memory_bytes(device: Any = None) -> int:
    statistics = (device or current_device()).memory_stats() or {}
    return int(statistics.get("bytes_limit") or psutil.virtual_memory().total)


def lanes(bytes_each: int) -> list[Any]:
    """A device for each sample or batch that may be under way at one time."""
    if not on_cpu():
        return [gpu for gpu in jax.devices() if memory_bytes(gpu) >= bytes_each]
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(10**6)
    cores = min(len(allowed), psutil.cpu_count(logical=False) or 1)
    fitting = int(_SHARE_OF_MEMORY_FOR_CPU_LANES * memory_bytes() / bytes_each)
    return [current_device()] * max(1, min(cores, fitting))


def gains_from_batches() -> bool:
    return not on_cpu()


def wants_fused_kernels() -> bool:
    return not on_cpu() and os.environ.get("FOLDSTATES_KERNELS") != "plain"


def chunk_budget(device: Any) -> int:
    """How many floats one chunk may hold.

    It follows the device's whole memory, not what is free, so that a run repeats exactly.
    """
    if on_cpu():
        return _CPU_CHUNK_FLOATS
    return int(memory_bytes(device) * _SHARE_OF_MEMORY_PER_CHUNK) // 4


def compiler_options() -> dict[str, Any]:
    if not on_cpu():
        return GPU_COMPILER_OPTIONS
    # One operation at a time beats several that fight for the cache.
    # Do not add xla_cpu_prefer_vector_width=512: with JAX 0.10.2 it gives wrong coordinates.
    return {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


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
