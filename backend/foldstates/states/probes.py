"""The residue pairs whose distance best tells two states apart, for planning an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial.distance import cdist

from ..structures.chain import Chain

# For each method, the Cα distances that the shorter and the longer of the two should lie within.
_RANGES = {
    "cross-link": ((0, 25), (32, np.inf)),
    "DEER": ((18, 60), (18, 60)),
    "FRET": ((30, 80), (30, 80)),
}
_LEAST_CHANGE, _NOISE = 3.0, 1.5
_LEAST_PLDDT = 60
_BURIAL_RADIUS, _MOST_NEIGHBOURS = 10.0, 19
_CANDIDATES, _PAIRS_PER_METHOD, _SPACING = 1500, 4, 4


@dataclass(frozen=True)
class Probe:
    """Distances are the mean between Cα atoms, in Å, and spreads are standard deviations."""

    residues: tuple[str, str]
    letters: tuple[str, str]
    distances: tuple[float, float]
    spreads: tuple[float, float]
    suits: list[str]


def telling_pairs(first: Sequence[Chain], second: Sequence[Chain]) -> list[Probe]:
    """Best first. Each state is its members, led by its representative, all on one sequence."""
    leaders = first[0], second[0]
    maps = np.array([cdist(chain.alpha_carbons, chain.alpha_carbons) for chain in leaders])
    usable = _can_be_labelled(leaders[0], maps[0]) & _can_be_labelled(leaders[1], maps[1])
    change = np.triu(np.nan_to_num(np.abs(maps[0] - maps[1]))) * np.outer(usable, usable)

    found: dict[tuple[int, int], tuple[float, Probe]] = {}
    for method in (*_RANGES, None):
        if method is None and found:  # No method fits, but the pairs are still worth seeing.
            break
        fitting = change * _suits(maps, method)
        pairs = np.argwhere(fitting >= _LEAST_CHANGE)
        pairs = pairs[np.argsort(-fitting[tuple(pairs.T)], kind="stable")[:_CANDIDATES]]
        by_state = [_distances(members, pairs) for members in (first, second)]
        means, spreads = (
            np.array([f(d, axis=0) for d in by_state]) for f in (np.nanmean, np.nanstd)
        )
        merits = np.abs(means[0] - means[1]) / np.sqrt(np.square(spreads).sum(axis=0) + _NOISE**2)
        merits *= _suits(means, method) & (np.abs(means[0] - means[1]) >= _LEAST_CHANGE)
        for _ in range(_PAIRS_PER_METHOD):
            if not merits.any():
                break
            best = int(merits.argmax())
            one, other = pairs[best].tolist()
            labels, letters = leaders[0].labels, leaders[0].sequence
            found[one, other] = (
                merits[best],
                Probe(
                    (labels[one], labels[other]),
                    (letters[one], letters[other]),
                    tuple(means[:, best].round(1).tolist()),
                    tuple(spreads[:, best].round(1).tolist()),
                    [name for name in _RANGES if _suits(means[:, best : best + 1], name)[0]],
                ),
            )
            merits[(np.abs(pairs - pairs[best]) <= _SPACING).all(axis=1)] = 0
    return [probe for _, probe in sorted(found.values(), key=lambda item: -item[0])]


def _can_be_labelled(
    chain: Chain, distances: Float[np.ndarray, "residues residues"]
) -> Bool[np.ndarray, " residues"]:
    exposed = chain.resolved & ((distances < _BURIAL_RADIUS).sum(axis=1) <= _MOST_NEIGHBOURS)
    return exposed if chain.plddt is None else exposed & (chain.plddt >= _LEAST_PLDDT)


def _suits(
    distances: Float[np.ndarray, "2 *pairs"], method: str | None
) -> Bool[np.ndarray, "*pairs"]:
    if method is None:
        return np.ones(distances.shape[1:], bool)
    ends = zip((distances.min(axis=0), distances.max(axis=0)), _RANGES[method], strict=True)
    return np.all([(least <= end) & (end <= most) for end, (least, most) in ends], axis=0)


def _distances(members: Sequence[Chain], pairs: np.ndarray) -> Float[np.ndarray, "members pairs"]:
    points = np.array([member.alpha_carbons for member in members])
    return np.linalg.norm(points[:, pairs[:, 0]] - points[:, pairs[:, 1]], axis=-1)
