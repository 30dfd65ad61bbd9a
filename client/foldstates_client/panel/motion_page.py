"""The Motion tab: what moved between two of a run's models, and distances that show it."""

from __future__ import annotations

from typing import Any, Callable

from .. import palette
from ..plot import DISTANCE
from ..run import Run
from ..text import comparison_text, pair_cells
from ..workspace import Workspace
from .landscape import LandscapePlot
from .parts import Do, Menu, button, column, note, row, scrolling, swatch
from .qt import QtWidgets

_HINT = "Choose two states or crystal structures to see their rigid domains, hinges and axes."


class MotionPage(QtWidgets.QWidget):
    def __init__(self, workspace: Workspace, do: Do, picked: Callable[[str, bool], None]) -> None:
        super().__init__()
        self._workspace, self._do = workspace, do
        self._run: Run | None = None
        self._pairs: list[dict[str, Any]] = []
        self._keys: list[str] = []
        self.start, self.end = Menu("The first shape, which is coloured"), Menu("The second shape")
        self.describe = button("Show", "Colour the rigid domains and draw their axes", self._find)
        self.findings, self.legend = note(), note(rich=True)
        self.pairs = QtWidgets.QTreeWidget()
        self.pairs.setHeaderLabels(["Residues", "From, Å", "To, Å", "Suits"])
        self.pairs.setToolTip(
            "The Cα distances that best tell the two apart. Click one to plot it."
        )
        self.pairs.setRootIsDecorated(False)
        self.pairs.setSizePolicy(*[QtWidgets.QSizePolicy.Policy.Ignored] * 2)
        self.pairs.setMinimumHeight(6 * self.fontMetrics().lineSpacing())
        self.pairs.itemClicked.connect(
            lambda item, _: self._measure(self.pairs.indexOfTopLevelItem(item))
        )
        self.picked = button(
            "Measure two selected residues",
            "Select two residues in the viewer, to plot their distance in every sample",
            lambda: self._on_run("distance", selection=workspace.viewer.current_selection),
            wide=True,
        )
        self.plot = LandscapePlot(picked)

        self._content = QtWidgets.QWidget()
        inner = column(self._content, 0)
        inner.addLayout(row(self.start, "to", self.end, self.describe))
        for widget, stretch in (
            (self.findings, 0),
            (self.legend, 0),
            (self.pairs, 2),
            (self.picked, 0),
            (self.plot, 3),
        ):
            inner.addWidget(widget, stretch)
        column(self).addWidget(scrolling(self._content))

    def show_run(self, run: Run | None) -> None:
        self._run = run = run if run and run.states else None
        self._content.setEnabled(run is not None)
        keys = run.keys_for(["states", "crystals"]) if run else []
        for place, menu in enumerate((self.start, self.end)):
            menu.offer({key: run.title_of(key) for key in keys} if run else {})
            if len(keys) > 1 and keys[:2] != self._keys[:2]:
                menu.key = keys[place]
        self._keys = keys
        self.describe.setEnabled(len(keys) > 1)
        motion = run.record.get("motion") if run else None
        found = motion["comparison"] if motion else {"domains": [], "pairs": []}
        self.findings.setText(comparison_text(found, with_pairs=False) if motion else _HINT)
        keyed = [(str(n), palette.domain_colour(n)) for n, _ in enumerate(found["domains"], 1)]
        keyed += [("hinge", palette.HINGE), ("none", palette.domain_colour(0))]
        self.legend.setText(f"Domain {' '.join(swatch(*entry) for entry in keyed)}" * bool(motion))
        if found["pairs"] != self._pairs:
            self._pairs = found["pairs"]
            self.pairs.clear()
            self.pairs.addTopLevelItems(
                [QtWidgets.QTreeWidgetItem(pair_cells(p)) for p in self._pairs]
            )
            for place in range(self.pairs.columnCount()):
                self.pairs.resizeColumnToContents(place)
        self.plot.show_run(run, DISTANCE)

    def _on_run(self, command: str, **arguments: Any) -> None:
        if self._run:
            self._do(command, **arguments, run=self._run.group.name)

    def _find(self) -> None:
        self._on_run("motion", start=self.start.key, end=self.end.key)

    def _measure(self, place: int) -> None:
        self._on_run("distance", residues=list(self._pairs[place]["residues"]))
