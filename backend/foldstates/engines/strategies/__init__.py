"""Ways of drawing from an MSA so that the network's samples vary. Each has a module."""

from .base import Strategy
from .columns import MaskedColumns
from .families import Families
from .shallow import Shallow
from .subsets import OneDepth, RandomSubsets

_STRATEGIES: dict[str, Strategy] = {
    "clustering": RandomSubsets(),
    "dropout": OneDepth(),
    "columns": MaskedColumns(),
    "shallow": Shallow(),
    "families": Families(),
}


def strategy_named(name: str) -> Strategy:
    """Any name may end in +dropout, which is the network's business and changes no draw."""
    return _STRATEGIES[name.partition("+")[0]]


def uses_dropout(name: str) -> bool:
    return name.endswith("dropout")
