"""The States tab: one run's table, landscape and morph."""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from .. import palette
from ..actions.sampling import list_runs
from ..plot import COMPONENTS, axes_choices
from ..remote import remote_file
from ..run import ALL_STATES, Run
from ..task import Task
from ..text import provenance_text, state_remarks
from ..viewer import LoadedChain
from ..workspace import Workspace
from .grouping_bar import GroupingBar
from .landscape import LandscapePlot
from .morph_bar import MorphBar
from .parts import ALERT, Do, Menu, button, column, note, row, scrolling, swatch, tooltip
from .qt import QtCore, QtGui, QtWidgets
from .references import inspect
from .states_table import StatesTable

_COLOURINGS = {"state": "State", "plddt": "pLDDT", "displacement": "Displacement"}


class StatesPage(QtWidgets.QWidget):
    def __init__(self, workspace: Workspace, do: Do) -> None:
        super().__init__()
        self._workspace, self._do = workspace, do
        self.run: Run | None = None
        self._known: set[tuple[str, str]] = set()
        self._asked_about: object = None
        self._references: dict[LoadedChain, str] = {}
        self._has_chosen_axes = False
        self._listing: Task | None = None
        self.remote_runs = QtWidgets.QMenu(self)

        self.runs = Menu("Which run", self._choose_run)
        self.open = button(
            "Open…", "Show an earlier run, or a folder of models made elsewhere", self._open
        )
        self.report = button(
            "Report", "Figures, tables and methods, in your browser", lambda: self._on_run("report")
        )
        self.grouping = GroupingBar(workspace, do)
        self.export = button("Export…", "Save the models, tables and plot", self._export)
        self.files = button("Files", "", self._show_folder)
        self.table = StatesTable(self._show_rows)
        self.remarks, self.legend = note(), note(rich=True)
        self.all = button("All", "Show every state", lambda: self._show([ALL_STATES]))
        self.members = button("Members", "Show the selected states' samples", self._show_members)
        self.crystals = QtWidgets.QCheckBox("Crystals")
        self.crystals.setToolTip("Show the structures that the run is compared with")
        self.crystals.clicked.connect(lambda shown: self._on_run("crystals", shown=shown))
        self.compare = Menu("Score the run against another loaded chain", self._compare)
        self.axes = Menu("The plot's axes", self._choose_axes)
        self.plot = LandscapePlot(self.show_point)
        self.colouring = Menu(
            "What the colours show", lambda: self._on_run("color", by=self.colouring.key)
        )
        self.core = button(
            "Core", "Superpose on the part that moves least", lambda: self._on_run("superpose")
        )
        self.selection = button(
            "Selection", "Superpose on the selected residues", self._fit_selection
        )
        self.morph = MorphBar(do)

        self._results = QtWidgets.QWidget()
        inner = column(self._results, 0)
        inner.addWidget(self.table, 2)
        inner.addWidget(self.remarks)
        inner.addLayout(row(self.all, self.members, self.crystals, self.compare))
        inner.addWidget(self.grouping)
        inner.addWidget(self.plot, 3)
        inner.addLayout(row("Plot", self.axes, self.report))
        inner.addLayout(row("Colour", self.colouring, " Fit on", self.core, self.selection))
        inner.addWidget(self.legend)
        inner.addWidget(self.morph)
        layout = column(self)
        layout.addLayout(row(self.runs, self.open, self.export, self.files))
        layout.addWidget(scrolling(self._results))

    def refresh(self) -> bool:
        """True if a run has appeared since last time. It is then the one that is shown."""
        runs = {(run.group.name, run.record["folder"]): run for run in self._workspace.runs()}
        new, self._known = [key for key in runs if key not in self._known], set(runs)
        self.runs.offer({key: run.group.title for key, run in runs.items()} or {None: "No run yet"})
        if new:
            self.runs.key, self._has_chosen_axes = new[-1], False
        run = self.run = runs.get(self.runs.key)
        has_states = bool(run and run.states)
        for widget in (self._results, self.export):
            widget.setEnabled(has_states)
        self.files.setEnabled(run is not None)
        self.table.show_run(run)
        self.members.setEnabled(bool(self.table.picked_states))
        crystals = (
            [at for key, at in run.selections().items() if key in run.crystals] if run else []
        )
        self.crystals.setChecked(any(map(self._workspace.viewer.is_displayed, crystals)))
        self.axes.offer(axes_choices(run) if run else {})
        if not self._has_chosen_axes:
            self.axes.setCurrentIndex(0)
        self.plot.show_run(run, self.axes.key or COMPONENTS)
        self.morph.show_run(run)
        self.grouping.show_run(run if has_states else None)
        self._describe(run if has_states else None)
        self._offer_references(run if has_states else None)
        if self._listing and self._listing.finished:
            listing, self._listing = self._listing, None
            self._offer_remote_runs(listing)
        return bool(new)

    def _describe(self, run: Run | None) -> None:
        has_plddt = run is not None and any(state["mean_plddt"] for state in run.states)
        self.colouring.offer({k: v for k, v in _COLOURINGS.items() if has_plddt or k != "plddt"})
        self.colouring.key = colouring = run.record["colouring"] if run else "state"
        if colouring == "plddt":
            titles = ("over 90", "70–90", "50–70", "under 50")
            bands = zip(titles, (colour for _, colour in palette.PLDDT_BANDS))
            self.legend.setText(f"pLDDT {''.join(swatch(*band) for band in bands)}")
        elif run and colouring == "displacement":
            scale = run.record["displacement_scale"]
            bands = zip(("0", f"{scale / 2:g}", f"{scale} Å or more"), palette.DISPLACEMENT_RAMP)
            self.legend.setText(f"Cα moves by {''.join(swatch(*band) for band in bands)}")
        self.legend.setVisible(colouring != "state")
        remarks = state_remarks(run.record["summary"], "They are grey in the plot.") if run else []
        self.remarks.setText("\n".join(remarks))
        self.remarks.setVisible(bool(remarks))
        style = f"color: {palette.css(ALERT)}" if run and not run.states[0]["reliable"] else ""
        if style != self.remarks.styleSheet():
            self.remarks.setStyleSheet(style)
        for widget in (self.runs, self.files):
            widget.setToolTip(tooltip(provenance_text(run.record)) if run else "")

    def _offer_references(self, run: Run | None) -> None:
        viewer, is_free = self._workspace.viewer, run and not self._workspace.is_sampling(run)
        subject = run and is_free and (self.runs.key, viewer.loaded(), len(run.crystals))
        if subject != self._asked_about:
            self._asked_about = subject
            found = self._references = {}  # An answer to an earlier question goes astray.
            if run and subject:
                others = [c for c in viewer.chains() if c.name not in run.record["crystals"]]
                asked = {"sequence": run.record["provenance"]["sequence"]}
                if others:
                    self._workspace.start_quietly(
                        lambda task: inspect(task, asked, others, lambda _, new: found.update(new))
                    )
        titles = {chain.selection: title for chain, title in self._references.items()}
        self.compare.offer({None: "Compare…", **titles})
        self.compare.setEnabled(bool(titles))

    def _on_run(self, command: str, **arguments: Any) -> None:
        if self.run:
            self._do(command, **arguments, run=self.run.group.name)

    def _show(self, models: list[str]) -> None:
        self._on_run("show", models=models)

    def _show_rows(self) -> None:
        self._show([f"state_{state}" for state in self.table.picked_states] or [ALL_STATES])

    def _show_members(self) -> None:
        states = self.table.picked_states
        self._show([f"{kind}_{state}" for state in states for kind in ("state", "members")])

    def show_point(self, key: str, joins: bool) -> None:
        if self.run:
            on_show = [k for k in self.run.group.contents() if joins and self.run.is_wanted(k)]
            self._show([*on_show, key])

    def put_away(self) -> None:
        """Hide the run's models, to make room for another's."""
        if self.run and self.run.record["shown"] and self.run.states:
            self._show(["none"])

    def _choose_run(self) -> None:
        if self.run and self.run.group.name != self.runs.key[0]:
            self.put_away()
            self.refresh()
            self._show([ALL_STATES])

    def _choose_axes(self) -> None:
        self._has_chosen_axes = True
        self.refresh()

    def _compare(self) -> None:
        if self.compare.key:
            self._on_run("compare", selection=self.compare.key, superpose=True)
        self.compare.key = None

    def _fit_selection(self) -> None:
        self._on_run("superpose", selection=self._workspace.viewer.current_selection)

    def _open(self) -> None:
        if remote_file():  # Its folders cannot be browsed from here.
            self._listing = self._workspace.start_quietly(list_runs)
            return
        start = (self._workspace.health or {}).get("runs") or ""
        title = "Choose a run's folder, or a folder of models"
        if folder := QtWidgets.QFileDialog.getExistingDirectory(self, title, start):
            if Path(folder, "run.json").exists():
                self._do("open", folder=folder)
            else:
                self._do("cluster", path=folder)

    def _offer_remote_runs(self, listing: Task) -> None:
        self.remote_runs.clear()
        for entry in listing.result or ():
            title = PurePosixPath(entry["path"]).name
            action = self.remote_runs.addAction(title + " (still going)" * bool(entry["job"]))
            action.triggered.connect(lambda *_, name=title: self._do("open", folder=name))
        if listing.error:
            self._workspace.viewer.log_error(listing.error)
        if not listing.result:
            self.remote_runs.addAction("No answer" if listing.error else "No run yet").setEnabled(
                False
            )
        self.remote_runs.popup(self.open.mapToGlobal(self.open.rect().bottomLeft()))

    def _export(self) -> None:
        title = "Choose where to put a new folder for the export"
        if (parent := QtWidgets.QFileDialog.getExistingDirectory(self, title)) and self.run:
            stem = re.sub(r"\W", "_", self.run.record["provenance"]["name"])
            paths = (Path(parent, f"{stem}_export_{number}") for number in count(1))
            folder = next(path for path in paths if not path.exists())
            self._on_run("export", folder=str(folder), axes=list(self.axes.key))

    def _show_folder(self) -> None:
        if self.run and Path(self.run.record["folder"]).is_dir():
            QtGui.QDesktopServices.openUrl(QtCore.QUrl.fromLocalFile(self.run.record["folder"]))
        else:
            self._on_run("table")  # It says where the folder was.
