"""A chain as it travels between a viewer and the backend."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Residue(NamedTuple):
    name: str
    number: int
    insertion: str


@dataclass(frozen=True)
class Model:
    """Residues in chain order. One that has no atoms is in the sequence, but unresolved."""

    name: str
    chain_id: str
    residues: list[Residue]
    atom_names: list[str]
    atom_residues: np.ndarray  # [atoms], indices into `residues`
    coordinates: np.ndarray  # [frames, atoms, 3]
    bonds: np.ndarray | None = None  # [bonds, 2], indices of atoms
    plddt: np.ndarray | None = None  # [residues], 0 to 100

    def to_message(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_message(cls, fields: dict[str, Any]) -> Model:
        return cls(**{**fields, "residues": [Residue(*residue) for residue in fields["residues"]]})
