"""PyMOL, as the shared controller and panel see it."""

from __future__ import annotations

import re
import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, Callable

import numpy as np
from pymol import CmdException, colorprinting
from pymol.gui import get_qtwindow

from .chains import read_object
from .client.chains import chain_name
from .client.model import Model
from .client.run import MORPH
from .client.text import provenance_text, states_table
from .client.viewer import LIGAND_REACH, Group, LoadedChain
from .commands import command_line
from .group import PymolGroup
from .storage import stored

_SECONDS_BETWEEN_STEPS = 0.015


class PymolViewer:
    every_protein = "polymer.protein"

    def __init__(self, cmd: Any) -> None:
        self._cmd = cmd
        self._records: dict[str, dict[str, Any]] = {}
        self._chains: tuple[object, list[LoadedChain]] = None, []

    @property
    def current_selection(self) -> str:
        return next(iter(self._cmd.get_names("public_selections", 1)), "none")

    def log(self, text: str) -> None:
        print(f" FoldStates:\n{text}" if "\n" in text else f" FoldStates: {text}")

    def log_error(self, text: str) -> None:
        colorprinting.error(f" FoldStates-Error: {text}")

    def log_states(self, group: Group) -> None:
        self.log(provenance_text(group.record))
        print(states_table(group.record["summary"], narrow=True))

    def log_command(self, command: str, arguments: Mapping[str, Any]) -> None:
        line = command_line(command, arguments)
        print(f"PyMOL>{line}")
        self._cmd.log(f"{line}\n")

    def keep_calling(self, step: Callable[[], bool]) -> None:
        def call_from_thread() -> None:
            while True:
                # A script holds this lock throughout. Waiting for it within a step would shut out
                # the script's own `foldstates_wait`.
                with self._cmd.lockcm:
                    if not step():
                        return
                time.sleep(_SECONDS_BETWEEN_STEPS)

        def start_timer() -> None:
            from pymol.Qt import QtCore

            # A single shot at a time leaves PyMOL a pause to draw in, however long a step took.
            def call() -> None:
                if step():
                    start_timer()
                else:
                    self._redraw()

            QtCore.QTimer.singleShot(int(1000 * _SECONDS_BETWEEN_STEPS), call)

        if get_qtwindow() is None:
            threading.Thread(target=call_from_thread, daemon=True).start()
        else:
            self._cmd._call_in_gui_thread(start_timer)

    def loaded(self) -> object:
        # The panel asks this again and again, so it must make no selection; see `_redraw`.
        return [
            (name, np.shape(self._cmd.get_coordset(name, 1, 0))) for name in self._own_objects()
        ]

    def chains(self) -> list[LoadedChain]:
        if self._chains[0] != (loaded := self.loaded()):
            self._chains = loaded, self._find_chains()
            self._redraw()
        return self._chains[1]

    def _find_chains(self) -> list[LoadedChain]:
        letters: dict[tuple[str, str, str], list[str]] = {}
        self._cmd.iterate(
            f"({self._own_atoms()}) and polymer.protein and guide",
            "letters.setdefault((model, chain, segi), []).append(oneletter)",
            space={"letters": letters},
        )
        segments = Counter(key[:2] for key in letters)
        chains = []
        for (name, chain_id, segment), sequence in letters.items():
            selection = f"{name} and chain {_quoted(chain_id)}"
            selection += f" and segi {_quoted(segment)}" * (segments[name, chain_id] > 1)
            chains.append(LoadedChain(chain_name(name, chain_id), selection, "".join(sequence)))
        return chains

    def ligands(self, selection: str) -> list[str]:
        protein = f"(({selection}) and polymer)"
        names: list[str] = []
        small = f"((byobject {protein}) and not (polymer or solvent))"
        near = f"{small} within {LIGAND_REACH} of {protein}"
        self._cmd.iterate(near, "add(resn)", space={"add": names.append})
        self._redraw()
        return list(dict.fromkeys(names))

    def read(self, selection: str, *, trace: bool = False) -> list[list[Model]]:
        try:
            names = self._cmd.get_object_list(f"(({selection}) and polymer.protein)") or []
        except CmdException:
            return []
        morphs = {f"{group.name}.{MORPH}" for group in self.groups() if trace}
        found = [
            read_object(self._cmd, name, selection, trace=trace, all_frames=name in morphs)
            for name in names
        ]
        self._redraw()
        return [chains for chains in found if chains]

    def move(self, selection: str, transforms: np.ndarray) -> None:
        for name in self._objects_in(selection):
            for state, transform in enumerate(transforms, int(len(transforms) > 1)):  # 0 is all.
                matrix = [*transform.ravel().tolist(), 0.0, 0.0, 0.0, 1.0]  # An int crashes 2.5.
                self._cmd.transform_object(name, matrix, state, homogenous=1)

    def display(self, selection: str, shown: bool) -> None:
        for name in self._objects_in(selection):
            if shown:
                self._cmd.enable(name, parents=1)
            else:
                self._cmd.disable(name)

    def is_displayed(self, selection: str) -> bool:
        return bool(set(self._objects_in(selection)) & set(self._cmd.get_names(enabled_only=1)))

    def groups(self) -> list[Group]:
        # Loading part of a session replaces all that is stored, though the objects stay.
        records, names = stored(self._cmd, "runs"), self._cmd.get_names()
        records.update({k: v for k, v in self._records.items() if k in names and k not in records})
        groups = [PymolGroup(self._cmd, name, record) for name, record in list(records.items())]
        self._records = {group.name: group.record for group in groups if group.exists}
        for name in records.keys() - self._records.keys():
            del records[name]
        return [group for group in groups if group.name in self._records]

    def new_group(self, name: str, record: dict[str, Any]) -> Group:
        cmd, taken = self._cmd, {group.name for group in self.groups()}
        stem = cmd.get_legal_name(name.replace(".", "_"))
        names = (f"{stem}{number:02}" if number else stem for number in range(10**6))
        name = next(n for n in names if n not in taken and n not in cmd.get_names("all"))
        cmd.group(name)
        cmd.group(name, action="open")
        stored(cmd, "runs")[name] = self._records[name] = record
        return PymolGroup(cmd, name, record)

    def _redraw(self) -> None:
        """Once a selection has been made, PyMOL's object list ignores clicks until it is drawn."""
        self._cmd.refresh_wizard()

    def _objects_in(self, selection: str) -> list[str]:
        name = selection.split()[0].lstrip("%")
        return [name] if name in self._cmd.get_names() else []

    def _own_objects(self) -> list[str]:
        prefixes = tuple(f"{group.name}." for group in self.groups())
        names = self._cmd.get_names_of_type("object:molecule")
        return [name for name in names if not name.startswith((*prefixes, "_"))]

    def _own_atoms(self) -> str:
        return " or ".join(f"%{name}" for name in self._own_objects()) or "none"


def _quoted(identifier: str) -> str:
    """It goes into logged commands too, where a name must not be able to end the selection."""
    return re.sub(r"[^A-Za-z0-9_]", "*", identifier) or '""'
