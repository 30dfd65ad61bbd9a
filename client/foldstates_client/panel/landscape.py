"""The live landscape plot."""

from __future__ import annotations

import math
from typing import Callable

from ..plot import COMPONENTS, FONT_SIZE, Axes, Label, Mark, Plot, lay_out
from ..run import Run
from .parts import tooltip
from .qt import Qt, QtCore, QtGui, QtWidgets

_REACH = 9


class LandscapePlot(QtWidgets.QWidget):
    def __init__(self, picked: Callable[[str, bool], None]) -> None:
        """`picked` gets a model's key, and whether it is to join those on show."""
        super().__init__()
        self._picked = picked
        self._run: Run | None = None
        self._axes = COMPONENTS
        self.plot = Plot(0, 0, [], [], [])
        self.setMinimumHeight(130)
        self.setMouseTracking(True)

    def show_run(self, run: Run | None, axes: Axes) -> None:
        self._run, self._axes = run, axes
        self._lay_out()
        self.update()

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        self._lay_out()

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        mark = self._mark_at(_place(event))
        self.setToolTip(tooltip(mark.description) if mark else "")
        self.setCursor(Qt.CursorShape.PointingHandCursor if mark else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (mark := self._mark_at(_place(event))):
            self._picked(mark.key, event.modifiers() != Qt.KeyboardModifier.NoModifier)

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        ink = self.palette().text().color()
        shown = self._run.record["shown"] if self._run else []
        with_ring = () if "states" in shown or len(shown) > 4 else shown
        painter = QtGui.QPainter(self)
        painter.fillRect(self.rect(), self.palette().base())
        painter.setPen(ink)
        for line in self.plot.lines:
            painter.drawLine(QtCore.QLineF(*line))
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        for mark in self.plot.marks:
            centre = QtCore.QPointF(mark.x, mark.y)
            painter.setPen(QtGui.QPen(ink if mark.outlined else QtGui.QColor(0, 0, 0, 0), 1))
            painter.setBrush(ink if mark.colour is None else QtGui.QColor(mark.colour))
            if mark.corners:
                painter.drawPolygon(QtGui.QPolygonF([QtCore.QPointF(*at) for at in mark.corners]))
            else:
                painter.drawEllipse(centre, mark.radius, mark.radius)
            if mark.key in with_ring:
                painter.setPen(QtGui.QPen(self.palette().highlight().color(), 1.5))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawEllipse(centre, mark.radius + 3, mark.radius + 3)
        font = self.font()
        font.setPixelSize(FONT_SIZE)
        painter.setFont(font)
        painter.setPen(ink)
        for label in self.plot.labels:
            _write(painter, label, self.palette().base().color())
        painter.end()

    def _lay_out(self) -> None:
        size = (self.width(), self.height())
        self.plot = lay_out(self._run, self._axes, *size) if self._run else Plot(*size, [], [], [])

    def _mark_at(self, point: QtCore.QPoint) -> Mark | None:
        def distance(mark: Mark) -> float:
            return math.hypot(mark.x - point.x(), mark.y - point.y())

        marks = [mark for mark in self.plot.marks if mark.key]  # The rest are a legend.
        on_top = next((mark for mark in reversed(marks) if distance(mark) <= mark.radius), None)
        near = [mark for mark in marks if distance(mark) <= _REACH]
        return on_top or min(near, key=distance, default=None)


def _write(painter: QtGui.QPainter, label: Label, background: QtGui.QColor) -> None:
    width = painter.fontMetrics().horizontalAdvance(label.text)
    start = -width * {"start": 0, "middle": 0.5, "end": 1}[label.anchor]
    painter.translate(label.x, label.y)
    painter.rotate(0 if label.upright else -90)
    if label.backed:
        background.setAlpha(190)
        painter.fillRect(QtCore.QRectF(start - 1, -6, width + 2, 13), background)
    painter.drawText(QtCore.QPointF(start, 4), label.text)
    painter.resetTransform()


def _place(event: QtGui.QMouseEvent) -> QtCore.QPoint:
    return event.position().toPoint() if hasattr(event, "position") else event.pos()  # Qt 6, or 5
