"""The whole network, compiled in stages.

The stages depend on different sizes, so a new depth recompiles the Evoformer alone. Recycling is
a Python loop: any number of passes uses the same code, and the caller can stop between them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
from . import device, heads
from .checkpoint import Parameters, Shapes
from .embedding import (
    MSA_CHANNELS,
    Recycled,
    embed_centres,
    embed_extra_rows,
    embed_pair,
)
from .evoformer import block_stack
from .features import CENTRE_CHANNELS, Features
from .fused import with_agreeing_kernels
from .kernels import Compute, plain_attention
from .layers import Linear
from .structure_module import SINGLE_CHANNELS, structure_module


class Prediction(NamedTuple):
    positions: Float[Array, "*samples residues 37 3"]
    plddt: Float[Array, "*samples residues"]
    single: Float[Array, "*samples residues 384"]
    pair: Float[Array, "*samples residues residues 128"]


def _extra_stage(
    residue_types: Int[Array, " residues"],
    tokens: Int[Array, "extra residues"],
    deletions: Int[Array, "extra residues"],
    previous: Recycled,
    dropout_key: PRNGKeyArray | None,
    *,
    compute: Compute,
) -> Float[Array, "residues residues 128"]:
    with hk.name_scope("evoformer"):
        pair = embed_pair(residue_types, previous)
        rows = embed_extra_rows(tokens, deletions).astype(pair.dtype)
        return block_stack((rows, pair), dropout_key, extra=True, compute=compute)[1]


def _evoformer_stage(
    residue_types: Int[Array, " residues"],
    centres: Float[Array, "centres residues 49"],
    previous_row: Float[Array, "residues 256"],
    pair: Float[Array, "residues residues 128"],
    dropout_key: PRNGKeyArray | None,
    *,
    rule: RecyclingRule,
    compute: Compute,
) -> tuple[Float[Array, "residues 256"], Float[Array, "residues residues 128"]]:
    with hk.name_scope("evoformer"):
        msa = embed_centres(residue_types, centres, previous_row, rule)
        msa, pair = block_stack((msa, pair), dropout_key, extra=False, compute=compute)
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
    """The stage for a batch of samples."""
    apply = _transformed(partial(stage, **static)).apply

    @wraps(stage)
    def for_batch(parameters: hk.Params, *batches: Any) -> Any:
        if len(batches[0]) > 1:
            return jax.vmap(partial(apply, parameters))(*batches)
        # A batch axis of one would still lead XLA to slower matrix products on a CPU.
        alone = apply(parameters, *jax.tree.map(lambda batch: batch[0], batches))
        return jax.tree.map(lambda result: result[None], alone)

    return jax.jit(for_batch, compiler_options=device.compiler_options())


@cache
def parameter_shapes() -> Shapes:
    """Every parameter that the network reads."""
    device.current_device()  # Tracing may start JAX, which must be set up first.

    def whole_network() -> hk.Params:
        types, rows = jnp.zeros(2, int), jnp.zeros((1, 2), int)
        centres, compute = jnp.zeros((1, 2, CENTRE_CHANNELS)), Compute("float32", 2**30)
        previous = Recycled(*(jnp.asarray(zeros[0]) for zeros in Recycled.zeros(1, 2, "float32")))
        stages: list[tuple[Any, ...]] = [
            (partial(_extra_stage, compute=compute), types, rows, rows, previous, None),
            (
                partial(_evoformer_stage, rule="add", compute=compute),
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
    """A checkpoint on a device, ready to fold."""

    def __init__(
        self, parameters: Parameters, rule: RecyclingRule, precision: str, on: Any = None
    ) -> None:
        self._device = on or device.current_device()
        self._parameters = jax.device_put(parameters, self._device)
        self._rule = rule
        self._plain = Compute(precision, device.chunk_budget(self._device))

    def passes(
        self, batches_by_pass: Iterable[Features], dropout_seeds: Sequence[int] | None = None
    ) -> Iterator[Prediction]:
        """Yield a batch's predictions after each pass. Dropout is on if it is given seeds."""
        prediction = previous = None
        # The next pass's features are made while the device is still at work.
        for index, features in enumerate(batches_by_pass):
            if prediction is not None:
                yield jax.block_until_ready(prediction)
            keys: Any = (None, None)
            if dropout_seeds is not None:
                seeded = (jax.random.fold_in(jax.random.key(seed), index) for seed in dropout_seeds)
                keys = jnp.stack([jax.random.split(key) for key in seeded], axis=1)
            if previous is None:
                # On the device like later passes' arrays, or each stage would compile twice.
                samples, residues = features.residue_types.shape
                start = Recycled.zeros(samples, residues, self._plain.dtype)
                previous = jax.device_put(start, self._device)
            prediction, previous = self._one_pass(features, previous, keys)
        yield jax.block_until_ready(prediction)

    def distogram_logits(
        self, prediction: Prediction
    ) -> Float[np.ndarray, "samples residues residues 64"]:
        return np.asarray(_compiled(heads.distogram_logits)(self._parameters, prediction.pair))

    def _one_pass(
        self, features: Features, previous: Recycled, keys: Any
    ) -> tuple[Prediction, Recycled]:
        types, centres, tokens, deletions = features
        samples, depth, residues, _ = centres.shape
        compute = self._plain
        exact = compute.dtype == "float32"
        if not exact and device.wants_fused_kernels():
            compute = with_agreeing_kernels(compute, self._device, residues, depth, samples)
        # The extra stack has no column attention, so one compiled form serves every depth.
        extra = _compiled(_extra_stage, compute=compute._replace(column_attention=plain_attention))
        evoformer = _compiled(_evoformer_stage, rule=self._rule, compute=compute)
        # Unless told otherwise, a GPU multiplies float32 matrices with ten bits of each number.
        with jax.default_matmul_precision("highest" if exact else "default"):
            pair = extra(self._parameters, types, tokens, deletions, previous, keys[0])
            first_row, pair = evoformer(
                self._parameters, types, centres, previous.first_row, pair, keys[1]
            )
        return _compiled(_structure_stage)(self._parameters, types, first_row, pair)
