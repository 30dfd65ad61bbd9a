"""A pass through the network, in stages that are compiled apart.

They depend on different sizes, so a new depth compiles the Evoformer alone.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax import ShapeDtypeStruct as Shape
from jaxtyping import Float

from foldstates_weights import RecyclingRule

from ..structures.residues import CA, CB, HAS_ATOM, UNKNOWN
from . import device, heads
from .compiled import Program, lowered
from .cost import smaller_batch
from .embedding import Recycled, embed_centres, embed_extra_rows, embed_pair
from .evoformer import block_stack
from .features import CENTRE_CHANNELS
from .layers import MSA_CHANNELS, Linear
from .packing import Packed, in_scope, packed_shapes
from .seam import Compute, Live, Tracks
from .structure_module import SINGLE_CHANNELS, structure_module


class Given(NamedTuple):
    """What a stage reads of a sample, beside what earlier stages made."""

    residue_types: Any
    rows: tuple[Any, ...]  # The extra rows' tokens and deletions, or the centres.
    live: Any  # How many rows and residues are real.
    seed_and_pass: Any


class Folded(NamedTuple):
    positions: Float[Array, "residues 37 3"]
    plddt: Float[Array, " residues"]
    single: Float[Array, "residues 384"]
    beta_carbons: Float[Array, "residues 3"]


class Stage(NamedTuple):
    name: str  # extra, evoformer, structure or distogram
    compute: Compute
    residues: int
    rows: int = 0
    dropout: bool = False
    rule: RecyclingRule = "add"
    batch: int = 1  # At most: fewer if the compiler's plan would need more than `memory`.
    memory: int = 0

    def compiled(self, on: Any) -> Program:
        """It takes the weights and a list of samples, and gives a list of results."""
        batch, weights = self.batch, packed_shapes(self.compute.dtype)
        while True:
            arguments = weights, [self.example()] * batch
            plan = lowered(self._for_batch, arguments, on, self.compute.kernels)
            program = plan.compile(device.compiler_options(on))
            if batch == 1 or (needed := planned_bytes(program)) <= self.memory:
                return Program(program, batch)
            batch = smaller_batch(batch, self.memory / needed)

    def halved(self, times: int) -> "Stage":
        return self._replace(batch=max(1, self.batch >> times), memory=self.memory >> times)

    def example(self) -> tuple[Given, Recycled]:
        cells = self.rows, self.residues
        rows = {
            "extra": (Shape(cells, np.int8), Shape(cells, np.int16)),
            "evoformer": (Shape((*cells, CENTRE_CHANNELS), np.float32),),
        }.get(self.name, ())
        given = Given(
            Shape(cells[1:], np.int32), rows, Shape((2,), np.int32), Shape((2,), "uint32")
        )
        return given, Recycled.shapes(self.residues, self.compute.track_dtype)

    def _for_batch(self, weights: Packed, samples: list[tuple[Given, Recycled]]) -> list[Any]:
        # A batch axis of one would still lead XLA to slower matrix products on a CPU.
        if len(samples) == 1:
            return [self._for_one(weights, *samples[0])]
        stacked = jax.tree.map(lambda *arrays: jnp.stack(arrays), *samples)
        results = jax.vmap(partial(self._for_one, weights))(*stacked)
        return [jax.tree.map(lambda x, n=n: x[n], results) for n in range(len(samples))]

    def _for_one(self, weights: Packed, given: Given, before: Recycled) -> Any:
        live = Live(*given.live) if self.compute.padded else Live(self.rows, self.residues)
        with jax.default_matmul_precision("highest"):
            made = in_scope(self.named_part).apply(weights.rest, given, before, live)
        if self.name not in ("extra", "evoformer"):
            return made
        key, extra = None, self.name == "extra"
        if self.dropout:
            seed, index = given.seed_and_pass
            key = jax.random.split(jax.random.fold_in(jax.random.key(seed), index))[int(not extra)]
        stack = weights.extra if extra else weights.evoformer
        msa, pair = block_stack(made, stack, live, key, self.compute)
        return pair if extra else (msa[0], pair)

    @property
    def named_part(self) -> Callable[[Given, Recycled, Live], Any]:
        """What reads its parameters by the checkpoint's names: all but the block stacks."""
        parts: dict[str, Callable[[Given, Recycled, Live], Any]] = {
            "extra": _embed_extra_rows,
            "evoformer": partial(_embed_centres, self.rule),
            "structure": _fold,
            "distogram": lambda _given, before, _live: heads.distogram_logits(before.pair),
        }
        return parts[self.name]


def planned_bytes(program: Any) -> int:
    plan = program.memory_analysis()
    return int(plan.temp_size_in_bytes + plan.argument_size_in_bytes + plan.output_size_in_bytes)


def _embed_extra_rows(given: Given, before: Recycled, _live: Live) -> Tracks:
    with hk.name_scope("evoformer"):
        return embed_extra_rows(*given.rows), embed_pair(given.residue_types, before)


def _embed_centres(rule: RecyclingRule, given: Given, before: Recycled, _live: Live) -> Tracks:
    with hk.name_scope("evoformer"):
        msa = embed_centres(given.residue_types, given.rows[0], before.first_row, rule)
    return msa, before.pair


def _fold(given: Given, before: Recycled, live: Live) -> Folded:
    types, pair = given.residue_types, before.pair.astype(jnp.float32)
    with hk.name_scope("evoformer"):
        single = Linear.named("single_activations", MSA_CHANNELS, SINGLE_CHANNELS)(before.first_row)
    positions, folded = structure_module(types, single, pair, live.residues)
    has_beta = jnp.asarray(HAS_ATOM[:, CB])[types, None]
    beta_carbons = jnp.where(has_beta, positions[:, CB], positions[:, CA])
    # The networks were trained with no atoms on unknown residues, which puts them at the origin.
    beta_carbons = jnp.where(types[:, None] == UNKNOWN, 0, beta_carbons)
    return Folded(positions, heads.plddt(folded), single, beta_carbons)
