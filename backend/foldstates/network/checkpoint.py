"""Reading a checkpoint without running anything in it, and checking what it holds."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import FoldStatesError

Parameters = dict[str, dict[str, np.ndarray]]
Shapes = Mapping[tuple[str, str], tuple[int, ...]]

# Heads that the published checkpoints carry and sampling never reads.
_UNUSED_HEADS = ("masked_msa_head", "experimentally_resolved_head", "predicted_aligned_error_head")


class _PickledDtype:
    """Stands in for numpy.dtype, so that a file never reaches NumPy's own unpickling."""

    def __init__(self, code: str, *_flags: bool) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code


class _PickledArray:
    """Stands in for numpy.ndarray. `content` is an array of numbers, or a lone object."""

    content: Any = None

    def __init__(self, *_type_shape_and_code: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, fortran_order, data = state
        if isinstance(data, list):
            (self.content,) = data
        else:
            self.content = _from_buffer(data, dtype, shape, "F" if fortran_order else "C")


def _from_buffer(
    data: bytes | bytearray, dtype: _PickledDtype, shape: tuple[int, ...], order: Any
) -> np.ndarray:
    return np.frombuffer(data, dtype.code).reshape(shape, order=order)


def _from_jax(_rebuild: object, _arguments: object, state: Any, _abstract: object) -> _PickledArray:
    array = _PickledArray()
    array.__setstate__(state)
    return array


_ADMITTED: dict[str, Any] = {
    "numpy.ndarray": _PickledArray,
    "numpy.dtype": _PickledDtype,
    "numpy.core.multiarray._reconstruct": _PickledArray,
    "numpy._core.multiarray._reconstruct": _PickledArray,
    "numpy.core.numeric._frombuffer": _from_buffer,
    "numpy._core.numeric._frombuffer": _from_buffer,
    "jax._src.array._reconstruct_array": _from_jax,
    "jax._src.device_array.reconstruct_device_array": _from_jax,
    "haiku._src.data_structures.FlatMapping": dict,
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _ADMITTED:
            raise pickle.UnpicklingError(
                f"it asks to run {module}.{name}, and a checkpoint may hold only arrays"
            )
        return _ADMITTED[f"{module}.{name}"]


def _content(value: Any) -> Any:
    return value.content if isinstance(value, _PickledArray) else value


def _read(file: BinaryIO) -> Parameters:
    start = file.read(6)
    file.seek(0)
    parameters: Parameters = {}
    if start.startswith(b"PK"):
        with np.load(file, allow_pickle=False) as archive:
            for key, values in archive.items():
                module, name = key.split("//")
                parameters.setdefault(module, {})[name] = values
        return parameters
    if start == np.lib.format.MAGIC_PREFIX:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
    return {
        str(module): {str(name): np.asarray(_content(leaf)) for name, leaf in leaves.items()}
        for module, leaves in _content(_ArraysOnly(file).load()).items()
    }


def read_checkpoint(path: Path) -> Parameters:
    """Read Cfold's pickle, the same inside an .npy file, or one of DeepMind's .npz files."""
    with path.open("rb") as file:
        try:
            return _read(file)
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise FoldStatesError(
                f"{path} is not a usable checkpoint: {error}. "
                "If it was downloaded, it may be cut short or be an error page: get it again."
            ) from error


def checked(parameters: Parameters, shapes: Shapes, source: Path) -> Parameters:
    """The float32 parameters that the network reads, if all are present and sound."""
    found = {
        (module, name): values
        for module, arrays in parameters.items()
        for name, values in arrays.items()
    }
    problems = [f"{'/'.join(key)} is missing" for key in shapes if key not in found]
    usable: Parameters = {}
    for (module, name), values in found.items():
        expected = shapes.get((module, name))
        if values.dtype.kind != "f":
            problems.append(f"{module}/{name} does not hold floating-point numbers")
        elif not np.isfinite(values).all():
            problems.append(f"{module}/{name} holds values that are not finite")
        elif values.shape == expected:
            usable.setdefault(module, {})[name] = values.astype(np.float32, copy=False)
        elif expected is not None:
            problems.append(f"{module}/{name} has shape {values.shape}, not {expected}")
        elif not any(head in module for head in _UNUSED_HEADS):
            problems.append(f"{module}/{name} is not part of the template-free network")
    if problems:
        more = f" (and {len(problems) - 1} more problems)" if len(problems) > 1 else ""
        raise FoldStatesError(f"{source} does not fit the network: {problems[0]}{more}.")
    return usable
