"""The Setup tab: installing or choosing the backend, and the doctor's report on it."""

from __future__ import annotations

from html import escape

from .. import palette
from ..actions.backend import check_health
from ..remote import remote_file, remote_host
from ..setup.program import find_backend, has_pyzmq
from ..workspace import Workspace
from .parts import ALERT, Do, button, column, note, row
from .qt import QtWidgets

_INTRODUCTION = (
    "FoldStates computes in a backend: a program on this computer that is kept apart from your "
    "viewer. Installing it downloads about 170 MB, or 3 GB with an NVIDIA GPU, into a folder of "
    "its own. It needs no administrator."
)
_SIGNS = {"ok": ("✓", 0x2B8A3E), "note": ("!", 0xE09F00), "problem": ("✗", ALERT)}


class SetupPage(QtWidgets.QWidget):
    def __init__(self, workspace: Workspace, do: Do) -> None:
        super().__init__()
        self._workspace, self._do = workspace, do
        self._html = ""
        introduction = note()
        introduction.setText(_INTRODUCTION)
        self.install = button(
            "Install the backend", "Safe to cancel or repeat", lambda: do("install"), wide=True
        )
        self.choose = button(
            "Use an existing one…", "Choose a foldstates program", self._choose, wide=True
        )
        self.again = button("Check again", "Test the backend", lambda: do("doctor"), wide=True)
        self.remote = button(
            "", "A lab's GPU, through an SSH tunnel", self._toggle_remote, wide=True
        )
        self.report = QtWidgets.QTextBrowser()
        self.report.setMinimumHeight(60)
        layout = column(self)
        layout.addWidget(introduction)
        layout.addWidget(self.install)
        layout.addLayout(row(self.choose, self.again))
        layout.addWidget(self.remote)
        layout.addWidget(self.report, 1)

    def check(self) -> None:
        if self._workspace.health is None:
            self._workspace.start_quietly(check_health)

    def refresh(self) -> None:
        is_installing = any(task.command == "install" for task in self._workspace.tasks)
        for control in (self.install, self.choose, self.again):
            control.setEnabled(not is_installing)
        self.remote.setText(
            f"Disconnect from {remote_host()}" if remote_file() else "Use another machine…"
        )
        if find_backend() is None:
            self.install.setText("Install the backend")
        else:
            self.install.setText("Install it again" if has_pyzmq() else "Install what is missing")
        rows = []
        for check in self._workspace.health["checks"] if self._workspace.health else ():
            sign, colour = _SIGNS[check["status"]]
            advice = f"<br><i>{escape(check['advice'])}</i>" if check["advice"] else ""
            rows.append(
                f'<tr><td style="color: {palette.css(colour)}"><b>{sign}</b></td>'
                f"<td><b>{escape(check['name'])}.</b> {escape(check['text'])}{advice}</td></tr>"
            )
        html = f'<table cellpadding="3">{"".join(rows)}</table>' if rows else "Checking…"
        if html != self._html:
            self._html = html
            self.report.setHtml(html)

    def _choose(self) -> None:
        program, _ = QtWidgets.QFileDialog.getOpenFileName(self, "Choose the foldstates program")
        if program:
            self._do("backend", program=program)

    def _toggle_remote(self) -> None:
        title = "Choose a copy of the other machine's connection file"
        if remote_file():
            self._do("disconnect")
        elif file := QtWidgets.QFileDialog.getOpenFileName(self, title, "", "JSON (*.json)")[0]:
            self._do("connect", file=file)
