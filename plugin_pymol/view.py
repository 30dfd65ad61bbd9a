"""A run's models as PyMOL objects in one group."""

from __future__ import annotations

from typing import Any

import chempy
from chempy.models import Indexed

from .client.model import Model
from .client.viewer import state_colour


class GroupView:
    def __init__(self, cmd: Any, name: str) -> None:
        self._cmd = cmd
        self.group = cmd.get_unused_name(cmd.get_legal_name(name), 0)
        cmd.group(self.group)  # At once, so that a second run takes another name.
        cmd.group(self.group, action="open")

    def log(self, text: str) -> None:
        print(f" FoldStates: {text}")

    def show_state(self, state: int, model: Model) -> None:
        cmd, name = self._cmd, f"{self.group}.state_{state}"
        if name not in cmd.get_names():
            self._add(name, model, f"0x{state_colour(state):06x}")
            return
        # Updating by atom name keeps whatever colours and edits the user has made meanwhile.
        incoming = f"_{name}"
        cmd.load_model(_chempy_model(model), incoming, zoom=0, quiet=1)
        cmd.update(f"%{name}", f"%{incoming}", 1, 1)
        cmd.delete(incoming)
        if model.plddt is not None:
            labels = (f"{number}{insertion}" for _, number, insertion in model.residues)
            plddt = dict(zip(labels, model.plddt.tolist()))
            cmd.alter(f"%{name}", "b = plddt.get(resi, b)", space={"plddt": plddt})
        cmd.dss(f"%{name}")

    def remove_state(self, state: int) -> None:
        self._cmd.delete(f"{self.group}.state_{state}")

    def show_morph(self, model: Model, stops: dict[int, str]) -> None:
        name = f"{self.group}.morph"
        self._add(name, model, "gray90")
        self._cmd.feedback("push")
        self._cmd.feedback("disable", "executive", "actions")  # PyMOL 2 logs a line per frame.
        try:
            for frame, coordinates in enumerate(model.coordinates[1:], 2):
                self._cmd.load_coordset(coordinates, name, frame)
        finally:
            self._cmd.feedback("pop")
        for frame, title in stops.items():
            self._cmd.set_title(name, frame, title)
        self.log(f"Press play to see {name}. It is an interpolation, not a pathway.")

    def discard_if_empty(self) -> None:
        if not any(name.startswith(f"{self.group}.") for name in self._cmd.get_names()):
            self._cmd.delete(self.group)

    def _add(self, name: str, model: Model, colour: str) -> None:
        cmd = self._cmd
        cmd.load_model(_chempy_model(model), name, state=1, zoom=0, quiet=1)
        cmd.group(self.group, name)
        cmd.order(f"{self.group}.*", "yes")
        cmd.dss(f"%{name}")
        cmd.show_as("cartoon", f"%{name}")
        cmd.color(colour, f"%{name} and elem C")


def _chempy_model(model: Model) -> Any:
    """With its bonds given, since PyMOL's guess from distances fails where a prediction clashes."""
    built = Indexed()
    atoms = zip(model.atom_names, model.atom_residues.tolist(), model.coordinates[0].tolist())
    for name, residue, position in atoms:
        atom = chempy.Atom()
        atom.name, atom.symbol, atom.coord = name, name[0], position
        atom.resn, atom.resi_number, atom.ins_code = model.residues[residue]
        atom.chain, atom.hetatm = model.chain_id, 0
        atom.b = 0.0 if model.plddt is None else float(model.plddt[residue])
        built.add_atom(atom)
    assert model.bonds is not None
    for pair in model.bonds.tolist():
        bond = chempy.Bond()
        bond.index = pair
        built.add_bond(bond)
    return built
