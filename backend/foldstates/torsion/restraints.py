"""Distances that torsion angles alone do not hold: disulfide bridges, and atoms kept apart."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from ..structures.bonds import disulfides
from ..structures.chain import Chain
from ..structures.residues import CA, CB, SG
from .skeleton import Atoms, Skeleton

_CONTACT = 4.0
_BRIDGE_STIFFNESS, _CONTACT_STIFFNESS = 1000.0, 8.0


class Strains(NamedTuple):
    pairs: Int[np.ndarray, "strains 2"]
    excess: Float[np.ndarray, " strains"]  # The distance less the distance wanted, Å.
    stiffness: Float[np.ndarray, " strains"]

    @property
    def energies(self) -> Float[np.ndarray, " strains"]:
        return self.stiffness * np.square(self.excess)


def _distances(atoms: Atoms, pairs: Int[np.ndarray, "n 2"]) -> Float[np.ndarray, " n"]:
    return np.linalg.norm(atoms[pairs[:, 0]] - atoms[pairs[:, 1]], axis=1)


class Restraints:
    """Asks for nothing that the given structures themselves break."""

    def __init__(self, skeleton: Skeleton, *given: Chain) -> None:
        self._residues = skeleton.residues
        self._given = [skeleton.atoms_of(chain) for chain in given]
        self._solid = np.flatnonzero(np.isin(skeleton.slots, (CA, CB)))
        # The two cross distances hold the angles at the sulfurs.
        bridges = np.array(
            [
                (skeleton.index[first, one], skeleton.index[second, other])
                for first, second in disulfides(given)
                for one, other in ((SG, SG), (CB, SG), (SG, CB))
            ],
            int,
        ).reshape(-1, 2)
        self._bridges = bridges[(bridges >= 0).all(axis=1)]

    def strains(self, atoms: Atoms) -> Strains:
        near = KDTree(atoms[self._solid]).query_pairs(_CONTACT, output_type="ndarray")
        pairs = self._solid[near]
        pairs = pairs[np.diff(self._residues[pairs])[:, 0] > 2]
        allowed = np.min([_distances(given, pairs) for given in self._given], axis=0)
        overlap = _distances(atoms, pairs) - np.minimum(allowed, _CONTACT)
        # A collapsed sample has overlaps by the thousand; the worst are enough to act on.
        worst = np.argsort(overlap)[: min((overlap < 0).sum(), len(self._solid))]

        wanted = np.mean([_distances(given, self._bridges) for given in self._given], axis=0)
        return Strains(
            np.concatenate([self._bridges, pairs[worst]]),
            np.concatenate([_distances(atoms, self._bridges) - wanted, overlap[worst]]),
            np.repeat([_BRIDGE_STIFFNESS, _CONTACT_STIFFNESS], [len(wanted), len(worst)]),
        )
