"""Residue chemistry: names, atom slots, bonds and ideal geometry."""

import csv
from dataclasses import dataclass
from importlib.resources import files

import gemmi
import numpy as np
from jaxtyping import Bool, Int

LETTERS = "ARNDCQEGHILKMFPSTWYVX"
UNKNOWN = LETTERS.index("X")
RESIDUE_NAMES = tuple(gemmi.expand_one_letter(code, gemmi.ResidueKind.AA) for code in LETTERS)

# Every residue has one slot for each name, in AlphaFold2's order.
ATOM_NAMES = (
    "N", "CA", "C", "CB", "O", "CG", "CG1", "CG2", "OG", "OG1", "SG", "CD", "CD1", "CD2", "ND1",
    "ND2", "OD1", "OD2", "SD", "CE", "CE1", "CE2", "CE3", "NE", "NE1", "NE2", "OE1", "OE2", "CH2",
    "NH1", "NH2", "OH", "CZ", "CZ2", "CZ3", "NZ", "OXT",
)  # fmt: skip
SLOT = {name: slot for slot, name in enumerate(ATOM_NAMES)}
N, CA, C, CB, O, SG, OXT = (SLOT[name] for name in ("N", "CA", "C", "CB", "O", "SG", "OXT"))  # noqa: E741
SIDE_CHAIN = [slot for slot in SLOT.values() if slot not in (N, CA, C, CB, O, OXT)]  # beyond Cβ

# Force fields name protonation states; gemmi does not know them, or takes them for ligands.
_FORCE_FIELD_NAMES = {
    "H": "HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HISP HIS1",
    "C": "CYX CYM CYSH CYS1 CYS2",
    "D": "ASH ASPH ASPP",
    "E": "GLH GLUH GLUP",
    "K": "LYN LSN LYSH LYSN",
    "R": "ARN ARGN",
    "Y": "TYM",
}
FORCE_FIELD_LETTERS = {
    name: letter for letter, names in _FORCE_FIELD_NAMES.items() for name in names.split()
}
# Amber names the residues at a chain's ends NALA, CHIE and so on.
FORCE_FIELD_LETTERS |= {
    end + name: letter
    for name, letter in (*zip(RESIDUE_NAMES, LETTERS, strict=True), *FORCE_FIELD_LETTERS.items())
    for end in "NC"
    if len(name) == 3
}


@dataclass(frozen=True)
class IdealAtom:
    name: str
    bonded_to: tuple[str, ...]
    group: str
    position: tuple[float, float, float]


def _read_ideal_atoms() -> list[dict[str, IdealAtom]]:
    lines = (files(__package__) / "ideal_residues.tsv").read_text("utf-8").splitlines()
    residues: list[dict[str, IdealAtom]] = [{} for _ in RESIDUE_NAMES]
    for row in csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"):
        residues[RESIDUE_NAMES.index(row["residue"])][row["atom"]] = IdealAtom(
            name=row["atom"],
            bonded_to=tuple(name for name in row["bonded_to"].split(",") if name != "-"),
            group=row["group"],
            position=(float(row["x"]), float(row["y"]), float(row["z"])),
        )
    # An unknown residue keeps its backbone, so that the chain stays whole.
    residues[UNKNOWN] = residues[LETTERS.index("G")]
    return residues


IDEAL_ATOMS = _read_ideal_atoms()
HAS_ATOM: Bool[np.ndarray, "21 37"] = np.array(
    [[name in atoms for name in ATOM_NAMES] for atoms in IDEAL_ATOMS]
)


def _bonded_slots(rank: int) -> Int[np.ndarray, "21 37"]:
    slots = np.full(HAS_ATOM.shape, -1)
    for residue_type, atoms in enumerate(IDEAL_ATOMS):
        for atom in atoms.values():
            if len(atom.bonded_to) > rank:
                slots[residue_type, SLOT[atom.name]] = SLOT[atom.bonded_to[rank]]
    return slots


# The slot that each atom hangs from, and the one with which it closes a ring; -1 for none.
PARENT, RING_PARTNER = _bonded_slots(0), _bonded_slots(1)
PARENT[:, OXT] = C


def residue_types(sequence: str) -> Int[np.ndarray, " residues"]:
    return np.array([LETTERS.index(code) if code in LETTERS else UNKNOWN for code in sequence])


def possible_atoms(sequence: str) -> Bool[np.ndarray, "residues 37"]:
    possible = HAS_ATOM[residue_types(sequence)]
    possible[-1, OXT] = True
    return possible


def amino_acid_letter(residue_name: str) -> str | None:
    """The letter of a residue or of its unmodified parent; None if it is no known amino acid."""
    if residue_name in FORCE_FIELD_LETTERS:
        return FORCE_FIELD_LETTERS[residue_name]
    known = gemmi.find_tabulated_residue(residue_name)
    if not known.is_amino_acid():
        return None
    code = known.one_letter_code.upper()
    return code if code in LETTERS else "X"
