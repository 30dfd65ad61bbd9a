"""FoldStates: a protein's alternative conformations. See docs/python-api.md."""

from typing import TYPE_CHECKING, Any

from .errors import FoldStatesError

if TYPE_CHECKING:
    from .api import (
        Comparison,
        Run,
        State,
        cluster,
        compare,
        distances,
        fold,
        morph,
        open_run,
        repair,
        sample,
    )

__all__ = [
    "Comparison",
    "FoldStatesError",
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


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `foldstates --help` does not wait for SciPy.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)
