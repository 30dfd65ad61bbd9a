"""A PDB file's deposited sequences."""

from __future__ import annotations

import re


def read_seqres(text: str) -> dict[str, list[str]]:
    """Residue names by chain."""
    chains: dict[str, list[str]] = {}
    for chain_id, names in re.findall(r"^SEQRES.{5}(.).{7}(.{1,51})", text, re.MULTILINE):
        chains.setdefault(chain_id.strip(), []).extend(names.split())
    return chains
