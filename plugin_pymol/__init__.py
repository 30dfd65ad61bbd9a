# Version: 0.1.0
# Citation-Required: No

"""FoldStates: a protein's alternative conformations, streamed into PyMOL."""

from __future__ import annotations


def __init_plugin__(app: object = None) -> None:
    from .commands import register

    register()
