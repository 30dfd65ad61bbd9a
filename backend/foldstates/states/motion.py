"""What moved between two conformations, and the kind of change (Bryant and Noé, 2024)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.distance import cdist

from ..structures.chain import Chain
from ..structures.editing import laid_on
from ..structures.region import region_text, stretches
from ..structures.secondary import COIL, HELIX, STRAND, ladder, secondary_structure
from ..structures.superposition import Transform, fit, rmsd
from .domains import FLEXIBLE, rigid_domains, screw_of

Kind = Literal["none", "hinge", "rearrangement", "fold switch"]

_FLOPPY_PLDDT = 50
_TORN_LADDER = 9.0
# A fold switch: so many residues turn from helix to strand, or this share refolds in any way.
_FEWEST_SWITCHED, _LEAST_REFOLDED_SHARE = 8, 0.1
# Without a second domain, so many residues must move. With one, this share may and it is a hinge.
_FEWEST_REARRANGED, _MOST_FLEXIBLE_SHARE = 10, 0.2
_LONGEST_HINGE = 8
_AXIS_OVERHANG = 8.0


@dataclass(frozen=True)
class Domain:
    """The first domain is the core. The others' motions are those seen from it."""

    residues: str
    size: int
    rmsd: float  # Of the domain alone.
    rotation: float  # Degrees.
    translation: float  # Å along the axis.
    axis: list[float] | None
    axis_point: list[float] | None  # In the first structure's coordinates.


@dataclass(frozen=True)
class Motion:
    kind: Kind
    domains: list[Domain]
    domain_of: Int[np.ndarray, " residues"]  # FLEXIBLE also where a residue is not paired.
    hinges: Bool[np.ndarray, " residues"]
    flexible: Bool[np.ndarray, " residues"]
    refolded: Bool[np.ndarray, " residues"]
    placement: Transform  # Lays the second structure's core on the first's.
    displacement: Float[np.ndarray, " residues"]  # NaN where a residue is not paired.


def motion_between(first: Chain, second: Chain) -> Motion:
    """Residues are those of `first`."""
    second = laid_on(second, first)
    paired = first.resolved & second.resolved
    start, end = first.alpha_carbons[paired], second.alpha_carbons[paired]
    labels = rigid_domains(start, end)
    placement = fit(end, start, (labels == 0) + 1e-9)
    end = placement(end)

    def spread(values: np.ndarray, elsewhere: object) -> np.ndarray:
        whole = np.full(len(first), elsewhere)
        whole[paired] = values
        return whole

    def domain(number: int) -> Domain:
        own = labels == number
        screw = screw_of(fit(start, end, own.astype(float)), start[own].mean(axis=0))
        return Domain(
            residues=region_text(first, spread(own, False)),
            size=int(own.sum()),
            rmsd=round(rmsd(start[own], end[own]), 2),
            rotation=round(screw.angle, 1) if number else 0.0,
            translation=round(screw.slide, 2) if number else 0.0,
            axis=screw.direction.round(4).tolist() if number else None,
            axis_point=screw.point.round(3).tolist() if number else None,
        )

    domain_of, flexible = spread(labels, FLEXIBLE), spread(labels == FLEXIBLE, False)
    displacement = spread(np.linalg.norm(end - start, axis=1), np.nan)
    kind, refolded = _kind(first, second, domain_of, displacement)
    return Motion(
        kind=kind,
        domains=[domain(number) for number in range(labels.max() + 1)],
        domain_of=domain_of,
        hinges=_hinges(domain_of) & paired,
        flexible=flexible,
        refolded=refolded,
        placement=placement,
        displacement=displacement,
    )


def axis_ends(first: Chain, motion: Motion, number: int) -> Float[np.ndarray, "2 3"]:
    """A stretch of a domain's axis that is long enough to stand out from the domain."""
    domain, points = motion.domains[number], first.alpha_carbons[motion.domain_of == number]
    reach = _AXIS_OVERHANG + np.linalg.norm(points - points.mean(axis=0), axis=1).max()
    return np.array(domain.axis_point) + np.outer([-reach, reach], np.array(domain.axis))


def _hinges(domain_of: Int[np.ndarray, " residues"]) -> Bool[np.ndarray, " residues"]:
    """Where the chain passes from one domain to another."""
    hinges, placed = np.zeros(len(domain_of), bool), np.flatnonzero(domain_of != FLEXIBLE)
    for step in np.flatnonzero(np.diff(domain_of[placed])):
        before, after = placed[step], placed[step + 1]
        hinges[before : after + 1] = after - before <= _LONGEST_HINGE + 1
    return hinges


def _kind(
    first: Chain,
    second: Chain,
    domain_of: Int[np.ndarray, " residues"],
    displacement: Float[np.ndarray, " residues"],
) -> tuple[Kind, Bool[np.ndarray, " residues"]]:
    paired = first.resolved & second.resolved
    before, after = secondary_structure(first), secondary_structure(second)
    switched = paired & (before + after == HELIX + STRAND)
    refolded = switched.copy()
    for ours, kinds, theirs in ((first, before, second), (second, after, first)):
        apart = cdist(theirs.alpha_carbons, theirs.alpha_carbons)
        refolded |= (ladder(ours.alpha_carbons, kinds == STRAND) & (apart > _TORN_LADDER)).any(1)
    refolded |= paired & (before != after) & (domain_of == FLEXIBLE) & (before + after == HELIX)

    # Where neither is sure, or a bare tail waves, nothing has been shown to change.
    sure = [paired if x.plddt is None else x.plddt >= _FLOPPY_PLDDT for x in (first, second)]
    moved = paired & (sure[0] | sure[1]) & (domain_of == FLEXIBLE)
    for stretch in stretches(domain_of == FLEXIBLE):
        if stretch.start == 0 or stretch.stop == len(first):
            moved[stretch] &= (before[stretch] != COIL) | (after[stretch] != COIL)
    refolded &= paired & (sure[0] & sure[1] | switched)

    least_refolded = max(_FEWEST_SWITCHED, _LEAST_REFOLDED_SHARE * paired.sum())
    if switched.sum() >= _FEWEST_SWITCHED or refolded.sum() >= least_refolded:
        return "fold switch", refolded
    mostly_domains = displacement[domain_of > 0].sum() > displacement[moved].sum()
    if mostly_domains and moved.sum() <= _MOST_FLEXIBLE_SHARE * paired.sum():
        return "hinge", refolded
    return "rearrangement" if moved.sum() >= _FEWEST_REARRANGED else "none", refolded
