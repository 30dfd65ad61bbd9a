"""Grouping samples into states as they arrive, with no reference and no number of states."""

from collections import Counter
from itertools import count
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

from ..structures.chain import Chain

# Groups merge until their mean difference in Cα-Cα distances reaches this, in Å.
_MERGE_LIMIT = 2.5
# A residue counts for nothing at the first pLDDT, and in full at the second.
_CONFIDENCE_RAMP = (40, 70)
_SOUND_PLDDT, _CONFIDENT_PLDDT = 50, 85
_MOST_BROKEN_SHARE = 0.1
_SHORTEST_CA_STEP = 2.5
_SMALLEST_STATE_SHARE = 0.03
# Long chains are compared on evenly spaced residues, which describe their shape as well.
_MOST_RESIDUES_COMPARED = 256
_SAMPLES_NUMBERED_SINGLY, _SAMPLES_PER_NUMBERING = 200, 25


class State(NamedTuple):
    members: list[int]
    representative: int
    reliable: bool


class Grouping(NamedTuple):
    states: dict[int, State]  # by state number
    set_aside: dict[int, str]  # the reason, by sample


def evenly_spaced(sample: Chain, most: int) -> Int[np.ndarray, " residues"]:
    resolved = np.flatnonzero(sample.resolved)
    return resolved[:: -(-len(resolved) // most)]


def confidence(sample: Chain) -> Float[np.ndarray, " residues"]:
    """How much each residue's place counts, up to 1."""
    if sample.plddt is None:
        return np.ones(len(sample))
    return np.interp(sample.plddt, _CONFIDENCE_RAMP, (0.01, 1))


def flaw(sample: Chain) -> str:
    """Why a prediction should not be trusted as a conformation; empty if it can be."""
    if sample.plddt is None:
        return ""
    broken = sample.breaks | (sample.steps < _SHORTEST_CA_STEP)
    if broken.mean() > _MOST_BROKEN_SHARE:
        return "broken chain"
    # The better half, so that long disordered tails do not condemn a good core.
    better_half = np.sort(sample.plddt)[len(sample) // 2 :]
    return "low confidence" if better_half.mean() < _SOUND_PLDDT else ""


class Clusterer:
    """Samples are known by the order in which they were added. Membership ignores that order."""

    def __init__(self) -> None:
        self._distance_maps: list[Float[np.ndarray, "residues residues"]] = []
        self._confidence: list[Float[np.ndarray, " residues"]] = []
        self._differences: Float[np.ndarray, "samples samples"] = np.zeros((0, 0))
        self._flaws: list[str] = []
        self._confident: list[bool] = []
        self._state_of: dict[int, int] = {}

    def add(self, sample: Chain) -> None:
        compared = evenly_spaced(sample, _MOST_RESIDUES_COMPARED)
        points = sample.alpha_carbons[compared]
        self._distance_maps.append(cdist(points, points).astype(np.float32))
        self._confidence.append(confidence(sample)[compared].astype(np.float32))
        self._flaws.append(flaw(sample))
        plddt = sample.plddt
        self._confident.append(plddt is not None and plddt[compared].mean() >= _CONFIDENT_PLDDT)

        newest = len(self._flaws) - 1
        self._differences = np.pad(self._differences, (0, 1))
        row = [self._difference(newest, other) for other in range(newest + 1)]
        self._differences[newest] = self._differences[:, newest] = row
        # Numbers are handed on here, so they do not depend on when anybody looks at the groups.
        if newest < _SAMPLES_NUMBERED_SINGLY or newest % _SAMPLES_PER_NUMBERING == 0:
            states = self.group().states.items()
            self._state_of = {one: number for number, state in states for one in state.members}

    def group(self, *, final: bool = False) -> Grouping:
        """A state keeps its number as samples are added. The `final` call closes gaps in them."""
        everyone = range(len(self._flaws))
        sound = [sample for sample in everyone if not self._flaws[sample]]
        groups = self._groups(sound or list(everyone))
        smallest = min(_SMALLEST_STATE_SHARE * len(everyone), len(groups[0]))
        kept = [
            members
            for members in groups
            if len(members) >= smallest or any(self._confident[sample] for sample in members)
        ]
        numbers = self._numbers(kept)
        if final:
            vacant = sorted(set(range(1, len(kept) + 1)) - set(numbers))
            numbers = [number if number <= len(kept) else vacant.pop(0) for number in numbers]
        numbered = sorted(zip(numbers, kept, strict=True))
        in_a_state = {sample for members in kept for sample in members}
        return Grouping(
            {
                number: State(members, self._most_central(members), reliable=bool(sound))
                for number, members in numbered
            },
            {
                sample: self._flaws[sample] or "rare"
                for sample in everyone
                if sample not in in_a_state
            },
        )

    def _difference(self, first: int, second: int) -> float:
        # Floppy in both samples is noise; confident in either is a real difference.
        weights = np.maximum(self._confidence[first], self._confidence[second])
        squared = np.square(self._distance_maps[first] - self._distance_maps[second])
        return float(np.sqrt(weights @ squared @ weights) / weights.sum())

    def _groups(self, samples: list[int]) -> list[list[int]]:
        """By average linkage, largest first."""
        if len(samples) == 1:
            return [samples]
        tree = linkage(squareform(self._differences[np.ix_(samples, samples)]), "average")
        labels = fcluster(tree, _MERGE_LIMIT, "distance")
        groups = [np.array(samples)[labels == label].tolist() for label in np.unique(labels)]
        return sorted(groups, key=lambda members: (-len(members), members))

    def _numbers(self, groups: list[list[int]]) -> list[int]:
        """Each earlier state's number goes to the group that holds most of its members."""
        overlaps = Counter(
            (group, self._state_of[sample])
            for group, members in enumerate(groups)
            for sample in members
            if sample in self._state_of
        )
        inherited: dict[int, int] = {}
        for (group, number), _ in sorted(overlaps.items(), key=lambda item: (-item[1], item[0][1])):
            if group not in inherited and number not in inherited.values():
                inherited[group] = number
        unused = (number for number in count(1) if number not in inherited.values())
        return [inherited.get(group) or next(unused) for group in range(len(groups))]

    def _most_central(self, members: list[int]) -> int:
        return members[int(self._differences[np.ix_(members, members)].sum(axis=1).argmin())]
