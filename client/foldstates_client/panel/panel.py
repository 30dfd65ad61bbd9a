"""The tabs, and below them what is at work.

The panel watches the workspace, which knows nothing of it. So it can be closed at any time.
"""

from __future__ import annotations

from typing import Any

from .. import palette
from ..remote import remote_file
from ..setup.program import find_backend, has_pyzmq
from ..task import Task
from ..workspace import Workspace
from .motion_page import MotionPage
from .parts import ALERT, button, column, note, row, tooltip
from .qt import QtCore, QtWidgets
from .run_page import RunPage
from .setup_page import SetupPage
from .states_page import StatesPage

_REFRESH_MS, _REFRESHES_PER_LOOK = 100, 7
_LONGEST_STATUS = 420


class Panel(QtWidgets.QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._seen_revision, self._refreshes = -1, 0
        self._was_ready = False
        self.run_page = RunPage(workspace, self.do)
        self.states_page = StatesPage(workspace, self.do)
        self.motion_page = MotionPage(workspace, self.do, self.states_page.show_point)
        self.setup_page = SetupPage(workspace, self.do)
        self.tabs = QtWidgets.QTabWidget()
        self.tabs.addTab(self.run_page, "Run")
        self.tabs.addTab(self.states_page, "States")
        self.tabs.addTab(self.motion_page, "Motion")
        self.tabs.addTab(self.setup_page, "Setup")
        self.progress = QtWidgets.QProgressBar()
        self.progress.setTextVisible(False)
        self.cancel = button("Cancel", "The states found so far stay", lambda: self.do("cancel"))
        self.status = note()
        layout = column(self, 3)
        layout.addWidget(self.tabs, 1)
        layout.addLayout(row(self.progress, self.cancel))
        layout.addWidget(self.status)
        self.setMinimumWidth(30 * self.fontMetrics().averageCharWidth() + 176)

        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self._tick)
        self._timer.start(_REFRESH_MS)
        self.setup_page.check()
        self.tabs.setCurrentWidget(self.setup_page)
        self.refresh()
        if workspace.runs():
            self.tabs.setCurrentWidget(self.states_page)

    def do(self, command: str, **arguments: Any) -> Task:
        if command in ("sample", "open", "cluster"):
            self.states_page.put_away()
        self._workspace.viewer.log_command(command, arguments)
        return self._workspace.start(command, arguments)

    def choose_chain(self, selection: str) -> None:
        self.run_page.choose_chain(selection)
        if self._was_ready:
            self.tabs.setCurrentWidget(self.run_page)

    def refresh(self) -> None:
        self._seen_revision = self._workspace.revision
        is_ready = bool(remote_file() or find_backend()) and has_pyzmq()
        if is_ready and not self._was_ready:
            self.tabs.setCurrentWidget(self.run_page)
        self._was_ready = is_ready
        self.run_page.refresh(is_ready)
        self.setup_page.refresh()
        if self.states_page.refresh():
            self.tabs.setCurrentWidget(self.states_page)
        self.motion_page.show_run(self.states_page.run)
        self._show_work()

    def _tick(self) -> None:
        if not self.isVisible():
            return
        self._refreshes += 1
        # The viewer's own changes, such as a closed model, are seen by looking now and then.
        is_time_to_look = self._refreshes % _REFRESHES_PER_LOOK == 0
        if self._workspace.revision != self._seen_revision or is_time_to_look:
            self.refresh()

    def _show_work(self) -> None:
        tasks = [task for task in self._workspace.tasks if not task.is_quiet]
        last = self._workspace.last_ended
        self.progress.setVisible(bool(tasks))
        self.cancel.setVisible(bool(tasks))
        lines = [task.status for task in tasks[:1]]
        if tasks:
            share = tasks[0].share_done
            self.progress.setRange(0, 0 if share is None else 1000)
            self.progress.setValue(round(1000 * (share or 0)))
            lines = ["Cancelling…"] if tasks[0].cancelled.is_set() else lines
        if last and (last.error or last.outcome):
            lines.append(last.error or last.outcome)
        text = "\n".join(lines)
        self.status.setText(text if len(text) < _LONGEST_STATUS else f"{text[:_LONGEST_STATUS]}…")
        self.status.setToolTip(tooltip(text))
        self.status.setVisible(bool(text))
        style = f"color: {palette.css(ALERT)}" if last and last.error else ""
        if style != self.status.styleSheet():
            self.status.setStyleSheet(style)
