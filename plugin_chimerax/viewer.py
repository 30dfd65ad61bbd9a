"""ChimeraX, as the shared controller and panel see it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import numpy as np
from chimerax import atomic
from chimerax.core.commands import AtomSpecArg, log_equivalent_command
from chimerax.core.triggerset import DEREGISTER
from chimerax.geometry import Place, find_close_points

from .chains import name_of, protein_chains, read_chain, spec_of
from .client.model import Model
from .client.run import MORPH
from .client.viewer import LIGAND_REACH, Group, LoadedChain
from .commands import command_line
from .group import ChimeraXGroup, RunModel
from .log_table import states_html


class ChimeraXViewer:
    every_protein, current_selection = "protein", "sel"

    def __init__(self, session: Any) -> None:
        self._session = session

    def log(self, text: str) -> None:
        self._session.logger.info(text)

    def log_error(self, text: str) -> None:
        # An error would open a dialog, over whatever the user is doing by then.
        self._session.logger.warning(f"<b>FoldStates:</b> {escape(text)}", is_html=True)

    def log_states(self, group: Group) -> None:
        self._session.logger.info(states_html(group), is_html=True)

    def log_command(self, command: str, arguments: Mapping[str, Any]) -> None:
        log_equivalent_command(self._session, command_line(command, arguments))

    def keep_calling(self, step: Callable[[], bool]) -> None:
        self._session.triggers.add_handler("new frame", lambda *_: None if step() else DEREGISTER)

    def loaded(self) -> object:
        return [(one.id, one.name, one.num_atoms) for one in self._own_structures()]

    def chains(self) -> list[LoadedChain]:
        return [
            LoadedChain(name_of(chain), spec_of(chain), chain.characters)
            for structure in self._own_structures()
            for chain in protein_chains(structure)
        ]

    def ligands(self, selection: str) -> list[str]:
        atoms, names = self._atoms(selection), []
        for structure in atoms.unique_structures:
            protein = atoms.filter(atoms.structure_categories == "main")
            small = structure.atoms.filter(
                np.isin(structure.atoms.structure_categories, ("ligand", "ions"))
            )
            points = (part.coords.astype(np.float32) for part in (small, protein))
            names += small.residues.names[
                np.sort(find_close_points(*points, LIGAND_REACH)[0])
            ].tolist()
        return list(dict.fromkeys(names))

    def read(self, selection: str, *, trace: bool = False) -> list[list[Model]]:
        chosen, found = self._atoms(selection).unique_residues, []
        for structure in chosen.unique_structures:
            all_frames = trace and getattr(structure, "foldstates_key", None) == MORPH
            found.append(
                [
                    read_chain(chain, chosen, trace=trace, all_frames=all_frames)
                    for chain in protein_chains(structure)
                    if chain.existing_residues.intersects(chosen)
                ]
            )
        return [chains for chains in found if chains]

    def move(self, selection: str, transforms: np.ndarray) -> None:
        for structure in self._structures(selection):
            place = structure.scene_position
            if len(transforms) == 1:
                structure.scene_position = Place(transforms[0]) * place
                continue
            active = structure.active_coordset_id
            for frame, transform in zip(structure.coordset_ids.tolist(), transforms, strict=False):
                local = place.inverse() * Place(transform) * place
                structure.add_coordset(
                    frame, local.transform_points(structure.coordset(frame).xyzs)
                )
            structure.active_coordset_id = active

    def display(self, selection: str, shown: bool) -> None:
        for model in self._structures(selection):
            model.display = shown
            while shown and (model := model.parent) is not None:
                model.display = True

    def is_displayed(self, selection: str) -> bool:
        return any(model.visible for model in self._structures(selection))

    def groups(self) -> list[Group]:
        return [ChimeraXGroup(model) for model in self._session.models.list(type=RunModel)]

    def new_group(self, name: str, record: dict[str, Any]) -> Group:
        model = RunModel(name.replace("_states", " states"), self._session, record)
        self._session.models.add([model])
        return ChimeraXGroup(model)

    def _atoms(self, selection: str) -> Any:
        return AtomSpecArg.parse(selection, self._session)[0].evaluate(self._session).atoms

    def _structures(self, selection: str) -> list[Any]:
        """For the plugin's own specs. Parsing one takes ChimeraX several milliseconds."""
        number = selection.partition("/")[0].removeprefix("#")
        return list(self._session.models.list(model_id=tuple(map(int, number.split(".")))))[:1]

    def _own_structures(self) -> list[Any]:
        structures = atomic.all_atomic_structures(self._session)
        return [one for one in structures if not hasattr(one, "foldstates_key")]
