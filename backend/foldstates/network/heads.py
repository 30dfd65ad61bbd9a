"""Confidence and distance predictions."""

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from .layers import LayerNorm, Linear

DISTOGRAM_EDGES: Float[np.ndarray, " 63"] = np.linspace(2.3125, 21.6875, 63)
_PLDDT_BINS = 50


def plddt(single: Float[Array, "residues 384"]) -> Float[Array, " residues"]:
    """From 0 to 100 (Jumper et al. 2021, Algorithm 29)."""
    with hk.name_scope("predicted_lddt_head"):
        hidden = LayerNorm.named("input_layer_norm", single.shape[-1])(single)
        for name in ("act_0", "act_1"):
            hidden = jax.nn.relu(Linear.named(name, hidden.shape[-1], 128)(hidden))
        logits = Linear.named("logits", 128, _PLDDT_BINS)(hidden)
    return jax.nn.softmax(logits) @ ((jnp.arange(_PLDDT_BINS) + 0.5) * (100 / _PLDDT_BINS))


def distogram_logits(
    pair: Float[Array, "residues residues 128"],
) -> Float[Array, "residues residues 64"]:
    with hk.name_scope("distogram_head"):
        project = Linear.named("half_logits", pair.shape[-1], len(DISTOGRAM_EDGES) + 1)
    half = project(pair.astype(jnp.float32))
    return half + half.swapaxes(0, 1)
