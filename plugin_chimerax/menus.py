"""Entries in the menu that a double-click on a selection opens."""

from __future__ import annotations

from typing import Any

from chimerax.mouse_modes import SelectContextMenuAction, SelectMouseMode


def _selected_proteins(session: Any) -> list[Any]:
    from chimerax.atomic import Residue, selected_chains

    return [chain for chain in selected_chains(session) if chain.polymer_type == Residue.PT_AMINO]


class _Sample(SelectContextMenuAction):
    def label(self, session: Any, event: Any) -> str:
        return "FoldStates: Sample This Chain's States…"

    def criteria(self, session: Any, event: Any) -> bool:
        return len(_selected_proteins(session)) == 1

    def callback(self, session: Any, event: Any) -> None:
        from .tool import show_tool

        show_tool(session).panel.choose_chain("sel")


class _Superpose(SelectContextMenuAction):
    def label(self, session: Any, event: Any) -> str:
        return "FoldStates: Superpose States on Selection"

    def criteria(self, session: Any, event: Any) -> bool:
        from .commands import workspace_of

        return len(_selected_proteins(session)) == 1 and bool(workspace_of(session).runs())

    def callback(self, session: Any, event: Any) -> None:
        from chimerax.core.commands import run

        run(session, "foldstates superpose sel")


def register_selection_menu() -> None:
    for entry in (_Sample(), _Superpose()):
        SelectMouseMode.register_menu_entry(entry)
