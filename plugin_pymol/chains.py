"""From a PyMOL selection to the chains that the backend takes."""

from __future__ import annotations

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .client.chains import chain_name
from .client.model import LONGEST_CA_STEP, Model, Residue
from .seqres import deposited_residues


class _Atom(NamedTuple):
    serial: int
    name: str
    kind: str
    number: int
    label: str
    rank: int


def read_object(
    cmd: Any, name: str, selection: str, *, trace: bool, all_frames: bool
) -> list[Model]:
    """The whole of each of the object's protein chains that the selection touches."""
    chosen: dict[tuple[str, str], dict[str, int]] = {}
    cmd.iterate(
        f"byca (({selection}) and %{name} and polymer.protein)",
        "chosen.setdefault((chain, segi), {})[resi] = index",
        space={"chosen": chosen},
    )
    state = max(1, min(cmd.get_object_state(name), cmd.count_states(f"%{name}")))
    models = []
    for (chain_id, _), labels in chosen.items():
        # By way of one of its atoms, since a chain's name may be anything.
        whole = f"(bychain (%{name} and index {min(labels.values())})) and polymer.protein"
        whole += " and name CA" if trace else " and not hydro"
        # `iterate` also sees the residues that an mmCIF file lists without coordinates.
        rows: list[tuple[Any, ...]] = []
        serials: list[int] = []
        cmd.iterate(whole, "add((index, name, resn, resv, resi, rank))", space={"add": rows.append})
        cmd.iterate_state(state, whole, "add(index)", space={"add": serials.append})
        if not serials:
            continue
        # These are the coordinates as they are seen, after any move of the object.
        frames = cmd.get_coords(whole, 0 if all_frames else state).reshape(-1, len(serials), 3)
        atoms = list(map(_Atom._make, rows))
        alpha_carbons = [(atom.label, atom.kind) for atom in atoms if atom.name == "CA"]
        place_of = {serial: place for place, serial in enumerate(serials)}
        positions = {
            atom.label: frames[0, place_of[atom.serial]]
            for atom in atoms[::-1]
            if atom.name == "CA" and atom.serial in place_of
        }
        residues, kept = _residues(_in_chain_order(atoms, positions), set(serials))
        selected = [index for index, residue in enumerate(residues) if residue.label in labels]
        is_whole = len(labels) == len(dict(alpha_carbons))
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


def _in_chain_order(atoms: list[_Atom], alpha_carbons: dict[str, np.ndarray]) -> list[_Atom]:
    """PyMOL sorts residues by number, which tears a fusion protein out of its place.

    The file's order is taken if it makes a chain with fewer breaks. It does not after an edit.
    """
    resolved = {a.label: a for a in atoms if a.name == "CA" and a.label in alpha_carbons}
    by_number, as_in_file = list(resolved.values()), sorted(resolved.values(), key=lambda a: a.rank)

    def breaks(order: list[_Atom]) -> int:
        steps = np.diff([alpha_carbons[atom.label] for atom in order], axis=0)
        return int((np.linalg.norm(steps, axis=1) > LONGEST_CA_STEP).sum())

    def rank(atom: _Atom) -> int:
        """An unresolved residue stays by the nearest one that the file has."""
        if atom.label not in resolved:
            resolved[atom.label] = min(by_number, key=lambda near: abs(near.number - atom.number))
        return resolved[atom.label].rank

    is_torn = by_number != as_in_file and breaks(as_in_file) < breaks(by_number)
    return sorted(atoms, key=rank) if is_torn else atoms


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
