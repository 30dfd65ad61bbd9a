"""From a PyMOL selection to the chains that the backend takes."""

from __future__ import annotations

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .client.chains import chain_name
from .client.model import Model, Residue
from .seqres import deposited_residues


class _Atom(NamedTuple):
    serial: int
    name: str
    kind: str
    number: int
    label: str


def read_object(
    cmd: Any, name: str, selection: str, *, trace: bool, all_frames: bool
) -> list[Model]:
    """The whole of each of the object's protein chains that the selection touches."""
    chosen: dict[tuple[str, str], set[str]] = {}
    cmd.iterate(
        f"byca (({selection}) and %{name} and polymer.protein)",
        "chosen.setdefault((chain, segi), set()).add(resi)",
        space={"chosen": chosen, "set": set},
    )
    state = max(1, min(cmd.get_object_state(name), cmd.count_states(f"%{name}")))
    models = []
    for (chain_id, segment), labels in chosen.items():
        whole = f'%{name} and polymer.protein and chain "{chain_id}" and segi "{segment}"'
        whole += " and name CA" if trace else " and not hydro"
        # `iterate` also sees the residues that an mmCIF file lists without coordinates.
        rows: list[tuple[Any, ...]] = []
        serials: list[int] = []
        cmd.iterate(whole, "add((index, name, resn, resv, resi))", space={"add": rows.append})
        cmd.iterate_state(state, whole, "add(index)", space={"add": serials.append})
        if not serials:
            continue
        # These are the coordinates as they are seen, after any move of the object.
        frames = cmd.get_coords(whole, 0 if all_frames else state).reshape(-1, len(serials), 3)
        atoms = list(map(_Atom._make, rows))
        alpha_carbons = [(atom.label, atom.kind) for atom in atoms if atom.name == "CA"]
        residues, kept = _residues(atoms, set(serials))
        selected = [index for index, residue in enumerate(residues) if residue.label in labels]
        is_whole = len(labels) == len(dict(alpha_carbons))
        place_of = {serial: place for place, serial in enumerate(serials)}
        models.append(
            Model(
                name=chain_name(name, chain_id),
                chain_id=chain_id,
                residues=residues,
                atom_names=[atom.name for atom, _ in kept],
                atom_residues=np.array([residue for _, residue in kept], int),
                coordinates=frames[:, [place_of[atom.serial] for atom, _ in kept]],
                deposited=deposited_residues(cmd, name, chain_id, alpha_carbons),
                selected=None if is_whole else selected,
            )
        )
    return models


def _residues(
    atoms: list[_Atom], placed: set[int]
) -> tuple[list[Residue], list[tuple[_Atom, int]]]:
    """The residues, and each atom that has coordinates with its residue's index."""
    residues: list[Residue] = []
    kept = []
    for (number, label), group in groupby(atoms, key=lambda atom: (atom.number, atom.label)):
        members = list(group)
        # Alternate locations may hold two residue types at one place. The first Cα's counts.
        kind = next((atom.kind for atom in members if atom.name == "CA"), members[0].kind)
        kept += [
            (atom, len(residues))
            for atom in members
            if atom.serial in placed and (atom.kind == kind or atom.name in ("N", "C", "O"))
        ]
        residues.append(Residue(kind, number, label.lstrip("-0123456789")))
    return residues, kept
