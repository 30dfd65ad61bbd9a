"""Writing chains as mmCIF."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import gemmi
import numpy as np

from .chain import Chain, ResidueId
from .residues import ATOM_NAMES, RESIDUE_NAMES, residue_types


def to_mmcif(frames: Sequence[Chain], provenance: Mapping[str, str] | None = None) -> bytes:
    """One model for each frame. The B-factor is a lone prediction's pLDDT, or else zero."""
    chain = frames[0]
    residues, slots = np.nonzero(chain.present)
    plddt = np.zeros(len(chain)) if chain.plddt is None or len(frames) > 1 else chain.plddt
    numbers = [
        np.column_stack([frame.positions[residues, slots], plddt[residues]]) for frame in frames
    ]
    # Only the numbers differ between samples, and filling them in is many times quicker.
    layout = (chain.sequence, chain.chain_id, tuple(chain.residue_ids), chain.present.tobytes())
    form = _form(*layout, len(frames), tuple((provenance or {}).items()))
    return form % tuple(np.ravel(numbers).tolist())


@lru_cache(maxsize=2)
def _form(
    sequence: str,
    chain_id: str,
    residue_ids: tuple[ResidueId, ...],
    present: bytes,
    frames: int,
    provenance: tuple[tuple[str, str], ...],
) -> bytes:
    """The file, with a % format in place of each coordinate and B-factor."""
    names = [RESIDUE_NAMES[kind] for kind in residue_types(sequence)]
    document = gemmi.cif.Document()
    block = document.add_new_block("foldstates")
    if provenance:
        block.set_mmcif_category("_foldstates", {key: [_escaped(text)] for key, text in provenance})
    block.set_mmcif_category("_entity", {"id": ["1"], "type": ["polymer"]})
    block.set_mmcif_category("_entity_poly", {"entity_id": ["1"], "type": ["polypeptide(L)"]})
    block.set_mmcif_category(
        "_entity_poly_seq",
        {
            "entity_id": ["1"] * len(sequence),
            "num": list(range(1, len(sequence) + 1)),
            "mon_id": names,
        },
    )
    block.set_mmcif_category("_struct_asym", {"id": ["A"], "entity_id": ["1"]})

    residues, slots = np.nonzero(np.frombuffer(present, bool).reshape(len(sequence), -1))

    def for_all(value: str) -> list[str]:
        return [value] * (len(slots) * frames)

    def by_residue(values: Sequence[object]) -> list[str]:
        return [str(values[residue]) for residue in residues.tolist()] * frames

    columns = {
        "group_PDB": for_all("ATOM"),
        "id": [str(serial + 1) for serial in range(len(slots) * frames)],
        "type_symbol": [ATOM_NAMES[slot][0] for slot in slots] * frames,
        "label_atom_id": [ATOM_NAMES[slot] for slot in slots] * frames,
        "label_alt_id": for_all("."),
        "label_comp_id": by_residue(names),
        "label_asym_id": for_all("A"),
        "label_entity_id": for_all("1"),
        "label_seq_id": by_residue(range(1, len(sequence) + 1)),
        "pdbx_PDB_ins_code": by_residue(
            [gemmi.cif.quote(_escaped(code)) if code else "?" for _, code in residue_ids]
        ),
        **{f"Cartn_{axis}": for_all("%.3f") for axis in "xyz"},
        "occupancy": for_all("1.00"),
        "B_iso_or_equiv": for_all("%.2f"),
        "auth_seq_id": by_residue([number for number, _ in residue_ids]),
        "auth_asym_id": for_all(gemmi.cif.quote(_escaped(chain_id))),
        "pdbx_PDB_model_num": [str(model + 1) for model in range(frames) for _ in slots],
    }
    block.init_mmcif_loop("_atom_site.", list(columns)).set_all_values(list(columns.values()))
    return document.as_string().encode()


def _escaped(text: str) -> str:
    return text.replace("%", "%%")
