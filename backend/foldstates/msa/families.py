"""Clusters of similar sequences, by DBSCAN on one-hot rows (Ester et al., 1996)."""

import numpy as np
import scipy.sparse
from jaxtyping import Int, UInt16
from scipy.sparse.csgraph import connected_components

from .tokens import GAP

_MOST_GAPS, _FEWEST_NEIGHBOURS, _MOST_ROWS, _ROWS_PER_BLOCK = 0.25, 3, 12_000, 1000
# AF-Cluster's radii. Two one-hot rows that differ in n columns are √(2n) apart.
_RADII_AS_MISMATCHES = (np.arange(3, 20.5, 0.5) ** 2 // 2).astype(int)


def find_families(tokens: Int[np.ndarray, "rows residues"]) -> list[list[int]]:
    """Row numbers, the largest cluster first, at the radius that gives most clusters."""
    rows = np.flatnonzero((tokens == GAP).mean(axis=1) <= _MOST_GAPS)
    rows = rows[rows > 0]
    rows = rows[:: len(rows) // (_MOST_ROWS + 1) + 1]
    if len(rows) < _FEWEST_NEIGHBOURS:
        return []
    mismatches = _mismatches(tokens[rows])
    # The radius at which each row becomes a core, counting itself among its neighbours.
    cores = np.array(
        [np.partition(row, _FEWEST_NEIGHBOURS - 1)[_FEWEST_NEIGHBOURS - 1] for row in mismatches]
    )
    parents, links = _spanning_tree(mismatches, cores)
    # One tree serves every radius: a cluster is cores, and each link joins two clusters into one.
    counts = [(cores <= radius).sum() - (links <= radius).sum() for radius in _RADII_AS_MISMATCHES]
    radius = _RADII_AS_MISMATCHES[np.argmax(counts)]
    core, linked = np.flatnonzero(cores <= radius), np.flatnonzero(links <= radius)
    if not len(core):
        return []
    graph = scipy.sparse.csr_array(
        (np.ones(len(linked)), (linked, parents[linked])), mismatches.shape
    )
    nearest = np.array([core[row[core].argmin()] for row in mismatches])
    labels = connected_components(graph, directed=False)[1][nearest]
    labels[mismatches[np.arange(len(rows)), nearest] > radius] = -1
    families = [rows[labels == label].tolist() for label in np.unique(labels[labels >= 0])]
    return sorted(families, key=lambda family: (-len(family), family))


def _mismatches(tokens: Int[np.ndarray, "rows residues"]) -> UInt16[np.ndarray, "rows rows"]:
    mismatches = np.full((len(tokens),) * 2, tokens.shape[1], np.uint16)
    one_hot = np.eye(GAP + 1, dtype=np.float32)[tokens].reshape(len(tokens), -1)
    for start in range(0, len(tokens), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        mismatches[block, start:] -= (one_hot[block] @ one_hot[start:].T).astype(np.uint16)
        mismatches[start:, block] = mismatches[block, start:].T.copy()
    return mismatches


def _spanning_tree(
    mismatches: UInt16[np.ndarray, "rows rows"], cores: UInt16[np.ndarray, " rows"]
) -> tuple[Int[np.ndarray, " rows"], Int[np.ndarray, " rows"]]:
    """Prim's algorithm. Gives each row's parent, and the radius at which both are linked cores."""
    never = np.iinfo(np.int32).max
    parents, links = np.zeros(len(cores), int), np.full(len(cores), never)
    outside, latest = np.ones(len(cores), bool), 0
    for _ in range(len(cores) - 1):
        outside[latest] = False
        radii = np.maximum(np.maximum(mismatches[latest], cores), cores[latest])
        closer = outside & (radii < links)
        links[closer], parents[closer] = radii[closer], latest
        latest = int(np.where(outside, links, never).argmin())
    return parents, links
