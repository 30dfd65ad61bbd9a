"""Atoms that are too close without being bonded."""

import numpy as np
from jaxtyping import Int
from scipy.spatial import KDTree

from ..structures.bonds import bond_graph
from ..structures.residues import ATOM_NAMES
from ..structures.superposition import fit
from .skeleton import Atoms, Skeleton
from .springs import Energy, Springs
from .vectors import lengths

CLASH = 2.2
_CONTACT, _POLAR_CONTACT, _SKIN = 3.0, 2.5, 1.5
_IS_POLAR = np.array([name[0] in "NO" for name in ATOM_NAMES])


class Sterics:
    def __init__(self, skeleton: Skeleton, bonded: Int[np.ndarray, "bonds 2"]) -> None:
        self._polar = _IS_POLAR[skeleton.slots]
        graph = bond_graph(bonded, len(self._polar))
        self._within_two = graph + graph @ graph
        self._within_three = self._within_two + self._within_two @ graph

    def clashes(self, atoms: Atoms) -> int:
        """Pairs that are neither bonded nor bonded to the same atom."""
        pairs = KDTree(atoms).query_pairs(CLASH, output_type="ndarray")
        return int((self._within_two[tuple(pairs.T)] == 0).sum()) if len(pairs) else 0

    def energy(self, stiffness: float) -> Energy:
        """It lists the near pairs anew only when some distance may have changed enough."""
        listed: list[tuple[Atoms, Energy]] = []

        def energy(atoms: Atoms) -> tuple[float, Atoms]:
            if not listed or _largest_shift(atoms, listed[0][0]) > _SKIN / 2:
                tree = KDTree(atoms, balanced_tree=False)
                pairs = tree.query_pairs(_CONTACT + _SKIN, output_type="ndarray")
                pairs = pairs[self._within_three[tuple(pairs.T)] == 0] if len(pairs) else pairs
                least = np.where(self._polar[pairs].all(axis=1), _POLAR_CONTACT, _CONTACT)
                listed[:] = [
                    (atoms, Springs.of(pairs, least, np.inf, stiffness).energy(len(atoms)))
                ]
            return listed[0][1](atoms)

        return energy


def _largest_shift(atoms: Atoms, earlier: Atoms) -> float:
    return float(lengths(fit(atoms, earlier, np.ones(len(atoms)))(atoms) - earlier).max())
