"""A field for each option that the Run tab does not show itself."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable

from ..home import settings_folder
from ..settings import OPTIONS, PUBLIC_MSA_SERVER, option_help
from .parts import Menu, button, row
from .qt import QtWidgets

_DEFAULTS = {
    "seed": "0",
    "region": "whole chain",
    "save_distograms": "no",
    "model": "5",
    "msa_server": PUBLIC_MSA_SERVER,
    "weights": "downloaded",
    "database": "none",
}
_FILE_PROMPTS = {
    "weights": "Choose the weights",
    "database": "Choose a FASTA database, or any file of an HH-suite database",
}
_TITLES = {"msa_server": "MSA server", "model": "AlphaFold2 model"}


class AdvancedOptions(QtWidgets.QWidget):
    def __init__(self, changed: Callable[[], None]) -> None:
        super().__init__()
        self.fields: dict[str, Menu | QtWidgets.QLineEdit] = {}
        self._engine = "cfold"
        form = QtWidgets.QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setSpacing(4)
        form.setFieldGrowthPolicy(form.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        # The MSA server, the database and each engine's weights belong to the lab, not to a run.
        self._remembered: dict[str, str] = {}
        with suppress(OSError, ValueError):
            self._remembered = json.loads(_memory_file().read_bytes())
        for name, option in OPTIONS.items():
            if name in ("engine", "preset"):
                continue
            kind, default = (
                option.metadata["kind"],
                _DEFAULTS.get(name, str(option.default or "automatic")),
            )
            field: Menu | QtWidgets.QLineEdit
            if kind.choices:
                field = Menu("")
                field.offer({"": default, **{one: one for one in kind.choices if one != default}})
            else:
                field = QtWidgets.QLineEdit(
                    self._remembered.get(self._engine if name == "weights" else name, "")
                )
                field.setPlaceholderText(default)
                field.textChanged.connect(lambda *_: changed())
            field.setToolTip(option_help(name))
            self.fields[name] = field
            tip = _FILE_PROMPTS.get(name)
            browse = [button("…", tip, partial(self.browse, name))] if tip else []
            form.addRow(_TITLES.get(name, name.replace("_", " ").capitalize()), row(field, *browse))

    def values(self) -> dict[str, str]:
        """Those that the user has set, and the engine uses."""
        used = (name for name in self.fields if self._applies(name))
        return {name: text for name in used if (text := self.text(name))}

    def set_engine(self, engine: str) -> None:
        if engine != self._engine:  # Cfold's and AlphaFold2's weights would each load as the other.
            self._remembered[self._engine], self._engine = self.text("weights"), engine
            self._set_text("weights", self._remembered.get(engine, ""))
        for name, field in self.fields.items():
            field.setEnabled(self._applies(name))

    def remember(self) -> None:
        self._remembered[self._engine] = self.text("weights")
        self._remembered.update({name: self.text(name) for name in ("msa_server", "database")})
        with suppress(OSError):  # The run matters more.
            _memory_file().write_text(json.dumps(self._remembered), "utf-8")

    def _applies(self, name: str) -> bool:
        if name == "model":
            return self._engine == "alphafold2"
        return self._engine != "modes" or not OPTIONS[name].metadata["network_only"]

    def text(self, name: str) -> str:
        field = self.fields[name]
        return field.key if isinstance(field, Menu) else field.text().strip()

    def browse(self, name: str) -> None:
        path, _ = QtWidgets.QFileDialog.getOpenFileName(self, _FILE_PROMPTS[name])
        if path:
            self._set_text(name, path)

    def _set_text(self, name: str, text: str) -> None:
        field = self.fields[name]
        assert isinstance(field, QtWidgets.QLineEdit)
        field.setText(text)


def _memory_file() -> Path:
    return settings_folder() / "panel.json"
