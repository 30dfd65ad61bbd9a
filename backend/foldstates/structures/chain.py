"""One protein chain, with or without coordinates."""

import string
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from foldstates_client.limits import check_length
from foldstates_client.model import LONGEST_CA_STEP

from .residues import ATOM_NAMES, CA, residue_types

ResidueId = tuple[int, str]


@dataclass(frozen=True)
class Chain:
    name: str
    chain_id: str
    sequence: str
    residue_ids: Sequence[ResidueId]
    positions: Float[np.ndarray, "residues 37 3"]  # NaN where an atom is absent
    plddt: Float[np.ndarray, " residues"] | None = None

    @classmethod
    def from_sequence(cls, name: str, sequence: str) -> "Chain":
        check_length(len(sequence), name or "A sequence")
        ids = [(number, "") for number in range(1, len(sequence) + 1)]
        return cls(name, "A", sequence, ids, np.full((len(sequence), len(ATOM_NAMES), 3), np.nan))

    def __len__(self) -> int:
        return len(self.sequence)

    @property
    def labels(self) -> list[str]:
        return [f"{number}{insertion}" for number, insertion in self.residue_ids]

    @property
    def types(self) -> Int[np.ndarray, " residues"]:
        return residue_types(self.sequence)

    @property
    def alpha_carbons(self) -> Float[np.ndarray, "residues 3"]:
        return self.positions[:, CA]

    @property
    def present(self) -> Bool[np.ndarray, "residues 37"]:
        return np.isfinite(self.positions[..., 0])

    @property
    def resolved(self) -> Bool[np.ndarray, " residues"]:
        return np.isfinite(self.alpha_carbons[:, 0])

    @property
    def steps(self) -> Float[np.ndarray, " steps"]:
        """The distance from each alpha carbon to the next; NaN beside an unresolved residue."""
        return np.linalg.norm(np.diff(self.alpha_carbons, axis=0), axis=1)

    @property
    def breaks(self) -> Bool[np.ndarray, " steps"]:
        """Where two resolved neighbours lie too far apart to be bonded."""
        return self.steps > LONGEST_CA_STEP

    def select(self, residues: Int[np.ndarray, " selected"]) -> "Chain":
        return replace(
            self,
            sequence="".join(self.sequence[index] for index in residues),
            residue_ids=[self.residue_ids[index] for index in residues],
            positions=self.positions[residues],
            plddt=None if self.plddt is None else self.plddt[residues],
        )

    def spread_over(self, sequence: str, places: Int[np.ndarray, " residues"]) -> "Chain":
        """The chain within a longer `sequence`, whose other residues are unresolved."""
        longer = Chain.from_sequence(self.name, sequence)
        longer.positions[places] = self.positions
        known = dict(zip(places.tolist(), self.residue_ids, strict=True))
        return replace(
            longer, chain_id=self.chain_id, residue_ids=complete_numbering(known, len(sequence))
        )


def complete_numbering(known: dict[int, ResidueId], length: int) -> list[ResidueId]:
    """Number the residues that are not in `known` to follow their neighbours, without clashes."""
    first = min(known)
    taken = set(known.values())
    ids: list[ResidueId] = []
    for index in range(length):
        if index in known:
            ids.append(known[index])
            continue
        if index < first:
            candidates = [(known[first][0] - first + index, "")]
        else:
            number = ids[-1][0]
            candidates = [(number + 1, ""), *((number, code) for code in string.ascii_uppercase)]
        free = next((candidate for candidate in candidates if candidate not in taken), None)
        ids.append(free or (max(taken)[0] + 1, ""))
        taken.add(ids[-1])
    return ids
