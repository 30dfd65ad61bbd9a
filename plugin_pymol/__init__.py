# Version: 0.4.0
# Citation-Required: No

"""FoldStates: a protein's alternative conformations, streamed into PyMOL."""

from __future__ import annotations


def __init_plugin__(app: object = None) -> None:
    from . import commands, menus, seqres

    commands.register()
    seqres.watch_pdb_files()
    menus.register()
