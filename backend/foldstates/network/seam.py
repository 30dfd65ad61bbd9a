"""The seam between the Evoformer and a device: whole layers, on plain XLA or on fused kernels.

Algorithm numbers are those of the supplement of Jumper et al. 2021.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from jax import Array
from jaxtyping import Float, Int

from .blocks import Attention, Block, GlobalAttention, Multiplication, OuterProduct, Transition
from .layers import LayerNorm

Msa = Float[Array, "rows residues channels"]
Pair = Float[Array, "residues residues 128"]
Tracks = tuple[Msa, Pair]
# What dropout multiplies each line of an update by.
Dropout = Float[Array, "residues width"] | None
Edges = Literal["outgoing", "incoming"]
Node = Literal["starting", "ending"]
Step = Callable[[Array, Block, Tracks], Tracks]  # Given a block's number and weights.


class Compute(NamedTuple):
    """How the network computes. None of it changes the result, beyond rounding."""

    kernels: str  # plain, fused, or interpreted: the fused ones on a CPU.
    dtype: str
    budget: int  # Floats in one of plain XLA's chunks.
    padded: bool

    @property
    def track_dtype(self) -> str:
        """Plain XLA adds small updates without rounding them away. Kernels move half the bytes."""
        return "float32" if self.kernels == "plain" else self.dtype


class Live(NamedTuple):
    """How many of the leading rows and residues are real. Padding never reaches those."""

    rows: Int[Array, ""] | int
    residues: Int[Array, ""] | int


@runtime_checkable
class Layers(Protocol):
    """Each gives its track with the update added."""

    def repeat(self, step: Step, stack: Block, tracks: Tracks) -> Tracks:
        """Apply `step` for each block of the stack."""

    def msa_rows(
        self, msa: Msa, pair: Pair, pair_norm: LayerNorm, weights: Attention, dropout: Dropout
    ) -> Msa:
        """Algorithm 7."""

    def msa_columns(
        self, msa: Msa, attention: Attention | GlobalAttention, transition: Transition
    ) -> Msa:
        """Algorithm 8 or 19, then 9. They are one, since a kernel normalises for the next."""

    def outer_product(self, pair: Pair, msa: Msa, weights: OuterProduct) -> Pair:
        """Algorithm 10. The bias is divided by the row count too, as in the trained networks."""

    def triangle_multiplication(
        self, pair: Pair, edges: Edges, weights: Multiplication, dropout: Dropout
    ) -> Pair:
        """Algorithms 11 and 12."""

    def triangle_attention(
        self, pair: Pair, node: Node, weights: Attention, dropout: Dropout
    ) -> Pair:
        """Algorithms 13 and 14."""

    def pair_transition(self, pair: Pair, weights: Transition) -> Pair:
        """Algorithm 15."""
