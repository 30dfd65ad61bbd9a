"""Reading a chain from a PDB or mmCIF file."""

from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np

from foldstates_client.model import Model, Residue

from ..errors import FoldStatesError
from ..files import read_text
from .chain import Chain
from .models import chain_from_model
from .residues import CA, amino_acid_letter


def split_chain_argument(argument: str | Path) -> tuple[Path, str | None]:
    """`FILE:A` as a path and a chain. A file whose own name has a colon is still that file."""
    whole = Path(argument).expanduser()
    file, colon, chain_id = str(whole).rpartition(":")
    if colon and chain_id.isalnum() and not whole.exists():
        return Path(file), chain_id
    return whole, None


def short_name(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def read_chain(argument: str | Path) -> Chain:
    """The chain named by `FILE:A`, or the only protein sequence in `FILE`."""
    path, chain_id = split_chain_argument(argument)
    structure = _read_structure(path)
    stem = short_name(path)
    proteins = {
        chain.name: _chain(structure, chain, stem if chain_id is None else f"{stem}:{chain_id}")
        for chain in structure[0]
        if any(amino_acid_letter(r.name) and r.find_atom("CA", "*") for r in chain)
    }
    if not proteins:
        raise FoldStatesError(f"{path} holds no protein chain.")
    if chain_id in proteins:
        return proteins[chain_id]
    if chain_id is None and len({chain.sequence for chain in proteins.values()}) == 1:
        return next(iter(proteins.values()))
    listed = ", ".join(f"{name} ({len(chain)} residues)" for name, chain in proteins.items())
    problem = "different protein chains" if chain_id is None else f"no protein chain {chain_id}"
    raise FoldStatesError(
        f"{path} has {problem}. Choose among {listed}, as in {path}:{next(iter(proteins))}"
    )


def read_prediction(path: Path) -> Chain:
    """A chain whose B-factors are known to be pLDDT."""
    structure = _read_structure(path)
    source = structure[0][0]
    chain = _chain(structure, source, path.stem)
    plddt = np.zeros(len(chain))
    plddt[np.isfinite(chain.positions[:, CA, 0])] = [residue[0].b_iso for residue in source]
    return replace(chain, plddt=plddt)


def read_frames(path: Path) -> list[Chain]:
    """Every model of a file that holds one chain."""
    structure = _read_structure(path)
    return [_chain(structure, model[0], path.stem) for model in structure]


def read_provenance(path: Path) -> dict[str, str]:
    """What `to_mmcif` recorded, which stands before the atoms."""
    head = read_text(path).partition(b"_atom_site.")[0].removesuffix(b"loop_\n")
    category = gemmi.cif.read_string(head)[0].get_mmcif_category("_foldstates")
    return {key: values[0] for key, values in category.items()}


def _read_structure(path: Path) -> gemmi.Structure:
    try:
        structure = gemmi.read_structure_string(read_text(path), format=gemmi.CoorFormat.Detect)
    except (RuntimeError, ValueError, IndexError) as error:
        raise FoldStatesError(f"{path} cannot be read as PDB or mmCIF: {error}") from error
    if not len(structure):
        raise FoldStatesError(f"{path} holds no atoms.")
    structure.remove_alternative_conformations()
    structure.setup_entities()
    structure.assign_label_seq_id(force=False)
    return structure


def _chain(structure: gemmi.Structure, source: gemmi.Chain, name: str) -> Chain:
    """The resolved residues, within the deposited sequence where the file has one."""
    polymer = source.get_polymer()
    residues = list(polymer) or list(source)
    atoms = [(index, atom) for index, residue in enumerate(residues) for atom in residue]
    chain = chain_from_model(
        Model(
            name=name,
            chain_id=source.name,
            residues=[Residue(r.name, r.seqid.num or 0, r.seqid.icode.strip()) for r in residues],
            atom_names=[atom.name for _, atom in atoms],
            atom_residues=np.array([index for index, _ in atoms]),
            coordinates=np.array([[atom.pos.tolist() for _, atom in atoms]]),
        )
    )
    entity = structure.get_entity_of(polymer) if polymer else None
    place_of = {(r.seqid.num, r.seqid.icode.strip()): r.label_seq or 0 for r in residues}
    places = np.array([place_of[residue_id] - 1 for residue_id in chain.residue_ids])
    deposited = entity.full_sequence if entity else []
    if (np.diff([-1, *places, len(deposited)]) <= 0).any():
        return chain

    # Caps such as ACE are in the deposited sequence, but are no residues to the network.
    letters = [amino_acid_letter(gemmi.Entity.first_mon(names)) or "" for names in deposited]
    for place, letter in zip(places, chain.sequence, strict=True):
        letters[place] = letter
    places = np.cumsum([len(letter) for letter in letters])[places] - 1
    return chain.spread_over("".join(letters), places)
