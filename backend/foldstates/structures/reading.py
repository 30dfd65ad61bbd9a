"""Reading a chain from a PDB or mmCIF file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gemmi
import numpy as np

from foldstates_client.limits import check_length
from foldstates_client.model import Model, Residue
from foldstates_client.seqres import read_seqres

from ..errors import FoldStatesError
from ..files import read_text
from .chain import Chain
from .models import chain_from_model
from .pdb import protein_chains, read_pdb
from .residues import amino_acid_letter


class _Found(NamedTuple):
    """A chain is built only if it is wanted, and under the name that the user knows it by."""

    residues: list[gemmi.Residue]
    build: Callable[[str], Chain]


def split_chain_argument(argument: str | Path) -> tuple[Path, str | None]:
    """`FILE:A` as a path and a chain. A file whose own name has a colon is still that file."""
    whole = Path(argument).expanduser()
    file, colon, chain_id = str(whole).rpartition(":")
    if colon and re.fullmatch(r"[\w-]+", chain_id) and not whole.exists():
        return Path(file), chain_id
    return whole, None


def short_name(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def read_chain(argument: str | Path) -> Chain:
    """The chain named by `FILE:A`, or the only protein sequence in `FILE`."""
    path, chain_id = split_chain_argument(argument)
    return choose_chain(_find_chains(path), path, chain_id)


def choose_chain(found: dict[str, _Found], path: Path, chain_id: str | None) -> Chain:
    stem = short_name(path)
    if chain_id in found:
        return found[chain_id].build(f"{stem}:{chain_id}")
    proteins = {name: build(stem) for name, (_, build) in found.items()}
    if chain_id is None and len({chain.sequence for chain in proteins.values()}) == 1:
        return next(iter(proteins.values()))
    listed = ", ".join(f"{name} ({len(chain)} residues)" for name, chain in proteins.items())
    problem = "different protein chains" if chain_id is None else f"no protein chain {chain_id}"
    raise FoldStatesError(
        f"{path} has {problem}. Choose among {listed}, as in {path}:{next(iter(proteins))}"
    )


def read_prediction(path: Path) -> Chain:
    """The first chain of a file whose B-factors are known to be pLDDT, or else all zero."""
    residues, build = next(iter(_find_chains(path).values()))
    chain = build(path.stem)
    b_factors = {str(residue.seqid): residue[0].b_iso for residue in residues}
    plddt = np.array([b_factors.get(label, 0.0) for label in chain.labels])
    return replace(chain, plddt=plddt if plddt.any() else None)


def read_frames(path: Path) -> list[Chain]:
    """Every model of an mmCIF file that holds one chain."""
    structure = _read_mmcif(read_text(path), path)
    return [_mmcif_chain(structure, model[0], path.stem) for model in structure]


def read_provenance(path: Path) -> dict[str, str]:
    """What `to_mmcif` recorded, which stands before the atoms."""
    head = read_text(path).partition(b"_atom_site.")[0].removesuffix(b"loop_\n")
    category = gemmi.cif.read_string(head)[0].get_mmcif_category("_foldstates")
    return {key: values[0] for key, values in category.items()}


def is_mmcif(text: bytes) -> bool:
    return re.search(rb"(?im)^\s*data_", text[:10_000]) is not None


def parse_structure(text: bytes, path: Path) -> gemmi.Structure:
    return _read_mmcif(text, path) if is_mmcif(text) else _parsed(read_pdb, text, path)


def chains_in(
    structure: gemmi.Structure, model: gemmi.Model, header: bytes, path: Path
) -> dict[str, _Found]:
    found = _mmcif_chains(structure, model) if is_mmcif(header) else _pdb_chains(model, header)
    if not found:
        raise FoldStatesError(f"{path} holds no protein chain.")
    return found


def _find_chains(path: Path) -> dict[str, _Found]:
    structure = parse_structure(text := read_text(path), path)
    return chains_in(structure, structure[0], text, path)


def _parsed(parse: Callable[[bytes], gemmi.Structure], text: bytes, path: Path) -> gemmi.Structure:
    try:
        structure = parse(text)
    except (RuntimeError, ValueError, IndexError) as error:
        raise FoldStatesError(f"{path} cannot be read as PDB or mmCIF: {error}") from error
    if not len(structure) or not len(structure[0]):
        raise FoldStatesError(f"{path} holds no atoms.")
    return structure


def _pdb_chains(source: gemmi.Model, header: bytes) -> dict[str, _Found]:
    def build(chain_id: str, residues: list[gemmi.Residue], name: str) -> Chain:
        model = _model(residues, name, chain_id)
        return chain_from_model(replace(model, deposited=deposited.get(chain_id)))

    deposited = read_seqres(header.decode("latin-1"))
    found: dict[str, _Found] = {}
    for place, (chain_id, residues) in enumerate(protein_chains(source), 1):
        # MD programs name segments, or nothing at all.
        names = (chain_id, residues[0].segment, f"{chain_id}{place}")
        key = next(name for name in names if name and name not in found)
        found[key] = _Found(residues, partial(build, chain_id, residues))
    return found


def _read_mmcif(text: bytes, path: Path) -> gemmi.Structure:
    structure = _parsed(
        partial(gemmi.read_structure_string, format=gemmi.CoorFormat.Mmcif), text, path
    )
    structure.remove_alternative_conformations()
    structure.setup_entities()
    structure.assign_label_seq_id(force=False)
    return structure


def _mmcif_chains(structure: gemmi.Structure, source: gemmi.Model) -> dict[str, _Found]:
    return {
        chain.name: _Found(_polymer(chain), partial(_mmcif_chain, structure, chain))
        for chain in source
        if any(amino_acid_letter(r.name) and r.find_atom("CA", "*") for r in _polymer(chain))
    }


def _polymer(chain: gemmi.Chain) -> list[gemmi.Residue]:
    return list(chain.get_polymer()) or list(chain)


def _model(residues: Sequence[gemmi.Residue], name: str, chain_id: str) -> Model:
    check_length(len(residues), name)
    atoms = [(index, atom) for index, residue in enumerate(residues) for atom in residue]
    return Model(
        name=name,
        chain_id=chain_id,
        residues=[Residue(r.name, r.seqid.num or 0, r.seqid.icode.strip()) for r in residues],
        atom_names=[atom.name for _, atom in atoms],
        atom_residues=np.array([index for index, _ in atoms]),
        coordinates=np.array([[atom.pos.tolist() for _, atom in atoms]]),
    )


def _mmcif_chain(structure: gemmi.Structure, source: gemmi.Chain, name: str) -> Chain:
    """The resolved residues, at the places in the deposited sequence that the file gives."""
    polymer, residues = source.get_polymer(), _polymer(source)
    chain = chain_from_model(_model(residues, name, source.name))
    entity = structure.get_entity_of(polymer) if polymer else None
    place_of = {(r.seqid.num or 0, r.seqid.icode.strip()): r.label_seq or 0 for r in residues}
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
