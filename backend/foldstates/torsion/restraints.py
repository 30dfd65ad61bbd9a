"""Distances that torsion angles alone do not hold: disulfide bridges, and atoms kept apart."""

import numpy as np
from jaxtyping import Int
from scipy.spatial import KDTree

from ..structures.bonds import disulfides
from ..structures.chain import Chain
from ..structures.residues import CA, CB, SG
from .skeleton import Atoms, Skeleton
from .springs import Springs, distances

_BRIDGE_STIFFNESS, _CONTACT_STIFFNESS = 1000.0, 8.0


def bridge_pairs(
    skeleton: Skeleton, bridges: Int[np.ndarray, "bridges 2"]
) -> Int[np.ndarray, "n 3 2"]:
    """For each, the bond and then the two cross distances that hold the angles at the sulfurs."""
    pairs = skeleton.index[bridges[:, None], np.array([(SG, SG), (CB, SG), (SG, CB)])]
    return pairs[(pairs >= 0).all(axis=(1, 2))]


class Restraints:
    """Asks for nothing that the given structures themselves break."""

    def __init__(self, skeleton: Skeleton, *given: Chain, clearance: float) -> None:
        self._clearance = clearance  # Between Cα and Cβ atoms.
        self._residues = skeleton.residues
        self._given = np.array([skeleton.atoms_of(chain) for chain in given])
        self._solid = np.flatnonzero(np.isin(skeleton.slots, (CA, CB)))
        pairs = bridge_pairs(skeleton, disulfides(given)).reshape(-1, 2)
        wanted = distances(self._given, pairs).mean(axis=0)
        self._bridges = Springs.of(pairs, wanted, wanted, _BRIDGE_STIFFNESS)

    def __call__(self, atoms: Atoms) -> Springs:
        """Those that are strained."""
        near = KDTree(atoms[self._solid], balanced_tree=False).query_pairs(
            self._clearance, output_type="ndarray"
        )
        pairs = self._solid[near]
        pairs = pairs[np.diff(self._residues[pairs])[:, 0] > 2]
        allowed = np.minimum(distances(self._given, pairs).min(axis=0), self._clearance)
        overlap = distances(atoms, pairs) - allowed
        # A collapsed sample has overlaps by the thousand; the worst are enough to act on.
        worst = np.argsort(overlap)[: min((overlap < 0).sum(), len(self._solid))]
        contacts = Springs.of(pairs[worst], allowed[worst], np.inf, _CONTACT_STIFFNESS)
        return Springs.together([self._bridges, contacts])
