"""Writing chains as mmCIF."""

from collections.abc import Mapping, Sequence

import gemmi
import numpy as np

from .chain import Chain
from .residues import ATOM_NAMES, RESIDUE_NAMES


def to_mmcif(frames: Sequence[Chain], provenance: Mapping[str, str] | None = None) -> bytes:
    """One model for each frame. The B-factor is a lone prediction's pLDDT, or else zero."""
    chain = frames[0]
    names = [RESIDUE_NAMES[kind] for kind in chain.types]
    document = gemmi.cif.Document()
    block = document.add_new_block("foldstates")
    if provenance:
        block.set_mmcif_category("_foldstates", {key: [text] for key, text in provenance.items()})
    block.set_mmcif_category("_entity", {"id": ["1"], "type": ["polymer"]})
    block.set_mmcif_category("_entity_poly", {"entity_id": ["1"], "type": ["polypeptide(L)"]})
    block.set_mmcif_category(
        "_entity_poly_seq",
        {"entity_id": ["1"] * len(chain), "num": list(range(1, len(chain) + 1)), "mon_id": names},
    )
    block.set_mmcif_category("_struct_asym", {"id": ["A"], "entity_id": ["1"]})

    residues, slots = np.nonzero(chain.present)
    plddt = np.zeros(len(chain)) if chain.plddt is None or len(frames) > 1 else chain.plddt
    xyz = np.concatenate([frame.positions[residues, slots] for frame in frames]).T.tolist()

    def for_all(value: str) -> list[str]:
        return [value] * len(xyz[0])

    def by_residue(values: Sequence[object]) -> list[str]:
        return [str(values[residue]) for residue in residues.tolist()] * len(frames)

    columns = {
        "group_PDB": for_all("ATOM"),
        "id": [str(serial + 1) for serial in range(len(xyz[0]))],
        "type_symbol": [ATOM_NAMES[slot][0] for slot in slots] * len(frames),
        "label_atom_id": [ATOM_NAMES[slot] for slot in slots] * len(frames),
        "label_alt_id": for_all("."),
        "label_comp_id": by_residue(names),
        "label_asym_id": for_all("A"),
        "label_entity_id": for_all("1"),
        "label_seq_id": by_residue(range(1, len(chain) + 1)),
        "pdbx_PDB_ins_code": by_residue(
            [gemmi.cif.quote(code) if code else "?" for _, code in chain.residue_ids]
        ),
        **{f"Cartn_{axis}": [f"{value:.3f}" for value in xyz[i]] for i, axis in enumerate("xyz")},
        "occupancy": for_all("1.00"),
        "B_iso_or_equiv": by_residue([f"{value:.2f}" for value in plddt]),
        "auth_seq_id": by_residue([number for number, _ in chain.residue_ids]),
        "auth_asym_id": for_all(gemmi.cif.quote(chain.chain_id)),
        "pdbx_PDB_model_num": [str(model + 1) for model in range(len(frames)) for _ in slots],
    }
    block.init_mmcif_loop("_atom_site.", list(columns)).set_all_values(list(columns.values()))
    return document.as_string().encode()
