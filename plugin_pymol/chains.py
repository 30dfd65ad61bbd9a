"""From a PyMOL selection to the chains that the backend takes."""

from __future__ import annotations

from itertools import groupby
from typing import Any

import numpy as np

from .client.errors import FoldStatesError
from .client.model import Model, Residue


def selected_chains(cmd: Any, selection: str) -> list[Model]:
    """One chain from each object. Where it has several, they must have the same sequence."""
    protein = f"byres (({selection}) and polymer.protein)"
    objects = cmd.get_object_list(f"({protein})")
    if not objects:
        raise FoldStatesError(f"{selection!r} selects no protein.")
    return [_only_chain(cmd, name, f"({protein}) and %{name}") for name in objects]


def selected_chain(cmd: Any, selection: str) -> Model:
    first, *others = selected_chains(cmd, selection)
    if others:
        names = ", ".join(model.name for model in (first, *others))
        raise FoldStatesError(f"{selection!r} selects chains in several objects: {names}.")
    return first


def _only_chain(cmd: Any, name: str, selection: str) -> Model:
    # `iterate` also sees the residues that an mmCIF file lists without coordinates.
    atoms: list[tuple[Any, ...]] = []
    cmd.iterate(
        selection,
        "add((chain, segi, index, name, resn, resv, resi))",
        space={"add": atoms.append},
    )
    state = max(1, min(cmd.get_object_state(name), cmd.count_states(f"%{name}")))
    # `get_model` gives the coordinates as they are seen, after any move of the object.
    placed = {atom.index: atom.coord for atom in cmd.get_model(selection, state).atom}

    by_chain: dict[tuple[str, str], list[tuple[Any, ...]]] = {}
    for chain_id, segment, *rest in atoms:
        by_chain.setdefault((chain_id, segment), []).append(tuple(rest))
    models = [_model(name, chain_id, rows, placed) for (chain_id, _), rows in by_chain.items()]
    if len({tuple(residue.name for residue in model.residues) for model in models}) > 1:
        listed = ", ".join(f"{m.chain_id} ({len(m.residues)} residues)" for m in models)
        raise FoldStatesError(
            f"{name} has different protein chains. Choose among {listed}, "
            f"as in: {name} and chain {models[0].chain_id}"
        )
    return models[0]


def _model(
    name: str, chain_id: str, rows: list[tuple[Any, ...]], placed: dict[int, list[float]]
) -> Model:
    residues: list[Residue] = []
    atom_names, atom_residues, coordinates = [], [], []
    for (number, label), group in groupby(rows, key=lambda row: row[3:]):
        atoms = [row[:3] for row in group]
        # Alternate locations may hold two residue types at one place. The first Cα's counts.
        kind = next((kind for _, atom_name, kind in atoms if atom_name == "CA"), atoms[0][2])
        residues.append(Residue(kind, number, label.lstrip("-0123456789")))
        for index, atom_name, atom_kind in atoms:
            if index in placed and (atom_kind == kind or atom_name in ("N", "C", "O")):
                atom_names.append(atom_name)
                atom_residues.append(len(residues) - 1)
                coordinates.append(placed[index])
    return Model(
        name=f"{name}:{chain_id}" if chain_id else name,
        chain_id=chain_id,
        residues=residues,
        atom_names=atom_names,
        atom_residues=np.array(atom_residues, int),
        coordinates=np.array(coordinates).reshape(1, -1, 3),
    )
