"""What the plugin keeps in a .pse. It must be plain Python data, which any PyMOL can load."""

from __future__ import annotations

from typing import Any


def stored(pymol_cmd: Any, part: str) -> dict[str, Any]:
    # Loading a session replaces this object, so nobody may hold on to it.
    return vars(pymol_cmd._pymol.session).setdefault(f"foldstates_{part}", {})
