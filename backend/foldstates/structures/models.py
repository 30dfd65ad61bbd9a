"""Between chains and the atom lists that viewers and files hold."""

from collections.abc import Sequence

import numpy as np

from foldstates_client.model import Model, Residue

from ..errors import FoldStatesError
from .bonds import bonds
from .chain import Chain
from .residues import (
    ATOM_NAMES,
    CA,
    HAS_ATOM,
    OXT,
    RESIDUE_NAMES,
    SLOT,
    C,
    N,
    amino_acid_letter,
    residue_types,
)

# Selenomethionine's selenium, and the names that force fields use.
_ATOM_SYNONYMS = {"SE": "SD", "OT1": "O", "OC1": "O", "OT2": "OXT", "OC2": "OXT"}


def chain_from_model(model: Model) -> Chain:
    """The amino acids of the first frame. Of an atom's alternate locations, the first counts."""
    positions = np.full((len(model.residues), len(ATOM_NAMES), 3), np.nan)
    atoms = zip(model.atom_names, model.atom_residues.tolist(), model.coordinates[0], strict=True)
    for name, residue, position in reversed(list(atoms)):
        if name == "CD" and model.residues[residue].name == "ILE":
            name = "CD1"
        if (slot := SLOT.get(_ATOM_SYNONYMS.get(name, name))) is not None:
            positions[residue, slot] = position

    has_backbone = np.isfinite(positions[:, [N, CA, C]]).all(axis=(1, 2))
    letters = [
        amino_acid_letter(residue.name) or ("X" if backbone else "")
        for residue, backbone in zip(model.residues, has_backbone, strict=True)
    ]
    kept = [index for index, letter in enumerate(letters) if letter]
    positions, sequence = positions[kept], "".join(letters)
    if not np.isfinite(positions[:, CA]).any():
        raise FoldStatesError(f"{model.name} holds no amino acids with coordinates.")

    # A modified residue keeps the atoms of its parent; a residue with no Cα keeps none.
    belongs = HAS_ATOM[residue_types(sequence)]
    belongs[-1, OXT] = True
    positions[~(belongs & np.isfinite(positions[:, CA, :1]))] = np.nan
    ids = [(model.residues[index].number, model.residues[index].insertion) for index in kept]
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
