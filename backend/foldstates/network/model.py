"""The whole network, compiled in stages.

The stages depend on different sizes, so a new depth recompiles the Evoformer alone. Recycling is
a Python loop: any number of passes uses the same code, and the caller can stop between them.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial, wraps
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from foldstates_weights import RecyclingRule

from ..structures.residues import CA, CB, HAS_ATOM, UNKNOWN
from . import heads
from .checkpoint import Parameters, Shapes
from .device import chunk_budget, compiler_options, current_device
from .embedding import (
    MSA_CHANNELS,
    Recycled,
    embed_centres,
    embed_extra_rows,
    embed_pair,
)
from .evoformer import block_stack
from .features import CENTRE_CHANNELS, Features
from .layers import Linear
from .structure_module import SINGLE_CHANNELS, structure_module


class Prediction(NamedTuple):
    positions: Float[Array, "residues 37 3"]
    plddt: Float[Array, " residues"]
    single: Float[Array, "residues 384"]
    pair: Float[Array, "residues residues 128"]


def _extra_stage(
    residue_types: Int[Array, " residues"],
    tokens: Int[Array, "extra residues"],
    deletions: Int[Array, "extra residues"],
    previous: Recycled,
    dropout_key: PRNGKeyArray | None,
    *,
    budget: int,
) -> Float[Array, "residues residues 128"]:
    with hk.name_scope("evoformer"):
        pair = embed_pair(residue_types, previous)
        rows = embed_extra_rows(tokens, deletions).astype(pair.dtype)
        return block_stack((rows, pair), dropout_key, extra=True, budget=budget)[1]


def _evoformer_stage(
    residue_types: Int[Array, " residues"],
    centres: Float[Array, "centres residues 49"],
    previous_row: Float[Array, "residues 256"],
    pair: Float[Array, "residues residues 128"],
    dropout_key: PRNGKeyArray | None,
    *,
    rule: RecyclingRule,
    budget: int,
) -> tuple[Float[Array, "residues 256"], Float[Array, "residues residues 128"]]:
    with hk.name_scope("evoformer"):
        msa = embed_centres(residue_types, centres, previous_row, rule)
        msa, pair = block_stack((msa, pair), dropout_key, extra=False, budget=budget)
    return msa[0], pair


def _structure_stage(
    residue_types: Int[Array, " residues"],
    first_row: Float[Array, "residues 256"],
    pair: Float[Array, "residues residues 128"],
) -> tuple[Prediction, Recycled]:
    with jax.default_matmul_precision("highest"):
        with hk.name_scope("evoformer"):
            project = Linear.named("single_activations", MSA_CHANNELS, SINGLE_CHANNELS)
        single = project(first_row.astype(jnp.float32))
        positions, folded = structure_module(residue_types, single, pair.astype(jnp.float32))
        prediction = Prediction(positions, heads.plddt(folded), single, pair)
    has_beta = jnp.asarray(HAS_ATOM[:, CB])[residue_types, None]
    beta_carbons = jnp.where(has_beta, positions[:, CB], positions[:, CA])
    # The networks were trained with no atoms on unknown residues, which puts them at the origin.
    beta_carbons = jnp.where(residue_types[:, None] == UNKNOWN, 0, beta_carbons)
    return prediction, Recycled(first_row, pair, beta_carbons)


def _transformed(stage: Callable[..., Any]) -> hk.Transformed:
    @wraps(stage)
    def scoped(*arguments: Any) -> Any:
        with hk.name_scope("alphafold"), hk.name_scope("alphafold_iteration"):
            return stage(*arguments)

    return hk.without_apply_rng(hk.transform(scoped))


@cache
def _compiled(stage: Callable[..., Any], **static: Any) -> Callable[..., Any]:
    return jax.jit(
        _transformed(partial(stage, **static)).apply, compiler_options=compiler_options()
    )


@cache
def parameter_shapes() -> Shapes:
    """Every parameter that the network reads."""
    current_device()  # Tracing may start JAX, which must be set up first.

    def whole_network() -> hk.Params:
        types, rows = jnp.zeros(2, int), jnp.zeros((1, 2), int)
        centres, previous = jnp.zeros((1, 2, CENTRE_CHANNELS)), Recycled.zeros(2, jnp.float32)
        stages: list[tuple[Any, ...]] = [
            (partial(_extra_stage, budget=2**30), types, rows, rows, previous, None),
            (
                partial(_evoformer_stage, rule="add", budget=2**30),
                *(types, centres, previous.first_row, previous.pair, None),
            ),
            (_structure_stage, types, previous.first_row, previous.pair),
            (heads.distogram_logits, previous.pair),
        ]
        return hk.data_structures.merge(
            *(_transformed(stage).init(None, *arguments) for stage, *arguments in stages)
        )

    return {
        (module, name): array.shape
        for module, name, array in hk.data_structures.traverse(jax.eval_shape(whole_network))
    }


class Network:
    """A checkpoint on the device, ready to fold."""

    def __init__(self, parameters: Parameters, rule: RecyclingRule, precision: str) -> None:
        self._parameters = jax.device_put(parameters, current_device())
        self._dtype = jnp.dtype(precision)
        budget = chunk_budget()
        self._extra = _compiled(_extra_stage, budget=budget)
        self._evoformer = _compiled(_evoformer_stage, rule=rule, budget=budget)

    def passes(
        self, features_by_pass: Iterable[Features], dropout_seed: int | None = None
    ) -> Iterator[Prediction]:
        """Yield the prediction after each pass. Dropout is on if it is given a seed."""
        previous = None
        for index, features in enumerate(features_by_pass):
            previous = previous or Recycled.zeros(len(features.residue_types), self._dtype)
            keys = [None, None]
            if dropout_seed is not None:
                keys = list(
                    jax.random.split(jax.random.fold_in(jax.random.key(dropout_seed), index))
                )
            prediction, previous = self._one_pass(features, previous, keys)
            yield jax.block_until_ready(prediction)

    def distogram_logits(self, prediction: Prediction) -> Float[np.ndarray, "residues residues 64"]:
        return np.asarray(_compiled(heads.distogram_logits)(self._parameters, prediction.pair))

    def _one_pass(
        self, features: Features, previous: Recycled, keys: list[Any]
    ) -> tuple[Prediction, Recycled]:
        types, centres, tokens, deletions = features
        # Unless told otherwise, a GPU multiplies float32 matrices with ten bits of each number.
        exact = self._dtype == jnp.float32
        with jax.default_matmul_precision("highest" if exact else "default"):
            pair = self._extra(self._parameters, types, tokens, deletions, previous, keys[0])
            first_row, pair = self._evoformer(
                self._parameters, types, centres, previous.first_row, pair, keys[1]
            )
        return _compiled(_structure_stage)(self._parameters, types, first_row, pair)
