"""Small widgets that several pages use."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import Any, Callable, Protocol

from .. import palette
from ..task import Task
from .qt import Qt, QtGui, QtWidgets

ALERT = 0xD9480F  # Legible on light and dark themes alike.


class Do(Protocol):
    """Logs a command, and starts it."""

    def __call__(self, command: str, **arguments: Any) -> Task: ...


def button(
    text: str, tip: str, action: Callable[[], object], *, wide: bool = False
) -> QtWidgets.QPushButton:
    made = QtWidgets.QPushButton(text)
    made.setToolTip(tip)
    made.setAutoDefault(False)
    if not wide:  # A push button is otherwise never narrower than about 80 pixels.
        made.setFixedWidth(made.fontMetrics().horizontalAdvance(text) + 20)
    made.clicked.connect(lambda *_: action())
    return made


def note(*, rich: bool = False) -> QtWidgets.QLabel:
    """A label that wraps. Unless it is `rich`, names from files cannot act as markup in it."""
    made = QtWidgets.QLabel()
    made.setWordWrap(True)
    made.setTextFormat(Qt.TextFormat.RichText if rich else Qt.TextFormat.PlainText)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    made.setMinimumWidth(1)  # A long path must not widen the dock.
    return made


def tooltip(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def swatch(text: str, colour: int) -> str:
    ink = "black" if sum(palette.channels(colour)) > 400 else "white"
    style = f"background-color: {palette.css(colour)}; color: {ink}"
    return f'<span style="{style}">&nbsp;{escape(text).replace(" ", "&nbsp;")}&nbsp;</span>'


def row(*widgets: QtWidgets.QWidget | str) -> QtWidgets.QHBoxLayout:
    """Spare width goes to the menus, fields and sliders."""
    layout = QtWidgets.QHBoxLayout()
    layout.setSpacing(4)
    for widget in widgets:
        stretches = isinstance(widget, (Menu, QtWidgets.QLineEdit, QtWidgets.QSlider))
        layout.addWidget(QtWidgets.QLabel(widget) if isinstance(widget, str) else widget, stretches)
    return layout


def column(parent: QtWidgets.QWidget, margin: int = 5) -> QtWidgets.QVBoxLayout:
    layout = QtWidgets.QVBoxLayout(parent)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    return layout


def scrolling(content: QtWidgets.QWidget) -> QtWidgets.QScrollArea:
    area = QtWidgets.QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QtWidgets.QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


class Menu(QtWidgets.QComboBox):
    """Titles for the user, and keys for the program. `chosen` hears of the user's choices only."""

    def __init__(self, tip: str, chosen: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self._titles: dict[Any, str] = {}
        self.setToolTip(tip)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.activated.connect(lambda *_: chosen())

    @property
    def key(self) -> Any:
        return list(self._titles)[self.currentIndex()] if self._titles else None

    @key.setter
    def key(self, key: Any) -> None:
        if key in self._titles:
            self.setCurrentIndex(list(self._titles).index(key))

    def offer(self, titles: Mapping[Any, str]) -> None:
        """The choice stays, if it is still on offer."""
        if list(titles.items()) != list(self._titles.items()):
            key, self._titles = self.key, dict(titles)
            self.clear()
            self.addItems(list(titles.values()))
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
            self.key = key

    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        event.ignore()  # Scrolling the page must not change a setting in passing.
