"""How much two samples differ, counting only what at least one of them is sure of."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..structures.chain import Chain
from ..structures.region import stretches

# A residue counts for nothing at the first pLDDT, and in full at the second.
_CONFIDENCE_RAMP = (40, 70)
_LINKER_PLDDT, _SHORTEST_LINKER = 55, 4
# Parts between linkers are one body if so many of their Cα pairs are so close.
_CONTACT, _FEWEST_CONTACTS = 9.0, 12
_LEAST_WEIGHT = 1e-4
_MOST_PAIRS, _SAMPLES_PER_BLOCK = 8192, 512


def confidence(sample: Chain) -> Float[np.ndarray, " residues"]:
    """How much each residue's place counts, up to 1."""
    if sample.plddt is None:
        return sample.resolved.astype(float)
    return np.interp(sample.plddt, _CONFIDENCE_RAMP, (0.01, 1)) * sample.resolved


def bodies(sample: Chain) -> Int[np.ndarray, " residues"]:
    """Residues share a number unless only an unconfident linker holds them together."""
    parts = np.zeros(len(sample), int)
    if sample.plddt is None:
        return parts
    loose = sample.plddt < _LINKER_PLDDT
    for stretch in stretches(loose):
        if stretch.stop - stretch.start >= _SHORTEST_LINKER:
            parts[(stretch.start + stretch.stop) // 2 :] += 1
    firm = np.flatnonzero(~loose & sample.resolved)
    if len(np.unique(parts[firm])) < 2:
        return np.zeros_like(parts)
    touching = KDTree(sample.alpha_carbons[firm]).query_pairs(_CONTACT, output_type="ndarray")
    contacts = np.zeros((parts[-1] + 1,) * 2, int)
    np.add.at(contacts, tuple(parts[firm[touching]].T), 1)
    return connected_components(contacts >= _FEWEST_CONTACTS, directed=False)[1][parts]


class Differences:
    """The weighted root-mean-square difference of Cα distances, in Å, for every two samples."""

    def __init__(self, compared: Bool[np.ndarray, " residues"]) -> None:
        residues = np.flatnonzero(compared)
        pairs = residues[np.array(np.triu_indices(len(residues), 1))]
        # A fixed sample of the pairs describes a long chain as well as all of them.
        chosen = np.random.RandomState(0).permutation(pairs.shape[1])[:_MOST_PAIRS]
        self._first, self._second = pairs[:, np.sort(chosen)]
        self._rows: list[Float[np.ndarray, "2 pairs"]] = []
        self._matrix: Float[np.ndarray, "samples samples"] = np.zeros((0, 0))

    def add(self, sample: Chain) -> None:
        first, second, points = self._first, self._second, sample.alpha_carbons
        trust, body = confidence(sample), bodies(sample)
        weights = trust[first] * trust[second]
        weights *= np.where(body[first] == body[second], 1, _LEAST_WEIGHT)
        distances = np.nan_to_num(np.linalg.norm(points[first] - points[second], axis=1))
        self._rows.append(np.array([distances, weights], np.float32))

    @property
    def matrix(self) -> Float[np.ndarray, "samples samples"]:
        known, count = len(self._matrix), len(self._rows)
        if known < count:
            self._matrix = np.pad(self._matrix, (0, count - known))
        for start in range(known, count, _SAMPLES_PER_BLOCK):
            new = slice(start, min(count, start + _SAMPLES_PER_BLOCK))
            for other_start in range(0, new.stop, _SAMPLES_PER_BLOCK):
                other = slice(other_start, min(new.stop, other_start + _SAMPLES_PER_BLOCK))
                self._matrix[new, other] = block = self._between(new, other)
                self._matrix[other, new] = block.T
        np.fill_diagonal(self._matrix, 0)
        return self._matrix

    def _between(self, some: slice, others: slice) -> Float[np.ndarray, "some others"]:
        """A pair weighs the sum of its two weights, so that all of it is matrix products."""

        def one_way(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            (distances, weights), (other_distances, other_weights) = ours, theirs
            present, weighted = (other_weights > 0).T.astype(float), weights * distances
            squares = (weighted * distances) @ present + weights @ np.square(other_distances).T
            return np.array([squares - 2 * weighted @ other_distances.T, weights @ present])

        first, second = (np.stack(self._rows[part], 1, dtype=float) for part in (some, others))
        squares, total = one_way(first, second) + one_way(second, first).swapaxes(1, 2)
        # Two constructs with nothing in common are as unlike as can be.
        means = np.divide(squares, total, out=np.full_like(total, 1e4), where=total > 0)
        return np.sqrt(means.clip(0)).round(5)
