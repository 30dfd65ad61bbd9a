"""Fused GPU kernels from NVIDIA's libraries, and the check that each must pass before use."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .kernels import Compute, Edges, TriangleWeights, plain_attention, plain_triangle_update
from .layers import LayerNorm, Linear
from .updates import PAIR_CHANNELS

# A kernel may stray this many times as far from float32 as plain XLA does in the same type.
_LARGEST_ERROR_RATIO = 2.0
_TRIAL_ROWS = 4


def cuequivariance_attention(
    query: Array, key: Array, value: Array, bias: Array | None, _budget: int
) -> Array:
    from cuequivariance_jax import triangle_attention

    assert bias is not None
    by_head = (array.swapaxes(1, 2)[None] for array in (query, key, value))
    return triangle_attention(*by_head, bias[None, None], None, 1.0)[0][0].swapaxes(1, 2)


def cudnn_attention(
    query: Array, key: Array, value: Array, bias: Array | None, _budget: int
) -> Array:
    attend = partial(jax.nn.dot_product_attention, scale=1.0, implementation="cudnn")
    if bias is None:
        return attend(query, key, value)
    # In a batch of samples JAX would give each row a bias of its own.
    return jax.custom_batching.sequential_vmap(attend)(query, key, value, bias[None])


def cuequivariance_triangle_update(
    pair: Array,
    weights: TriangleWeights,
    edges: Edges,
    dropout: Callable[[Array], Array],
    dtype: str,
    _budget: int,
) -> Array:
    from cuequivariance_jax import triangle_multiplicative_update

    named: dict[str, Array] = {}
    for name, norm in (("norm_in", weights.input_norm), ("norm_out", weights.sum_norm)):
        named |= {f"{name}_weight": norm.scale, f"{name}_bias": norm.offset}
    # For incoming edges the library's first factor is AlphaFold2's right one.
    shift = 0 if edges == "outgoing" else pair.shape[-1]
    for name, layer, by in (
        ("p_in", weights.edge_values, shift),
        ("g_in", weights.edge_gates, shift),
        ("p_out", weights.output, 0),
        ("g_out", weights.output_gate, 0),
    ):
        assert layer.bias is not None
        named[f"{name}_weight"] = jnp.roll(layer.weights.T, by, axis=0)
        named[f"{name}_bias"] = jnp.roll(layer.bias, by)
    named = {name: array.astype(dtype) for name, array in named.items()}
    update = triangle_multiplicative_update(pair.astype(dtype), edges, **named)
    return pair + dropout(update).astype(pair.dtype)


# For each of Compute's operations, the kernels to try, the preferred first.
CANDIDATES: dict[str, Sequence[Callable[..., Array]]] = {
    "biased_attention": (cuequivariance_attention, cudnn_attention),
    "column_attention": (cudnn_attention,),
    "triangle_update": (cuequivariance_triangle_update,),
}


class Verdict(NamedTuple):
    operation: str
    kernel: Callable[..., Array]
    error_ratio: float  # Not a number if the kernel did not run.
    failure: str = ""

    @property
    def agrees(self) -> bool:
        return self.error_ratio <= _LARGEST_ERROR_RATIO


def with_agreeing_kernels(
    plain: Compute, device: Any, residues: int, centres: int, samples: int
) -> Compute:
    """`plain`, with the first kernel for each operation that agrees with it at these sizes."""
    chosen: dict[str, Any] = {}
    for operation, kernels in CANDIDATES.items():
        length = centres if operation == "column_attention" else residues
        for kernel in kernels:
            if verdict(operation, kernel, plain, device, length, samples).agrees:
                chosen[operation] = kernel
                break
    return plain._replace(**chosen)


@lru_cache(maxsize=256)
def verdict(
    operation: str,
    kernel: Callable[..., Array],
    plain: Compute,
    device: Any,
    length: int,
    samples: int,
) -> Verdict:
    """Run a kernel on the device as the network would, beside plain XLA, on seeded noise."""
    reference = plain_triangle_update if operation == "triangle_update" else plain_attention
    ratios = []
    for call, inputs in _trials(operation, length, samples, plain.budget):

        def result(function: Any, dtype: str, call: Any = call, inputs: Any = inputs) -> np.ndarray:
            batched = jax.jit(jax.vmap(partial(call, function, dtype)))
            return np.asarray(batched(*jax.device_put(inputs, device)), np.float32)

        try:
            fused = result(kernel, plain.dtype)
        except Exception as error:  # A missing library, an old card, a size that it cannot take.
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
            return Verdict(operation, kernel, np.nan, reason)
        with jax.default_matmul_precision("highest"):
            exact = result(reference, "float32")
        ours, theirs = np.abs(result(reference, plain.dtype) - exact), np.abs(fused - exact)
        ratios += [measure(theirs) / max(measure(ours), 1e-6) for measure in (np.mean, np.max)]
    return Verdict(operation, kernel, float(np.max(ratios)))


def _trials(
    operation: str, length: int, samples: int, budget: int
) -> Iterable[tuple[Callable[..., Array], list[Any]]]:
    """Ways to call a kernel, each with a batch of inputs."""
    random = np.random.default_rng(0)

    def noise(*shape: int, spread: float = 1.0) -> np.ndarray:
        return spread * random.standard_normal(shape, np.float32)

    if operation == "triangle_update":
        width = PAIR_CHANNELS
        norm = LayerNorm(*jnp.asarray([1 + noise(width, spread=0.1), noise(width, spread=0.1)]))
        values, gates, output, gate = (
            Linear(jnp.asarray(noise(width, size, spread=width**-0.5)), jnp.asarray(noise(size)))
            for size in (2 * width, 2 * width, width, width)
        )
        weights = TriangleWeights(norm, values, gates, norm, output, gate)

        def update(edges: Edges, function: Any, dtype: str, pair: Array) -> Array:
            return function(pair, weights, edges, lambda update: update, dtype, budget)

        pair = noise(samples, length, length, width)
        return [(partial(update, edges), [pair]) for edges in ("outgoing", "incoming")]

    def attend(function: Any, dtype: str, *arrays: Array | None) -> Array:
        return function(*jax.tree.map(lambda array: array.astype(dtype), arrays), budget)

    biased, trials = operation == "biased_attention", []
    for heads, size in ((4, 32), (8, 32), (8, 8)) if biased else ((8, 32),):
        query, key, value = noise(3, samples, _TRIAL_ROWS, length, heads, size)
        bias = noise(samples, heads, length, length) if biased else None
        trials.append((attend, [query * size**-0.5, key, value, bias]))
    return trials
