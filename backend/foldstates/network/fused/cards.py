"""Cards that the kernels can be traced for where there is none. They choose their tiles by it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest.mock import patch


class Card(NamedTuple):
    compute_capability: int
    multiprocessor_count: int
    shared_memory_limit: int
    l2_cache_size: int
    memory: int


# From NVIDIA's architecture whitepapers.
CARDS = {
    "A100": Card(80, 108, 166_912, 40 << 20, 40 << 30),
    "H100": Card(90, 132, 232_448, 50 << 20, 80 << 30),
    "RTX 4090": Card(89, 128, 101_376, 72 << 20, 24 << 30),
}


@contextmanager
def posing_as(card: Card) -> Iterator[None]:
    from colabfold_kernels import opm, packed_attn, small  # noqa: F401

    # Each of the library's modules has its own names for the questions.
    modules = [one for name, one in list(sys.modules.items()) if "colabfold_kernels" in name]
    with ExitStack() as patches:
        for question, answer in {**card._asdict(), "is_rocm": False}.items():
            for module in modules:
                if hasattr(module, question):
                    patches.enter_context(patch.object(module, question, lambda a=answer: a))
        yield
