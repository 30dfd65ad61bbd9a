"""The Plugin menu's entry, the docked panel, and the entries in an object's Action menu."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from pymol import CmdException, cmd, menu, plugins

from .commands import workspace_of

_DOCK_NAME = "foldstates_dock"


def foldstates_panel(selection: str = "", _self: Any = cmd) -> None:
    """
    DESCRIPTION

        Open the FoldStates panel, with a chain chosen if one is given.

    USAGE

        foldstates_panel [selection]
    """
    from pymol.gui import get_qtwindow

    window = get_qtwindow()
    if window is None:
        raise CmdException("This PyMOL has no window for the panel.", "FoldStates-Error")

    def show() -> None:
        from pymol.Qt import QtWidgets

        dock = window.findChild(QtWidgets.QDockWidget, _DOCK_NAME) or _new_dock(window, _self)
        dock.show()
        dock.raise_()
        if selection:
            dock.widget().choose_chain(selection)

    _self._call_in_gui_thread(show)


def _new_dock(window: Any, pymol_cmd: Any) -> Any:
    from .client.panel.panel import Panel
    from .client.panel.qt import Qt, QtWidgets

    dock = QtWidgets.QDockWidget("FoldStates", window)
    dock.setObjectName(_DOCK_NAME)
    dock.setWidget(Panel(workspace_of(pymol_cmd)))
    left = Qt.DockWidgetArea.LeftDockWidgetArea
    window.setCorner(Qt.Corner.TopLeftCorner, left)  # Beside the console, for the full height.
    window.addDockWidget(left, dock)
    return dock


def _entries(pymol_cmd: Any, name: str) -> list[list[Any]]:
    protein = f"%{name} and polymer.protein"
    if not pymol_cmd.count_atoms(protein):
        return []
    workspace = workspace_of(pymol_cmd)
    chains = workspace.viewer.chains()
    own = [c.selection for c in chains if pymol_cmd.count_atoms(f"({c.selection}) and {protein}")]
    first = own[0] if own else protein

    def call(command: str, *arguments: str, **options: str) -> str:
        words = [*map(repr, arguments), *(f"{key}={text!r}" for key, text in options.items())]
        return f"cmd.{command}({', '.join(words)})"

    entries = [
        [2, "FoldStates:", ""],
        [1, "sample states...", call("foldstates_panel", first)],
        [1, "quick look (normal modes)", call("foldstates", first, engine="modes")],
    ]
    others = [
        [1, chain.name, call("foldstates_morph", first, chain.selection)]
        for chain in chains
        if chain.selection != first
    ]
    if others:
        entries.append([1, "morph to", [[2, "Chain:", ""], *others[:25]]])
    if workspace.runs():
        entries.append([1, "compare the run with it", call("foldstates_compare", first)])
        entries.append([1, "superpose the run on it", call("foldstates_superpose", protein)])
    return [[0, "", ""], [1, "FoldStates", entries]]


def _extend(menu_name: str) -> None:
    original = getattr(menu, menu_name)

    def extended(pymol_cmd: Any, name: str) -> list[list[Any]]:
        return [*original(pymol_cmd, name), *_entries(pymol_cmd, name)]

    if original.__module__ != __name__:  # The plugin may be loaded again.
        setattr(menu, menu_name, extended)


def register() -> None:
    cmd.foldstates_panel = cmd.extend("foldstates_panel", foldstates_panel)
    cmd.auto_arg[0]["foldstates_panel"] = cmd.auto_arg[0]["zoom"]
    for menu_name in ("mol_action", "sele_action"):
        _extend(menu_name)
    with suppress(plugins.QtNotAvailableError):
        plugins.addmenuitemqt("FoldStates", foldstates_panel)
