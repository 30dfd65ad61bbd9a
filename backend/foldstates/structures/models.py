"""Between chains and the atom lists that viewers and files hold."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from jaxtyping import Bool

from foldstates_client.limits import check_length
from foldstates_client.model import Model, Residue

from ..errors import FoldStatesError
from .bonds import bonds
from .chain import Chain, complete_numbering
from .pairing import pair_sequences
from .residues import ATOM_NAMES, CA, RESIDUE_NAMES, SLOT, C, N, amino_acid_letter, possible_atoms

FURTHEST = 10**6  # Å
# Selenomethionine's selenium, and the names that force fields use.
_ATOM_SYNONYMS = {
    "SE": "SD",
    "OT1": "O",
    "OC1": "O",
    "O1": "O",
    "OT2": "OXT",
    "OC2": "OXT",
    "O2": "OXT",
}


def chain_from_model(model: Model) -> Chain:
    """The whole sequence. Residues that are not selected have no coordinates."""
    chain = _listed_residues(model)
    if model.deposited:
        chain = _within_deposited(chain, model)
    chain.positions[~_selected(chain, model)] = np.nan
    if not chain.resolved.any():
        raise FoldStatesError(f"No selected residue of {model.name} has coordinates.")
    return chain


def frames_from_model(model: Model) -> list[Chain]:
    return [chain_from_model(replace(model, coordinates=xyz[None])) for xyz in model.coordinates]


def selected_span(model: Model) -> Chain:
    """From the first selected residue to the last, so that no gap between them is closed."""
    chain = chain_from_model(model)
    selected = np.flatnonzero(_selected(chain, model))
    return chain.select(np.arange(selected[0], selected[-1] + 1))


def _selected(chain: Chain, model: Model) -> Bool[np.ndarray, " residues"]:
    if model.selected is None:
        return np.ones(len(chain), bool)
    return np.isin(chain.labels, [model.residues[index].label for index in model.selected])


def _within_deposited(chain: Chain, model: Model) -> Chain:
    # A name that is no known amino acid is a cap, unless the chain has it as a residue.
    letter_at = dict(zip(chain.labels, chain.sequence, strict=True))
    seen = {one.name: letter_at[one.label] for one in model.residues if one.label in letter_at}
    names = model.deposited or ()
    letters = [letter for name in names if (letter := amino_acid_letter(name) or seen.get(name))]
    in_chain, places, _ = pair_sequences(chain, Chain.from_sequence("", "".join(letters)))
    if len(in_chain) < len(chain):  # The header does not describe these atoms.
        return chain
    # Where letters repeat beside a gap the alignment is a toss-up, and the numbering knows better.
    numbers = np.array([number for number, _ in chain.residue_ids])
    by_number = numbers + int(np.median(places - numbers))
    if (np.diff([-1, *by_number, len(letters)]) > 0).all():
        matches = [
            sum(map(str.__eq__, np.take(letters, at), chain.sequence)) for at in (by_number, places)
        ]
        places = by_number if matches[0] >= matches[1] else places
    for place, letter in zip(places, chain.sequence, strict=True):
        letters[place] = letter
    return chain.spread_over("".join(letters), places)


def _listed_residues(model: Model) -> Chain:
    """The amino acids of the first frame. Of an atom's alternate locations, the first counts."""
    check_length(len(model.residues), model.name)
    positions = np.full((len(model.residues), len(ATOM_NAMES), 3), np.nan)
    atoms = zip(model.atom_names, model.atom_residues.tolist(), model.coordinates[0], strict=True)
    for name, residue, position in reversed(list(atoms)):
        if name == "CD" and model.residues[residue].name == "ILE":
            name = "CD1"
        if (slot := SLOT.get(_ATOM_SYNONYMS.get(name, name))) is not None:
            positions[residue, slot] = position

    positions[~(np.abs(positions) < FURTHEST).all(axis=-1)] = np.nan  # As after a blown-up run.
    has_backbone = np.isfinite(positions[:, [N, CA, C]]).all(axis=(1, 2))
    letters = [
        amino_acid_letter(residue.name) or ("X" if backbone else "")
        for residue, backbone in zip(model.residues, has_backbone, strict=True)
    ]
    # Where a crystal has two residue types at one place, a viewer may list both.
    for index, (before, residue) in enumerate(pairwise(model.residues), 1):
        if residue.number is not None and residue.label == before.label and letters[index - 1]:
            letters[index] = ""
    kept = [index for index, letter in enumerate(letters) if letter]
    positions, sequence = positions[kept], "".join(letters)
    if not np.isfinite(positions[:, CA]).any():
        raise FoldStatesError(f"{model.name} holds no amino acids with coordinates.")

    # A modified residue keeps the atoms of its parent; a residue with no Cα keeps none.
    positions[~(possible_atoms(sequence) & np.isfinite(positions[:, CA, :1]))] = np.nan
    numbered = {
        place: (number, insertion)
        for place, (_, number, insertion) in enumerate(model.residues[index] for index in kept)
        if number is not None
    }
    ids = complete_numbering(numbered, len(kept))
    return Chain(model.name, model.chain_id or "A", sequence, ids, positions)


def model_from_frames(frames: Sequence[Chain]) -> Model:
    """One model whose frames are chains with the same atoms."""
    chain = frames[0]
    residues, slots = np.nonzero(chain.present)
    return Model(
        name=chain.name,
        chain_id=chain.chain_id,
        residues=[
            Residue(RESIDUE_NAMES[kind], *residue_id)
            for kind, residue_id in zip(chain.types, chain.residue_ids, strict=True)
        ],
        atom_names=[ATOM_NAMES[slot] for slot in slots],
        atom_residues=residues.astype(np.int32),
        coordinates=np.array([frame.positions[residues, slots] for frame in frames], np.float32),
        bonds=bonds(frames).astype(np.int32),
        plddt=chain.plddt if len(frames) == 1 else None,
    )
