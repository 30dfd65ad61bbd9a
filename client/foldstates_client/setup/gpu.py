"""Which NVIDIA GPU this machine has, and whether JAX's CUDA 12 build can use it."""

from __future__ import annotations

import re
import shutil
import sys
from typing import NamedTuple

from .program import program_output

_OLDEST_DRIVER, _OLDEST_GENERATION = 525, 5.2
_WSL_PROGRAMS = "/usr/lib/wsl/lib"


class Gpu(NamedTuple):
    name: str
    obstacle: str  # Why JAX cannot use it, and what to do; empty if it can.


def find_gpu() -> Gpu | None:
    program = shutil.which("nvidia-smi") or shutil.which("nvidia-smi", path=_WSL_PROGRAMS)
    if program is None:
        return None

    def ask(fields: str) -> str:
        return program_output([program, f"--query-gpu={fields}", "--format=csv,noheader"], 20)[0]

    first = re.search(r"^(.+), (\d+)\.[\d.]+\s*$", ask("name,driver_version"), re.MULTILINE)
    if first is None:
        return Gpu("NVIDIA GPU", "Its driver does not answer. Restart, or install it again.")
    name, driver = first[1], int(first[2])
    if sys.platform != "linux":
        return Gpu(name, "JAX uses NVIDIA GPUs on Linux only. On Windows, run the viewer in WSL 2.")
    if driver < _OLDEST_DRIVER:
        advice = f"Update it to {_OLDEST_DRIVER} or later, and install the backend again."
        return Gpu(name, f"Its driver is version {driver}. {advice}")
    generation = re.match(r"\d+\.\d+", ask("compute_cap"))
    if generation and float(generation[0]) < _OLDEST_GENERATION:
        return Gpu(name, "The card is too old for JAX, which needs Maxwell (2014) or later.")
    return Gpu(name, "")
