"""The Qt binding that the viewer has loaded. Loading a second one would crash it."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PySide6 import QtCore, QtGui, QtWidgets
else:
    _BINDINGS = ("PyQt6", "PyQt5", "PySide6", "PySide2")
    _binding = next(name for name in _BINDINGS if f"{name}.QtWidgets" in sys.modules)
    QtCore, QtGui, QtWidgets = (
        import_module(f"{_binding}.Qt{part}") for part in ("Core", "Gui", "Widgets")
    )

Qt = QtCore.Qt

__all__ = ["Qt", "QtCore", "QtGui", "QtWidgets"]
