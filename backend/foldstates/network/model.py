"""Folding samples of one protein. Recycling is a Python loop, which the caller may leave."""

from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from foldstates_weights import Checkpoint

from . import device
from .buckets import depth_bucket, length_bucket
from .compiled import Program, is_at_hand, requested
from .cost import filling_batch
from .embedding import Recycled
from .features import Features
from .packing import Packed
from .seam import Compute
from .stages import Folded, Given, Stage

_EXTRA_ROWS_PER_CENTRE = 4  # An extra row has a quarter of a centre's channels.


class Form(NamedTuple):
    """Samples of one form use the same compiled code, and may share a batch."""

    centres: int
    extra_rows: int
    dropout: bool


class Prediction(NamedTuple):
    positions: Float[np.ndarray, "residues 37 3"]
    plddt: Float[np.ndarray, " residues"]


class Network:
    """The network's shapes for a protein. They are known before its weights and its MSA."""

    def __init__(self, residues: int, checkpoint: Checkpoint, compute: Compute) -> None:
        self.residues, self.compute, self.checkpoint = residues, compute, checkpoint
        self.length = residues
        if compute.padded:
            self.length = length_bucket(residues)
            # A trimmed construct may slip into the bucket below. Padding costs less than compiling.
            if not self._is_compiled(self.length):
                larger = length_bucket(self.length + 1)
                self.length = larger if self._is_compiled(larger) else self.length

    def form(self, centres: int, extra_rows: int, dropout: bool) -> Form:
        if self.compute.padded:
            return Form(depth_bucket(centres), self.checkpoint.extra_rows, dropout)
        return Form(centres, extra_rows, dropout)

    def stages(self, form: Form, room: device.Room) -> list[Stage]:
        """Each takes as many samples at once as fill the card."""

        def stage(name: str, rows: int, cells: int, **rest: Any) -> Stage:
            return self._stage(name, self.length, cells, room)._replace(rows=rows, **rest)

        centres, extra_rows, dropout = form
        return [
            stage("extra", extra_rows, extra_rows // _EXTRA_ROWS_PER_CENTRE, dropout=dropout),
            stage("evoformer", centres, centres, dropout=dropout, rule=self.checkpoint.recycling),
            stage("structure", 0, 0),
        ]

    def programs(self, form: Form, on: Any, halvings: int = 0) -> "list[Future[Program]]":
        """They compile in the background."""
        return [requested(one.halved(halvings), on) for one in self.stages(form, device.room(on))]

    def _stage(self, name: str, length: int, rows: int, room: device.Room) -> Stage:
        if not self.compute.padded:
            return Stage(name, self.compute, length)
        batch = filling_batch(length, rows, room.multiprocessors)
        return Stage(name, self.compute, length, batch=batch, memory=room.memory * (batch > 1))

    def _is_compiled(self, length: int) -> bool:
        on = device.current_device()
        return is_at_hand(self._stage("structure", length, 0, device.room(on)), on)


class Folding:
    """Samples on their way through the passes, each known by its seed."""

    def __init__(
        self, network: Network, form: Form, weights: Packed, on: Any, halvings: int = 0
    ) -> None:
        self._network, self._form, self._weights, self._on = network, form, weights, on
        self._programs = [future.result() for future in network.programs(form, on, halvings)]
        self._passes = 0
        self._recycled: dict[int, Recycled] = {}
        self._folded: dict[int, Folded] = {}
        self._uploaded: dict[int, tuple[Features, list[Given]]] = {}

    def next_pass(self, features: Mapping[int, Features]) -> dict[int, Prediction]:
        """A sample that is left out is finished."""
        seeds, (extra, evoformer, structure) = list(features), self._programs
        if not self._passes:
            shapes = Recycled.shapes(self._network.length, self._network.compute.track_dtype)
            zeros = jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), shapes)
            self._recycled = dict.fromkeys(seeds, jax.device_put(zeros, self._on))
        given = zip(*(self._given(seed, features[seed]) for seed in seeds), strict=True)
        # Each state gives way to the next at once: a pair track may be a gigabyte.
        states, self._recycled = [self._recycled[seed] for seed in seeds], {}
        states = [
            state._replace(pair=pair)
            for state, pair in zip(states, self._run(extra, next(given), states), strict=True)
        ]
        states = [
            state._replace(first_row=row, pair=pair)
            for state, (row, pair) in zip(
                states, self._run(evoformer, next(given), states), strict=True
            )
        ]
        self._folded = dict(zip(seeds, self._run(structure, next(given), states), strict=True))
        for seed, state in zip(seeds, states, strict=True):
            self._recycled[seed] = state._replace(beta_carbons=self._folded[seed].beta_carbons)
        self._passes += 1
        real = slice(self._network.residues)
        on_host = jax.device_get({seed: folded[:2] for seed, folded in self._folded.items()})
        return {seed: Prediction(*(array[real] for array in on_host[seed])) for seed in seeds}

    def representations(
        self, seed: int
    ) -> tuple[Float[np.ndarray, "residues 384"], Float[np.ndarray, "residues residues 128"]]:
        """The single and the pair, after the last pass."""
        real = slice(self._network.residues)
        pair = np.asarray(self._recycled[seed].pair, np.float32)
        return np.asarray(self._folded[seed].single)[real], pair[real, real]

    def distogram_logits(self, seed: int) -> Float[np.ndarray, "residues residues 64"]:
        stage = Stage("distogram", self._network.compute, self._network.length)
        program, given = requested(stage, self._on).result(), self._uploaded[seed][1][-1]
        (logits,) = self._run(program, (self._at_this_pass(seed, given),), [self._recycled[seed]])
        real = slice(self._network.residues)
        return np.asarray(logits)[real, real]

    def _run(self, program: Program, given: tuple[Given, ...], states: list[Recycled]) -> list[Any]:
        samples = list(zip(given, states, strict=True))
        # An empty place in a batch is all padding, which the kernels skip.
        empty = given[0]._replace(live=np.zeros(2, np.int32)), states[0]
        samples += [empty] * (-len(samples) % program.batch)
        results = []
        for start in range(0, len(samples), program.batch):
            results += program.run(self._weights, samples[start : start + program.batch])
        return results[: len(states)]

    def _given(self, seed: int, features: Features) -> list[Given]:
        if seed not in self._uploaded or self._uploaded[seed][0] is not features:
            self._uploaded[seed] = features, jax.device_put(self._padded(features), self._on)
        return [self._at_this_pass(seed, given) for given in self._uploaded[seed][1]]

    def _at_this_pass(self, seed: int, given: Given) -> Given:
        return given._replace(seed_and_pass=np.array([seed, self._passes], np.uint32))

    def _padded(self, features: Features) -> list[Given]:
        def padded(array: np.ndarray, *sizes: int) -> np.ndarray:
            wanted = *sizes, *array.shape[len(sizes) :]
            return np.pad(array, [(0, b - a) for a, b in zip(array.shape, wanted, strict=True)])

        def given(room: int, *rows: np.ndarray) -> Given:
            live = np.array([len(rows[0]) if rows else 0, len(types)], np.int32)
            rows = tuple(padded(array, room, length) for array in rows)
            return Given(padded(types, length), rows, live, None)

        (types, centres, *extra), length = features, self._network.length
        return [given(self._form.extra_rows, *extra), given(self._form.centres, centres), given(0)]
