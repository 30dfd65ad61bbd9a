"""How close two structures are, and all that can be said of the change between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tmtools
from jaxtyping import Bool

from ..errors import FoldStatesError
from ..structures.chain import Chain
from ..structures.editing import laid_on
from ..structures.pairing import pair_resolved
from ..structures.region import region_text, residues_in
from ..structures.superposition import rmsd
from ..structures.tm_score import tm_score
from .motion import Domain, Kind, Motion, motion_between
from .probes import Probe, telling_pairs

_FEWEST_PAIRS_IN_A_REGION = 4


class Score(NamedTuple):
    tm_score: float
    rmsd: float
    paired_residues: int


class Relation(NamedTuple):
    """What takes too long to find for every sample."""

    tm_align: float
    identity: float
    motion: str


@dataclass(frozen=True)
class Comparison:
    """See docs/comparing.md. Residues are those of the first structure."""

    first: str
    second: str
    tm_score: float
    tm_align: float
    rmsd: float
    paired_residues: int
    identity: float
    region: str | None
    region_tm_score: float | None
    region_rmsd: float | None
    region_paired_residues: int | None
    motion: Kind
    domains: list[Domain]
    hinges: str
    flexible: str
    refolded: str
    pairs: list[Probe]
    displacement: dict[str, float]


def score(model: Chain, reference: Chain) -> Score:
    """TM-score and RMSD over all Cα atoms that pair by sequence, normalised by their number."""
    in_model, in_reference, _ = pair_resolved(model, reference)
    return _score(model.alpha_carbons[in_model], reference.alpha_carbons[in_reference])


def region_score(
    model: Chain, reference: Chain, inside: Bool[np.ndarray, " residues"]
) -> Score | None:
    """Of the residues `inside` the model, fitted on their own. None if the reference lacks them."""
    in_model, in_reference, _ = pair_resolved(model, reference)
    kept = inside[in_model]
    if kept.sum() < _FEWEST_PAIRS_IN_A_REGION:
        return None
    return _score(model.alpha_carbons[in_model[kept]], reference.alpha_carbons[in_reference[kept]])


def tm_align(first: Chain, second: Chain) -> float:
    """TM-align chooses its own pairing. The larger normalisation is the one in Cfold's paper."""
    one, other = (chain.select(np.flatnonzero(chain.resolved)) for chain in (first, second))
    aligned = tmtools.tm_align(one.alpha_carbons, other.alpha_carbons, one.sequence, other.sequence)
    return float(max(aligned.tm_norm_chain1, aligned.tm_norm_chain2))


def relation(first: Chain, second: Chain) -> Relation:
    kind = motion_between(first, second).kind
    return Relation(round(tm_align(first, second), 4), _identity(first, second), kind)


def compare_chains(
    first: Sequence[Chain],
    second: Sequence[Chain],
    region: str | None = None,
    *,
    with_tm_align: bool = True,  # It takes seconds for a large protein.
) -> tuple[Comparison, Motion]:
    """Each side is one structure, or a state's representative and then its other members."""
    one, other = first[0], second[0]
    whole, motion = score(one, other), motion_between(one, other)
    part = region_score(one, other, residues_in(one, region)) if region else None
    if region and part is None:
        raise FoldStatesError(f"{one.name} and {other.name} share too few residues in {region}.")
    moves = motion.displacement.round(2).tolist()
    comparison = Comparison(
        first=one.name,
        second=other.name,
        tm_score=round(whole.tm_score, 4),
        tm_align=round(tm_align(one, other), 4) if with_tm_align else np.nan,
        rmsd=round(whole.rmsd, 3),
        paired_residues=whole.paired_residues,
        identity=_identity(one, other),
        region=region,
        region_tm_score=round(part.tm_score, 4) if part else None,
        region_rmsd=round(part.rmsd, 3) if part else None,
        region_paired_residues=part.paired_residues if part else None,
        motion=motion.kind,
        domains=motion.domains,
        hinges=region_text(one, motion.hinges),
        flexible=region_text(one, motion.flexible),
        refolded=region_text(one, motion.refolded),
        pairs=telling_pairs(*([laid_on(chain, one) for chain in side] for side in (first, second))),
        displacement={at: move for at, move in zip(one.labels, moves, strict=True) if move >= 0},
    )
    return comparison, motion


def _identity(first: Chain, second: Chain) -> float:
    in_first, in_second, _ = pair_resolved(first, second)
    return round(float((first.types[in_first] == second.types[in_second]).mean()), 3)


def _score(points: np.ndarray, targets: np.ndarray) -> Score:
    return Score(tm_score(points, targets), rmsd(points, targets), len(points))
