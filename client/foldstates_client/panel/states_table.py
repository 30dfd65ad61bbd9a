"""The live table of a run's states."""

from __future__ import annotations

from typing import Callable

from .. import palette
from ..run import Run
from ..text import ABSENT, state_columns
from .parts import tooltip
from .qt import Qt, QtGui, QtWidgets

_LONGEST_NAME = 10
_MEANINGS = {
    "Samples": "How many samples fall in the state. A count, not a population.",
    "pLDDT": "The mean confidence of the state's representative.",
}


class _Number(QtWidgets.QTableWidgetItem):
    def __lt__(self, other: QtWidgets.QTableWidgetItem) -> bool:
        return float(self.text().replace(ABSENT, "inf")) < float(
            other.text().replace(ABSENT, "inf")
        )


class StatesTable(QtWidgets.QTableWidget):
    def __init__(self, picked: Callable[[], None]) -> None:
        super().__init__()
        self._columns: dict[str, list[str]] = {}
        self._is_filling = False
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setSizePolicy(*[QtWidgets.QSizePolicy.Policy.Ignored] * 2)
        line = self.fontMetrics().lineSpacing()
        self.setMinimumHeight(5 * line + 22)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(line)
        self.verticalHeader().setDefaultSectionSize(line + 3)
        small = self.font()
        small.setPointSizeF(0.9 * small.pointSizeF())
        self.horizontalHeader().setFont(small)
        self.horizontalHeader().setMinimumSectionSize(30)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.itemSelectionChanged.connect(lambda: None if self._is_filling else picked())

    @property
    def picked_states(self) -> list[int]:
        return sorted(self._state_in(index.row()) for index in self.selectionModel().selectedRows())

    def show_run(self, run: Run | None) -> None:
        """Rows are selected where their state, or its members, are on show by name."""
        columns = state_columns(run.record["summary"]) if run and run.states else {}
        self._is_filling = True
        if columns != self._columns:
            self._columns = columns
            self._fill()
        shown = run.record["shown"] if run and "states" not in run.record["shown"] else []
        rows = [r for r in range(self.rowCount()) if f"state_{self._state_in(r)}" in shown]
        if sorted(map(self._state_in, rows)) != self.picked_states:
            self.clearSelection()
            for row in rows:
                whole = QtWidgets.QTableWidgetSelectionRange(row, 0, row, self.columnCount() - 1)
                self.setRangeSelected(whole, True)
        self._is_filling = False

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

    def _state_in(self, row: int) -> int:
        cell = self.item(row, 0)
        assert cell is not None
        return int(cell.text())

    def _fill(self) -> None:
        self.setSortingEnabled(False)
        self.setColumnCount(len(self._columns))
        self.setRowCount(len(self._columns.get("State", ())))
        for place, (heading, values) in enumerate(self._columns.items()):
            measure, _, name = heading.partition(" to ")
            name = name if len(name) <= _LONGEST_NAME else f"{name[:5]}…{name[-4:]}"
            short = (
                f"{name}\n{measure.removesuffix('-score')}" if name else heading.replace(" ", "\n")
            )
            header = QtWidgets.QTableWidgetItem(short)
            header.setToolTip(
                tooltip(
                    _MEANINGS.get(heading, heading + ", in Å" * (measure in ("RMSD", "Region")))
                )
            )
            self.setHorizontalHeaderItem(place, header)
            for row, value in enumerate(values):
                cell = _Number(value.removesuffix(" Å"))
                cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                if place == 0:
                    colour = QtGui.QColor(palette.state_colour(int(value)))
                    cell.setData(Qt.ItemDataRole.DecorationRole, colour)
                self.setItem(row, place, cell)
        self.setSortingEnabled(True)
        self.horizontalHeader().setSortIndicatorShown(False)  # It would cost each column its width.
        self._share_width()

    def _share_width(self) -> None:
        def needed(place: int) -> int:
            header = self.horizontalHeaderItem(place)
            lines = header.text().split("\n") if header else [""]
            widest = max(map(self.horizontalHeader().fontMetrics().horizontalAdvance, lines))
            return max(widest, self.fontMetrics().horizontalAdvance("00.00")) + 9

        widths = [needed(place) for place in range(self.columnCount())]
        spare = max(0, self.viewport().width() - sum(widths))
        for place, width in enumerate(widths):
            self.setColumnWidth(place, width + spare // len(widths))
