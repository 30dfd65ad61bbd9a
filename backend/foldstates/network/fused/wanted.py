"""Which kernels a run may use, as far as that is known without loading JAX."""

import os
from importlib.util import find_spec


def wanted_kernels(precision: str | None) -> str:
    asked = os.environ.get("FOLDSTATES_KERNELS")
    if precision == "float32" or asked == "plain" or not find_spec("colabfold_kernels"):
        return "plain"
    if asked == "interpreted":
        return asked
    return "fused" if find_spec("jax_plugins") else "plain"
