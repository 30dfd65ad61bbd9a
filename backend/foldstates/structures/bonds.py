"""Which atoms of a chain are bonded."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse
from jaxtyping import Bool, Int
from scipy.spatial.distance import cdist

from foldstates_client.model import LONGEST_CA_STEP

from .chain import Chain
from .residues import PARENT, RING_PARTNER, SG, C, N

_LONGEST_DISULFIDE = 2.5


def disulfides(shapes: Sequence[Chain]) -> Int[np.ndarray, "bridges 2"]:
    """The pairs of residues that are bridged in every shape of a chain."""
    cysteines = np.flatnonzero(shapes[0].present[:, SG])
    sulfurs = [shape.positions[cysteines, SG] for shape in shapes]
    widest = np.max([cdist(points, points) for points in sulfurs], axis=0)
    return cysteines[np.argwhere(np.triu(widest < _LONGEST_DISULFIDE, 1))]


def bonds(shapes: Sequence[Chain]) -> Int[np.ndarray, "bonds 2"]:
    """Pairs of indices among the present atoms."""
    chain = shapes[0]
    # A predicted chain is one piece, however far apart the network left two neighbours.
    predicted = chain.plddt is not None
    joined = predicted | np.all([shape.steps < LONGEST_CA_STEP for shape in shapes], axis=0)
    return bonds_of(chain, joined, disulfides(shapes))


def bonds_of(
    chain: Chain, joined: Bool[np.ndarray, " steps"], bridges: Int[np.ndarray, "bridges 2"]
) -> Int[np.ndarray, "bonds 2"]:
    present = chain.present
    index = np.where(present, np.cumsum(present).reshape(present.shape) - 1, -1)
    pairs = [np.column_stack([index[:-1, C], index[1:, N]])[joined], index[bridges, SG]]
    for partners in (PARENT[chain.types], RING_PARTNER[chain.types]):
        residues, slots = np.nonzero(partners >= 0)
        pairs.append(
            np.column_stack([index[residues, partners[residues, slots]], index[residues, slots]])
        )
    every_pair = np.concatenate(pairs)
    return every_pair[(every_pair >= 0).all(axis=1)]


def bond_graph(bonded: Int[np.ndarray, "bonds 2"], atoms: int) -> scipy.sparse.csr_array:
    one_way = scipy.sparse.csr_array((np.ones(len(bonded)), tuple(bonded.T)), (atoms, atoms))
    return one_way + one_way.T


def pairs_across_angles(bonded: Int[np.ndarray, "bonds 2"]) -> Int[np.ndarray, "angles 2"]:
    graph = bond_graph(bonded, int(bonded.max(initial=0)) + 1)
    return np.column_stack(scipy.sparse.triu(graph @ graph, 1).nonzero())
