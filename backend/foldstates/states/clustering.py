"""Grouping samples into states as they arrive, with no reference and no number of states."""

from collections import Counter
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.cluster.hierarchy import ClusterNode, fcluster, linkage, to_tree
from scipy.spatial.distance import squareform

from foldstates_client.settings import USUAL_CUTOFF

from ..structures.chain import Chain
from .differences import Differences

# Within the cutoff, a group still splits if its halves are this far apart and a gap lies between
# them: all but a few of their differences exceed those within them by this factor.
_FINEST_SHARE_OF_CUTOFF, _LEAST_CONTRAST, _SHARE_IN_THE_GAP = 0.5, 1.5, 0.05
_SOUND_PLDDT, _ORDERED_PLDDT, _CONFIDENT_PLDDT = 50, 70, 85
_MOST_BROKEN_SHARE = 0.1
_SHORTEST_CA_STEP = 2.5
_SMALLEST_STATE_SHARE = 0.03
_SAMPLES_NUMBERED_SINGLY, _SAMPLES_PER_NUMBERING = 200, 25


class State(NamedTuple):
    members: list[int]
    representative: int
    reliable: bool


class Grouping(NamedTuple):
    states: dict[int, State]  # by state number
    set_aside: dict[int, str]  # the reason, by sample


def flaw(sample: Chain) -> str:
    """Why a prediction should not be trusted as a conformation; empty if it can be."""
    if sample.plddt is None:
        return ""
    broken = sample.breaks | (sample.steps < _SHORTEST_CA_STEP)
    # Disordered tails are often torn, and say nothing against a good core.
    firm = np.minimum(sample.plddt[1:], sample.plddt[:-1]) >= np.median(sample.plddt).clip(max=50)
    if broken[firm].sum() > _MOST_BROKEN_SHARE * firm.sum():
        return "broken chain"
    better_half = np.sort(sample.plddt[sample.resolved])[sample.resolved.sum() // 2 :]
    return "low confidence" if better_half.mean() < _SOUND_PLDDT else ""


class Clusterer:
    """Samples are known by the order in which they were added. Membership ignores that order."""

    def __init__(
        self,
        compared: Bool[np.ndarray, " residues"],
        cutoff: float | None = None,
        linkage_method: str = "average",
    ) -> None:
        self._compared, self._cutoff = compared, cutoff or USUAL_CUTOFF
        self._linkage_method = linkage_method
        self._differences = Differences(compared)
        self._plddts: list[Float[np.ndarray, " compared"]] = []  # NaN for a model without.
        self._flaws: list[str] = []
        self._state_of: dict[int, int] = {}

    def add(self, sample: Chain, *, streaming: bool = True) -> None:
        self._differences.add(sample)
        plddt = np.full(len(sample), np.nan) if sample.plddt is None else sample.plddt
        self._plddts.append(plddt[self._compared])
        self._flaws.append(flaw(sample))
        # Numbers are handed on here, so they do not depend on when anybody looks at the groups.
        added = len(self._flaws)
        if streaming and (added <= _SAMPLES_NUMBERED_SINGLY or added % _SAMPLES_PER_NUMBERING == 0):
            states = self.group().states.items()
            self.inherit({one: number for number, state in states for one in state.members})

    def inherit(self, state_of: Mapping[int, int]) -> None:
        """Take the numbers of an earlier grouping, so that its states keep their colours."""
        self._state_of = dict(state_of)

    def group(self, *, final: bool = False) -> Grouping:
        """A state keeps its number as samples are added. The `final` call closes gaps in them."""
        everyone, sureness = range(len(self._flaws)), self._sureness()
        sound = [sample for sample in everyone if not self._flaws[sample]]
        fewest = max(2.0, _SMALLEST_STATE_SHARE * len(sound or everyone))
        groups = self._groups(sound or list(everyone), fewest)
        # A model without pLDDT is no guess, so in a small set it may stand alone.
        stands_alone = (sureness >= _CONFIDENT_PLDDT) | (np.isnan(sureness) & (fewest == 2))
        kept = [
            members
            for members in groups
            if len(members) >= min(fewest, len(groups[0])) or stands_alone[members].any()
        ]
        numbers = self._numbers(kept)
        if final:
            vacant = sorted(set(range(1, len(kept) + 1)) - set(numbers))
            numbers = [number if number <= len(kept) else vacant.pop(0) for number in numbers]
        in_a_state = {sample for members in kept for sample in members}
        return Grouping(
            {
                number: State(members, self._most_typical(members, sureness), bool(sound))
                for number, members in sorted(zip(numbers, kept, strict=True))
            },
            {
                sample: self._flaws[sample] or "rare"
                for sample in everyone
                if sample not in in_a_state
            },
        )

    def _sureness(self) -> Float[np.ndarray, " samples"]:
        """Mean pLDDT, without the residues that hardly any sample is sure of."""
        plddts = np.array(self._plddts)
        ordered = (plddts >= _ORDERED_PLDDT).sum(axis=0) > 0.1 * np.isfinite(plddts[:, 0]).sum()
        return plddts[:, ordered].mean(axis=1) if ordered.mean() > 0.3 else plddts.mean(axis=1)

    def _groups(self, samples: list[int], fewest: float) -> list[list[int]]:
        """The largest first."""
        if len(samples) == 1:
            return [samples]
        labels = fcluster(self._tree(samples), self._cutoff, "distance")
        wide = (np.array(samples)[labels == label].tolist() for label in np.unique(labels))
        groups = [part for members in wide for part in self._distinct_parts(members, fewest)]
        return sorted(groups, key=lambda members: (-len(members), members))

    def _distinct_parts(self, members: list[int], fewest: float) -> list[list[int]]:
        """Precise samples, such as a transporter's, can show two states closer than the cutoff."""
        if len(members) < 2 * fewest:
            return [members]
        node: ClusterNode = to_tree(self._tree(members))
        while not node.is_leaf() and min(node.left.count, node.right.count) < fewest:
            node = max(node.left, node.right, key=lambda child: (child.count, -child.dist))
        if node.dist < _FINEST_SHARE_OF_CUTOFF * self._cutoff:
            return [members]
        among, halves = self._among(members), [node.left.pre_order(), node.right.pre_order()]
        spreads = [
            among[np.ix_(half, half)].sum() / (len(half) ** 2 - len(half)) for half in halves
        ]
        gap = np.quantile(among[np.ix_(*halves)], _SHARE_IN_THE_GAP)
        if gap < _LEAST_CONTRAST * np.mean(spreads):
            return [members]
        sides = np.argmin([among[:, half].mean(axis=1) for half in halves], axis=0)
        for side, half in enumerate(halves):  # The stragglers join the nearer half.
            sides[half] = side
        parts = (np.array(members)[sides == side].tolist() for side in (0, 1))
        return [finer for part in parts for finer in self._distinct_parts(part, fewest)]

    def _among(self, samples: list[int]) -> Float[np.ndarray, "samples samples"]:
        return self._differences.matrix[np.ix_(samples, samples)]

    def _tree(self, samples: list[int]) -> Float[np.ndarray, "merges 4"]:
        return linkage(squareform(self._among(samples), checks=False), self._linkage_method)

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

    def _most_typical(self, members: list[int], sureness: Float[np.ndarray, " samples"]) -> int:
        """The member closest to the others. Of two that tie, the surer."""
        remoteness = self._among(members).sum(axis=1).round(4)
        return members[np.lexsort((-np.nan_to_num(sureness[members]), remoteness))[0]]
