"""Checking the kernels against plain XLA, once for each card and version.

It happens in a child process, since a bad kernel can take its process with it.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from ...errors import OutOfMemory
from ...events import Event, Report, notice
from ...worker import Worker
from .. import device
from ..blocks import Block, block_reader
from ..compiled import lowered
from ..evoformer import block_stack
from ..layers import EXTRA_CHANNELS, MSA_CHANNELS, PAIR_CHANNELS
from ..remembered import recall, remember
from ..seam import Compute, Live

_LARGEST_ERROR = 0.03  # Of a layer's update. Rounding makes up to 0.007.
_LAYERS = Block._fields[1:]


class Case(NamedTuple):
    stack: str
    rows: int
    residues: int
    dropout: bool


# The library takes other kernels for small tracks than for large ones.
_SMALL = Case("evoformer_iteration", 16, 24, True), Case("extra_msa_stack", 128, 8, False)
_LARGE = Case("evoformer_iteration", 256, 264, False)


def fault_of(kernels: str, report: Report) -> str | None:
    """What is wrong with the kernels on this machine's cards, if anything."""
    for card in {one.device_kind: one for one in device.devices()}.values():
        if (verdict := recall(kernels, card)) is None:
            report(notice("Checking the fast kernels against plain XLA, once for this card."))
            try:
                verdict = remember(kernels, card, _verdict(kernels, card))
            except OutOfMemory:  # That says nothing of the kernels, so it is not remembered.
                return "there was too little free memory to check them"
        if verdict["fault"]:
            return str(verdict["fault"])
    return None


def _verdict(kernels: str, card: Any) -> dict[str, Any]:
    errors: list[Event] = []
    try:
        with closing(Worker("checking")) as child:
            child.execute(_report_errors, (kernels, str(card)), errors.append)
        if not errors:  # A cluster's card may admit one process only.
            _report_errors((kernels, str(card)), errors.append)
    except OutOfMemory:
        raise
    except Exception as error:
        return {"fault": f"their check ended early ({str(error)[:300].rstrip('.')})"}
    wrong = sorted({one["layer"] for one in errors if not one["error"] <= _LARGEST_ERROR})
    return {"fault": f"they give wrong numbers in {', '.join(wrong)}" if wrong else None}


def _report_errors(argument: tuple[str, str], report: Report) -> None:
    """It reports nothing if this process cannot have the card."""
    kernels, card = argument
    try:
        on = {str(one): one for one in device.devices()}[card]
    except (KeyError, RuntimeError):
        return
    cases = _SMALL if device.on_cpu() else (*_SMALL, _LARGE)
    with device.naming_lack_of_memory("The check ran out of memory."), ThreadPoolExecutor() as pool:
        for errors in pool.map(lambda case: list(errors_by_layer(case, kernels, on)), cases):
            for layer, error in errors:
                report({"layer": layer, "error": error})


def errors_by_layer(case: Case, kernels: str, on: Any) -> Iterator[tuple[str, float]]:
    """Each layer's error beside its update, on noise: two blocks, two samples, and padding."""
    random = np.random.default_rng(0)
    channels = EXTRA_CHANNELS if case.stack == "extra_msa_stack" else MSA_CHANNELS
    shapes = (2, case.rows, case.residues, channels), (2, *[case.residues] * 2, PAIR_CHANNELS)
    # Each layer normalises its input. Small tracks keep their own rounding out of the measure.
    tracks = [(random.standard_normal(s, np.float32) / 4).astype("bfloat16") for s in shapes]
    sizes = (case.rows - 3, case.residues - 3), (case.rows // 2, 6)
    live = Live(*np.array(sizes, np.int32).T)
    stack = _noise_weights(case.stack, random, on)
    arguments = jax.device_put((tuple(tracks), live), on)

    def blocks(compute: Compute, stack: Block, tracks: Any, live: Live) -> Any:
        if compute.dtype == "float32":
            stack = jax.tree.map(lambda weights: weights.astype("float32"), stack)
        key = jax.random.key(0) if case.dropout else None
        return jax.vmap(lambda *own: block_stack(own[0], stack, own[1], key, compute))(tracks, live)

    fused, plain = (
        lowered(partial(blocks, compute), (stack, *arguments), on, compute.kernels).compile(
            device.compiler_options(on)
        )
        for compute in (
            Compute(kernels, "bfloat16", 0, True),
            Compute("plain", "float32", 2**24, True),
        )
    )
    for layer in _LAYERS:
        alone = _with_only(layer, stack)
        side = int(layer not in ("rows", "columns", "msa_transition"))
        found, exact = (np.asarray(run(alone, *arguments)[side], "f4") for run in (fused, plain))
        for sample, (rows, residues) in enumerate(sizes):
            real = sample, slice(residues if side else rows), slice(residues)
            update = exact[real] - tracks[side][real].astype("f4")
            yield layer, float(np.linalg.norm(found[real] - exact[real]) / np.linalg.norm(update))


def _noise_weights(stack: str, random: np.random.Generator, on: Any) -> Block:
    def noise(name: str, shape: tuple[int, ...]) -> np.ndarray:
        inputs = math.prod(shape[:-1]) if name == "output_w" else shape[0]
        spread = inputs**-0.5 if name.endswith(("_w", "weights")) else 0.2
        return (name == "scale") + spread * random.standard_normal((2, *shape), np.float32)

    reader = block_reader(stack, "bfloat16")
    parameters = {
        module: {name: noise(name, array.shape) for name, array in arrays.items()}
        for module, arrays in jax.eval_shape(reader.init, None).items()
    }
    return jax.jit(jax.vmap(reader.apply))(jax.device_put(parameters, on))


def _with_only(layer: str, stack: Block) -> Block:
    def silent(weights: Any) -> Any:
        return weights._replace(output=jax.tree.map(lambda array: array * 0, weights.output))

    return stack._replace(**{n: silent(getattr(stack, n)) for n in _LAYERS if n != layer})
