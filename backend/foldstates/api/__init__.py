"""The Python API. See docs/python-api.md."""

from ..states.comparison import Comparison
from .runs import Run, State, cluster, distances, open_run, sample
from .structures import compare, fold, morph, repair

__all__ = [
    "Comparison",
    "Run",
    "State",
    "cluster",
    "compare",
    "distances",
    "fold",
    "morph",
    "open_run",
    "repair",
    "sample",
]
