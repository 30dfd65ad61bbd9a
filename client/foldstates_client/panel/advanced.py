"""A field for each option that the Run tab does not show itself."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Callable

from ..home import settings_folder
from ..settings import OPTIONS, PUBLIC_MSA_SERVER, option_help
from .parts import Menu, button, row
from .qt import QtWidgets

_DEFAULTS = {"seed": "0", "model": "5", "msa_server": PUBLIC_MSA_SERVER, "weights": "downloaded"}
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
        # The MSA server, and by engine the weights: they belong to the lab, not to one run.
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
            browse = [button("…", "Choose a file", self._browse)] if name == "weights" else []
            form.addRow(_TITLES.get(name, name.replace("_", " ").capitalize()), row(field, *browse))

    def values(self) -> dict[str, str]:
        """Those that the user has set, and the engine uses."""
        used = (name for name in self.fields if self._applies(name))
        return {name: text for name in used if (text := self._text(name))}

    def set_engine(self, engine: str) -> None:
        if engine != self._engine:  # Cfold's and AlphaFold2's weights would each load as the other.
            self._remembered[self._engine], self._engine = self._text("weights"), engine
            self._set_weights(self._remembered.get(engine, ""))
        for name, field in self.fields.items():
            field.setEnabled(self._applies(name))

    def remember(self) -> None:
        self._remembered[self._engine] = self._text("weights")
        self._remembered["msa_server"] = self._text("msa_server")
        with suppress(OSError):  # The run matters more.
            _memory_file().write_text(json.dumps(self._remembered), "utf-8")

    def _applies(self, name: str) -> bool:
        if name == "model":
            return self._engine == "alphafold2"
        return self._engine != "modes" or not OPTIONS[name].metadata["network_only"]

    def _text(self, name: str) -> str:
        field = self.fields[name]
        return field.key if isinstance(field, Menu) else field.text().strip()

    def _browse(self) -> None:
        path, _ = QtWidgets.QFileDialog.getOpenFileName(self, "Choose the weights")
        if path:
            self._set_weights(path)

    def _set_weights(self, path: str) -> None:
        field = self.fields["weights"]
        assert isinstance(field, QtWidgets.QLineEdit)
        field.setText(path)


def _memory_file() -> Path:
    return settings_folder() / "panel.json"
