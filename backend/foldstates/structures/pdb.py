"""Finding the protein chains in a PDB file, whichever program wrote it."""

import re
from collections.abc import Iterator

import gemmi

from foldstates_client.model import LONGEST_CA_STEP

from .residues import FORCE_FIELD_LETTERS, RESIDUE_NAMES, amino_acid_letter

_LONG_NAMES = "|".join(name for name in FORCE_FIELD_LETTERS if len(name) == 4)
_ATOM_WITH_LONG_NAME = re.compile(rf"(?m)^((?:ATOM  |HETATM).{{11}})({_LONG_NAMES})".encode())
_LAST_ATOMS = ("OXT", "OT2", "OC2")


def read_pdb(text: bytes) -> gemmi.Structure:
    def standard_name(line: re.Match[bytes]) -> bytes:
        letter = FORCE_FIELD_LETTERS[line[2].decode()]
        return line[1] + f"{gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA)} ".encode()

    # It would shift the columns, and lose the atom without a word.
    if not text.isascii() and (odd := re.search(rb"(?m)^(ATOM|HETATM).*[\x80-\xff]", text)):
        line = text.count(b"\n", 0, odd.start()) + 1
        raise ValueError(
            f"line {line} has a character that is not plain text, such as a hard space"
        )
    # gemmi would take a name's fourth letter for part of the chain's, and old files' line numbers
    # for charges.
    text = _ATOM_WITH_LONG_NAME.sub(standard_name, text)
    return gemmi.read_pdb_string(text, max_line_length=78, split_chain_on_ter=True)


def protein_chains(model: gemmi.Model) -> Iterator[tuple[str, list[gemmi.Residue]]]:
    """A chain's name may be blank, or the same as another's."""
    chains: list[tuple[str, list[gemmi.Residue]]] = []
    for part in model:
        for index, residue in enumerate(_amino_acids(part)):
            earlier = next((known for name, known in reversed(chains) if name == part.name), None)
            if earlier is None or _starts_a_chain(residue, earlier, part.name, index == 0):
                chains.append((part.name, [residue]))
            else:
                earlier.append(residue)
    yield from chains


def _starts_a_chain(
    residue: gemmi.Residue, earlier: list[gemmi.Residue], name: str, follows_ter: bool
) -> bool:
    """TER alone does not tell: some programs write one at every missing loop."""
    is_new_segment = residue.segment != earlier[-1].segment
    if not (follows_ter or is_new_segment):
        return False
    has_ended = is_new_segment or any(earlier[-1].find_atom(atom, "*") for atom in _LAST_ATOMS)
    return any(residue.seqid == other.seqid for other in earlier) or (has_ended and not name)


def _amino_acids(part: gemmi.Chain) -> list[gemmi.Residue]:
    """Without ligands that look like them, such as a bound arginine or SAM."""
    found = [
        (residue, alpha_carbon.pos)
        for residue in part
        if (alpha_carbon := residue.find_atom("CA", "*"))
        and (amino_acid_letter(residue.name) or all(residue.find_atom(a, "*") for a in "NC"))
    ]

    def is_linked(index: int) -> bool:
        neighbours = found[max(0, index - 1) : index] + found[index + 1 : index + 2]
        return any(place.dist(found[index][1]) < LONGEST_CA_STEP for _, place in neighbours)

    return [
        residue
        for index, (residue, _) in enumerate(found)
        if (residue.het_flag != "H" and residue.name in RESIDUE_NAMES) or is_linked(index)
    ]
