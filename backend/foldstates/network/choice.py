"""Choosing how the network computes on this machine."""

from ..events import Report, notice
from . import device
from .fused.check import fault_of
from .fused.wanted import wanted_kernels
from .seam import Compute


def chosen_compute(precision: str | None, report: Report, *, crashed: bool = False) -> Compute:
    """The fused kernels where they can be trusted. `report` hears why, if they cannot."""
    kernels = wanted_kernels(precision)
    if kernels == "fused" and (device.on_cpu() or not device.has_bfloat16()):
        kernels = "plain"
    if kernels != "plain":
        fault = "this run crashed on them" if crashed else fault_of(kernels, report)
        if not fault:
            return Compute(kernels, "bfloat16", budget=0, padded=True)
        report(notice(f"The fast kernels are not used: {fault}. Plain XLA takes over, slower."))
        precision = "bfloat16"
    dtype = precision or device.default_precision()
    return Compute("plain", dtype, device.chunk_budget(), padded=not device.on_cpu())
