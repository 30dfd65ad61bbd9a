"""A run's models under one model: in #3, state 2 is #3.1.2, the morph #3.2, sample 7 #3.3.7."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from chimerax.atomic import AtomicStructure
from chimerax.core.commands import run
from chimerax.core.errors import UserError
from chimerax.core.models import Model as ChimeraXModel
from chimerax.dssp import compute_ss
from chimerax.pdb import save_pdb

from .building import build_structure, labels_of, move_atoms
from .client.errors import FoldStatesError
from .client.model import Model
from .client.palette import channels
from .client.run import DOMAINS, MORPH
from .client.viewer import Steps

_KINDS = ("state", MORPH, "sample", "crystal", DOMAINS)


class RunModel(ChimeraXModel):
    """Sessions hold this class by its name."""

    def __init__(self, name: str, session: Any, record: dict[str, Any]) -> None:
        super().__init__(name, session)
        self.record = record

    def take_snapshot(self, session: Any, flags: int) -> dict[str, Any]:
        data: dict[str, Any] = super().take_snapshot(session, flags)
        return {**data, "foldstates": json.dumps(self.record)} if flags != self.SCENE else data

    @classmethod
    def restore_snapshot(cls, session: Any, data: dict[str, Any]) -> RunModel:
        model = cls(data["name"], session, json.loads(data["foldstates"]))
        model.set_state_from_snapshot(session, data)
        return model


class ChimeraXGroup:
    def __init__(self, model: RunModel) -> None:
        self._model, self._session, self.record = model, model.session, model.record

    @property
    def name(self) -> str:
        return f"#{self._model.id_string}"

    @property
    def title(self) -> str:
        return f"{self._model.name} {self.name}"

    @property
    def exists(self) -> bool:
        return not self._model.deleted

    def contents(self) -> list[str]:
        return list(self._structures())

    def selection(self, key: str) -> str:
        return f"#{self._structures()[key].id_string}"

    def put(self, key: str, model: Model, titles: Mapping[int, str]) -> Steps:
        if key != MORPH and key in self.contents():
            structure = self._structures()[key]
            move_atoms(structure, model)
            yield
            if not structure.deleted:
                compute_ss(structure)
            return
        name = model.name if key.startswith("crystal") else key.replace("_", " ")
        structure = yield from build_structure(self._session, name, model)
        AtomicStructure.register_attr(self._session, "foldstates_key", "FoldStates", attr_type=str)
        structure.foldstates_key, structure.display = key, False
        if key in self.contents():
            self.remove(key)
        kind, _, number = key.partition("_")
        parent = self._folder(kind) if number else self._model
        self._add(structure, parent, int(number or _KINDS.index(key) + 1))
        structure.position = parent.scene_position.inverse()

    def remove(self, key: str) -> None:
        self._session.models.close([self._structures()[key]])

    def paint(self, key: str, colours: Mapping[str, int], otherwise: int) -> None:
        structure = self._structures()[key]
        residues, atoms = structure.residues, structure.atoms
        rgba = [(*channels(colours.get(label, otherwise)), 255) for label in labels_of(residues)]
        residues.ribbon_colors = by_residue = np.array(rgba, np.uint8)
        carbons = atoms.filter(atoms.element_numbers == 6)
        carbons.colors = by_residue[residues.indices(carbons.residues)]

    def add_axis(
        self, key: str, number: int, tail: Sequence[float], head: Sequence[float], colour: int
    ) -> None:
        structure = self._structures()[key]
        residue = structure.new_residue("AXS", "z", number)
        for name, point, radius in (("TAIL", tail, 0.5), ("HEAD", head, 1.2)):
            atom = structure.new_atom(name, "He")
            residue.add_atom(atom)
            atom.coord, atom.radius, atom.color = np.array(point), radius, (*channels(colour), 255)
            atom.draw_mode, atom.serial_number = atom.SPHERE_STYLE, structure.num_atoms
        residue.atoms[0].draw_mode = atom.STICK_STYLE  # A bond between two spheres is not drawn.
        structure.new_bond(*residue.atoms).radius = 0.5

    def frame(self) -> tuple[int, int]:
        morph = self._structures()[MORPH]
        return morph.active_coordset_id, morph.num_coordsets

    def set_frame(self, frame: int) -> None:
        morph = self._structures()[MORPH]
        morph.active_coordset_id = min(frame, morph.num_coordsets)

    def offer_player(self) -> None:
        self._session.logger.info(f"{self.selection(MORPH)} is an interpolation, not a pathway.")
        if self._session.ui.is_gui:
            run(self._session, f"coordset slider {self.selection(MORPH)}", log=False)

    def save(self, key: str, path: Path) -> None:
        # Its mmCIF writer repeats one frame, and in 1.7 leads to a crash once the model is closed.
        try:
            save_pdb(self._session, str(path), models=[self._structures()[key]], all_coordsets=True)
        except UserError as error:
            raise FoldStatesError(f"{error} The run's folder has the models as mmCIF.") from None

    def bring_into_view(self) -> None:
        if self._session.ui.is_gui:
            run(self._session, f"view {self.name} clip false", log=False)

    def close(self) -> None:
        self._session.models.close([self._model])

    def _structures(self) -> dict[str, Any]:
        models = self._model.all_models() if self.exists else ()
        return {model.foldstates_key: model for model in models if hasattr(model, "foldstates_key")}

    def _folder(self, kind: str) -> Any:
        folder = next((m for m in self._model.child_models() if m.name == f"{kind}s"), None)
        if folder is None:
            folder = ChimeraXModel(f"{kind}s", self._session)
            self._add(folder, self._model, _KINDS.index(kind) + 1)
        return folder

    def _add(self, model: Any, parent: Any, number: int) -> None:
        if not self._session.models.have_id((*parent.id, number)):
            model.id = (*parent.id, number)
        self._session.models.add([model], parent=parent)
