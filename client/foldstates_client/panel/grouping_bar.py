"""Finding a run's states again: coarser, finer, or on the selected residues."""

from __future__ import annotations

from ..run import Run
from ..settings import CUTOFF_LIMITS, USUAL_CUTOFF
from ..workspace import Workspace
from .parts import Do, button, column, row
from .qt import QtWidgets

_STEP = 1.4


class GroupingBar(QtWidgets.QWidget):
    def __init__(self, workspace: Workspace, do: Do) -> None:
        super().__init__()
        self._workspace, self._do = workspace, do
        self._run: Run | None = None
        self._cutoff, self._region = USUAL_CUTOFF, None
        self.coarser = button("Coarser", "", lambda: self._scale(_STEP))
        self.finer = button("Finer", "", lambda: self._scale(1 / _STEP))
        self.region = button("On selection", "", self._toggle_region)
        layout = row("Regroup", self.coarser, self.finer, self.region)
        layout.addStretch()
        column(self, 0).addLayout(layout)

    def show_run(self, run: Run | None) -> None:
        self._run = run
        self.setEnabled(run is not None and not self._workspace.is_sampling(run))
        settings = run.record["provenance"]["settings"] if run else {}
        self._cutoff = (run and run.record["summary"].get("cutoff")) or USUAL_CUTOFF
        self._region = settings.get("region")
        for widget, effect in ((self.coarser, "Fewer"), (self.finer, "More")):
            widget.setToolTip(
                f"{effect} states, from the same samples. The cutoff is {self._cutoff:g} Å."
            )
        self.region.setText("Whole chain" if self._region else "On selection")
        self.region.setToolTip(
            f"The states are now those of residues {self._region}"
            if self._region
            else "Find the states by the residues that are selected in the viewer"
        )

    def _recluster(self, **arguments: object) -> None:
        if self._run:
            self._do("recluster", **arguments, run=self._run.group.name)

    def _scale(self, factor: float) -> None:
        least, most = CUTOFF_LIMITS
        self._recluster(cutoff=round(min(most, max(least, factor * self._cutoff)), 2))

    def _toggle_region(self) -> None:
        if self._region:
            self._recluster(region="all")
        else:
            self._recluster(selection=self._workspace.viewer.current_selection)
