"""From ChimeraX's chains to those that the backend takes."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from chimerax import atomic

from .client.chains import chain_name
from .client.model import Model, Residue
from .client.seqres import read_seqres


def protein_chains(structure: Any) -> list[Any]:
    return [chain for chain in structure.chains if chain.polymer_type == atomic.Residue.PT_AMINO]


def name_of(chain: Any) -> str:
    structure = chain.structure
    name = re.sub(r"\.(pdb\d*|ent|cif|mmcif)(\.gz)?$", "", structure.name, flags=re.IGNORECASE)
    namesakes = atomic.all_atomic_structures(structure.session).names.tolist().count(structure.name)
    return chain_name(name if namesakes == 1 else f"{name} #{structure.id_string}", chain.chain_id)


def spec_of(chain: Any) -> str:
    """With the model's number, which ChimeraX leaves out while only one is open."""
    return f"#{chain.structure.id_string}{chain.chain_id_to_atom_spec(chain.chain_id)}"


def read_chain(chain: Any, chosen: Any, *, trace: bool, all_frames: bool) -> Model:
    resolved, structure = chain.existing_residues, chain.structure
    known = map(Residue, resolved.names, resolved.numbers.tolist(), resolved.insertion_codes)
    residues: list[Residue] = []
    places = []
    for letter, residue in zip(chain.characters, chain.residues, strict=True):
        if residue is not None:
            places.append(len(residues))
            residues.append(next(known))
        elif letter != "X" or 0 < len(residues) < len(chain) - 1:  # At an end, it is a cap.
            residues.append(Residue(atomic.Sequence.protein1to3.get(letter, "UNK"), None, ""))

    atoms = resolved.atoms
    atoms = atoms.filter(atoms.names == "CA" if trace else atoms.element_numbers > 1)
    if all_frames:
        indices = atoms.coord_indices
        frames = [structure.coordset(frame).xyzs[indices] for frame in structure.coordset_ids]
        coordinates = [structure.scene_position.transform_points(frame) for frame in frames]
    else:
        coordinates = [atoms.scene_coords]
    is_chosen = resolved.mask(chosen)
    return Model(
        name=name_of(chain),
        chain_id=chain.chain_id.strip(),
        residues=residues,
        atom_names=atoms.names.tolist(),
        atom_residues=np.array(places)[resolved.indices(atoms.residues)],
        coordinates=np.array(coordinates),
        deposited=None if chain.from_seqres else _seqres(structure).get(chain.chain_id.strip()),
        selected=None if is_chosen.all() else np.array(places)[is_chosen].tolist(),
    )


def _seqres(structure: Any) -> dict[str, list[str]]:
    """ChimeraX keeps the records that it has made no use of, as for a blank chain name."""
    return read_seqres("\n".join(structure.metadata.get("SEQRES", ())))
