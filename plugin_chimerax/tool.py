"""The shared panel in a tool window."""

from __future__ import annotations

from typing import Any

from chimerax.core.tools import ToolInstance, get_singleton
from chimerax.ui import MainToolWindow

from .client.panel.panel import Panel
from .client.panel.parts import column
from .commands import workspace_of


class FoldStatesTool(ToolInstance):
    SESSION_ENDURING = True  # It holds nothing itself, and shows whatever runs the session has.
    help = "help:user/tools/foldstates.html"

    def __init__(self, session: Any, name: str) -> None:
        super().__init__(session, name)
        self.panel = Panel(workspace_of(session))
        self.tool_window = MainToolWindow(self)
        column(self.tool_window.ui_area, 0).addWidget(self.panel)
        # The Log and the Models share the right side, and would leave it a third of the height.
        self.tool_window.manage("left")


def show_tool(session: Any) -> Any:
    return get_singleton(session, FoldStatesTool, "FoldStates", display=True)
