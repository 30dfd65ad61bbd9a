"""Making an atomic structure from a model, a little at a time."""

from __future__ import annotations

from collections.abc import Generator
from itertools import pairwise
from typing import Any

import numpy as np
from chimerax.atomic import AtomicStructure, Element
from chimerax.atomic.colors import element_colors
from chimerax.dssp import compute_ss

from .client.model import Model
from .client.viewer import Steps

_ITEMS_PER_STEP = 200


def build_structure(session: Any, name: str, model: Model) -> Generator[None, None, Any]:
    structure = AtomicStructure(session, name=name, auto_style=False, log_info=False)
    try:
        yield from _fill(structure, model)
    except GeneratorExit:  # The run was closed meanwhile.
        structure.delete()
        raise
    return structure


def _fill(structure: Any, model: Model) -> Steps:
    """With its bonds given, since a guess from distances fails where a prediction clashes."""
    elements = {symbol: Element.get_element(symbol) for symbol in "CNOS"}
    residues: dict[int, Any] = {}
    atoms = []
    for atom_name, index in zip(model.atom_names, model.atom_residues.tolist(), strict=True):
        if index not in residues:
            kind, number, insertion = model.residues[index]
            residues[index] = structure.new_residue(kind, model.chain_id, number, insertion or " ")
        atoms.append(structure.new_atom(atom_name, elements[atom_name[0]]))
        residues[index].add_atom(atoms[-1])
        if len(atoms) % _ITEMS_PER_STEP == 0:
            yield
    structure.atoms.coords = model.coordinates[0].astype(np.float64)
    structure.atoms.serial_numbers = np.arange(1, len(atoms) + 1, dtype=np.int32)
    assert model.bonds is not None
    # Thousands of small lists that live across steps would set off a full garbage collection.
    for count, (first, second) in enumerate(zip(*model.bonds.T.tolist(), strict=True), 1):
        structure.new_bond(atoms[first], atoms[second])
        if count % _ITEMS_PER_STEP == 0:
            yield
    joined = set(zip(*model.atom_residues[model.bonds].T.tolist(), strict=True))
    for before, after in pairwise(residues):
        if (before, after) not in joined:
            ends = (_end(residues[before], "C"), _end(residues[after], "N"))
            structure.pseudobond_group(structure.PBG_MISSING_STRUCTURE).new_pseudobond(*ends)
    yield
    if len(model.coordinates) > 1:
        structure.add_coordsets(model.coordinates[:1].astype(np.float64), replace=True)
        for frame, coordinates in enumerate(model.coordinates[1:], 2):
            structure.add_coordset(frame, coordinates.astype(np.float64))
            yield
        structure.active_coordset_id = 1
    take_plddt(structure, model)
    structure.atoms.colors = element_colors(structure.atoms.element_numbers)
    structure.atoms.draw_modes = atoms[0].STICK_STYLE
    structure.atoms.displays = False
    structure.residues.ribbon_displays = True
    compute_ss(structure)
    yield


def move_atoms(structure: Any, model: Model) -> None:
    """By name, which keeps whatever colours and edits the user has made."""
    labels = [model.residues[index].label for index in model.atom_residues.tolist()]
    place_of = {
        atom: place for place, atom in enumerate(zip(labels, model.atom_names, strict=True))
    }
    atoms = structure.atoms
    names = zip(labels_of(atoms.residues), atoms.names, strict=True)
    places = np.array([place_of.get(atom, -1) for atom in names])
    atoms.filter(places >= 0).scene_coords = model.coordinates[0, places[places >= 0]].astype(float)
    take_plddt(structure, model)


def take_plddt(structure: Any, model: Model) -> None:
    if model.plddt is not None:
        plddt = dict(zip((one.label for one in model.residues), model.plddt.tolist(), strict=True))
        values = [plddt.get(label, 0) for label in labels_of(structure.atoms.residues)]
        structure.atoms.bfactors = np.array(values, np.float32)


def labels_of(residues: Any) -> list[str]:
    numbered = zip(residues.numbers.tolist(), residues.insertion_codes, strict=True)
    return [f"{number}{insertion}" for number, insertion in numbered]


def _end(residue: Any, name: str) -> Any:
    return residue.find_atom(name) or residue.find_atom("CA")
