"""Morphs: interpolations between structures of one protein. They are not pathways."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from foldstates_client.limits import MOST_RESIDUES, check_length

from ..structures.chain import Chain
from ..structures.editing import laid_on
from ..structures.residues import CA
from .restraints import Restraints
from .screws import Screws, turns_between
from .skeleton import DIHEDRAL, Internal, Skeleton
from .steering import steer

_WINDING_PROBES = 41


def morph(stops: Sequence[Chain], frames_per_leg: int) -> list[Chain]:
    """Frames through the stops as they lie in space, on the atoms that all of them have."""
    stops = _common_atoms(stops)
    check_length(len(stops[0]), stops[0].name, most=MOST_RESIDUES)
    skeleton = Skeleton(stops[0])
    frames = [stops[0]]
    for start, end in pairwise(stops):
        frames += [*_between(skeleton, start, end, frames_per_leg), end]
    return frames


def _between(skeleton: Skeleton, start: Chain, end: Chain, steps: int) -> list[Chain]:
    """Interpolate the internal coordinates, and steer the backbone so that domains stay whole."""
    first_atoms, last_atoms = skeleton.atoms_of(start), skeleton.atoms_of(end)
    residue_turns = turns_between(start.alpha_carbons, end.alpha_carbons)
    guide = Screws.reaching(first_atoms, last_atoms, residue_turns[skeleton.residues])
    first = skeleton.measure(first_atoms)
    change = _change_along(guide, skeleton)
    restraints = Restraints(skeleton, start, end)
    frames = []
    turns = np.zeros(len(skeleton.free_places))
    for step in range(1, steps):
        time = step / steps
        fading = (steps - step) / (steps - step + 1)  # The steering must be gone by the end.
        points = guide.at(time)[skeleton.alpha_carbons]
        pose = steer(skeleton, first + time * change, fading * turns, points, restraints)
        frames.append(skeleton.chain_of(pose.atoms))
        turns = pose.turns
    return frames


def _change_along(guide: Screws, skeleton: Skeleton) -> Internal:
    """Dihedrals turn the short way, except where the guide turns the backbone the long way.

    Against the guide, a torsion would gather a whole turn of twist and let it go in one frame.
    """
    path = np.array([skeleton.measure(guide.at(t)) for t in np.linspace(0, 1, _WINDING_PROBES)])
    change = path[-1] - path[0]
    change[:, DIHEDRAL] = (change[:, DIHEDRAL] + np.pi) % (2 * np.pi) - np.pi
    followed = np.unwrap(path[:, skeleton.spine, DIHEDRAL], axis=0)
    windings = followed[-1] - followed[0] - change[skeleton.spine, DIHEDRAL]
    # A peptide bond or a proline ring hands its winding to the free torsion before it.
    free = skeleton.free_places
    change[skeleton.spine[free], DIHEDRAL] += np.add.reduceat(windings, free)
    return change


def _common_atoms(chains: Sequence[Chain]) -> list[Chain]:
    """Each chain's coordinates on the first one's residues. A mutated residue ends at Cβ."""
    first = chains[0]
    positions = np.array([laid_on(chain, first).positions for chain in chains])
    positions[:, np.isnan(positions).any(axis=0)] = np.nan
    shared = np.flatnonzero(np.isfinite(positions[0, :, CA, 0]))
    return [replace(first, positions=laid_out).select(shared) for laid_out in positions]
