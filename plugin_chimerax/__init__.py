"""FoldStates: a protein's alternative conformations, streamed into ChimeraX."""

from __future__ import annotations

from typing import Any

from chimerax.core.toolshed import BundleAPI


class _Bundle(BundleAPI):
    api_version = 1

    @staticmethod
    def initialize(session: Any, bundle: Any) -> None:
        if session.ui.is_gui:
            from .menus import register_selection_menu

            register_selection_menu()

    @staticmethod
    def finish(session: Any, bundle: Any) -> None:
        """ChimeraX has no way to take an entry out of the selection menu."""

    @staticmethod
    def register_command(bundle: Any, command: Any, logger: Any) -> None:
        from .commands import register_command

        register_command(command.name, logger)

    @staticmethod
    def start_tool(session: Any, bundle: Any, tool: Any) -> Any:
        from .tool import show_tool

        return show_tool(session)

    @staticmethod
    def get_class(name: str) -> type | None:
        from .group import RunModel

        return RunModel if name == "RunModel" else None


bundle_api = _Bundle()
