"""A chain as it travels between a viewer and the backend."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# Consecutive alpha carbons are 3.8 Å apart, or 2.9 Å across a cis peptide.
LONGEST_CA_STEP = 4.5


class Residue(NamedTuple):
    name: str
    number: int | None  # A viewer may have none for an unresolved residue.
    insertion: str

    @property
    def label(self) -> str:
        return f"{self.number}{self.insertion}"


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
    deposited: list[str] | None = None  # The whole sequence's names, if `residues` leaves some out.
    selected: list[int] | None = None  # Indices into `residues`, if only some are meant.

    @property
    def structure(self) -> str:
        """The name of the structure that the chain is part of."""
        return self.name.removesuffix(f":{self.chain_id}")

    def to_plain(self) -> dict[str, Any]:
        """With lists for arrays, which is all that a saved session can be trusted with."""
        return json.loads(json.dumps(self.to_message(), default=np.ndarray.tolist))

    @classmethod
    def from_plain(cls, fields: dict[str, Any]) -> Model:
        arrays = {name: np.array(fields[name]) for name in ("atom_residues", "coordinates")}
        return cls.from_message({**fields, **arrays})

    def to_message(self) -> dict[str, Any]:
        optional = ("deposited", "selected")
        return {key: value for key, value in vars(self).items() if key not in optional or value}

    @classmethod
    def from_message(cls, fields: dict[str, Any]) -> Model:
        return cls(**{**fields, "residues": [Residue(*residue) for residue in fields["residues"]]})
