"""A field for each option that the Run tab does not show itself."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Callable

from ..home import settings_folder
from ..settings import OPTIONS, option_help
from .parts import Menu, button, row
from .qt import QtWidgets

# These belong to the lab or the machine, not to one run.
_REMEMBERED = ("msa_server", "weights")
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
        remembered = {}
        with suppress(OSError, ValueError):
            remembered = json.loads(_memory_file().read_bytes())
        for name, option in OPTIONS.items():
            if name in ("engine", "preset"):
                continue
            kind, default = option.metadata["kind"], str(option.default or "automatic")
            field: Menu | QtWidgets.QLineEdit
            if kind.choices:
                field = Menu("")
                field.offer({"": default, **{one: one for one in kind.choices if one != default}})
            else:
                field = QtWidgets.QLineEdit(remembered.get(name, ""))
                field.setPlaceholderText("0" if option.default == 0 else default)
                field.textChanged.connect(lambda *_: changed())
            field.setToolTip(option_help(name))
            self.fields[name] = field
            browse = [button("…", "Choose a file", self._browse)] if name == "weights" else []
            form.addRow(_TITLES.get(name, name.replace("_", " ").capitalize()), row(field, *browse))

    def values(self) -> dict[str, str]:
        """Those that the user has set, and the engine uses."""
        used = (name for name in self.fields if self._applies(name))
        return {name: text for name in used if (text := self._text(name))}

    def set_engine(self, engine: str) -> None:
        self._engine = engine
        for name, field in self.fields.items():
            field.setEnabled(self._applies(name))

    def remember(self) -> None:
        kept = {name: self._text(name) for name in _REMEMBERED}
        _memory_file().write_text(json.dumps(kept), "utf-8")

    def _applies(self, name: str) -> bool:
        if name == "model":
            return self._engine == "alphafold2"
        return self._engine != "modes" or not OPTIONS[name].metadata["network_only"]

    def _text(self, name: str) -> str:
        field = self.fields[name]
        return field.key if isinstance(field, Menu) else field.text().strip()

    def _browse(self) -> None:
        path, _ = QtWidgets.QFileDialog.getOpenFileName(self, "Choose the weights")
        field = self.fields["weights"]
        if path and isinstance(field, QtWidgets.QLineEdit):
            field.setText(path)


def _memory_file() -> Path:
    return settings_folder() / "panel.json"
