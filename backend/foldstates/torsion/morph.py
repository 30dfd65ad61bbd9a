"""Morphs: interpolations between structures of one protein. They are not pathways."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from jaxtyping import Float

from foldstates_client.limits import MOST_RESIDUES, check_length
from foldstates_client.model import LONGEST_CA_STEP

from ..errors import FoldStatesError
from ..structures.bonds import bonds, pairs_across_angles
from ..structures.chain import Chain
from ..structures.editing import laid_on, main_chain
from ..structures.residues import CA
from ..structures.superposition import fit
from .band import near_pairs
from .following import steered_frames
from .joints import Joints
from .restraints import Restraints
from .rings import closed
from .skeleton import DIHEDRAL, Internal, Skeleton
from .springs import one_thread
from .steering import Steering
from .vectors import wrapped

_FEWEST_RESIDUES, _MOST_OVERLAPS_PER_RESIDUE = 5, 0.5
_STIFFNESS = 2.0
_CLEARANCE = 3.4


@one_thread()
def morph(stops: Sequence[Chain], frames_per_leg: int) -> list[Chain]:
    """Frames through the stops as they lie in space, on the atoms that all of them have."""
    stops = _common_atoms(stops)
    check_length(len(stops[0]), stops[0].name, most=MOST_RESIDUES)
    whole, bonded = Skeleton(stops[0]), bonds(stops)
    # The main chain is steered, and the rest is hung on it afterwards.
    main = Skeleton(main_chain(stops[0]))
    joined = np.any([stop.steps < LONGEST_CA_STEP for stop in stops], axis=0)
    joints, angles = Joints(main, joined, stiffness=_STIFFNESS), pairs_across_angles(bonded)
    times = np.linspace(0, 1, frames_per_leg + 1)
    if any(map(_is_collapsed, stops)):  # No route could keep such a chain clear of itself.
        legs = ([*_unsteered(whole, one, end, times[1:-1]), end] for one, end in pairwise(stops))
        return [stops[0], *(frame for leg in legs for frame in leg)]

    frames = [stops[0]]
    for start, end in pairwise(stops):
        if frames_per_leg > 1:
            restraints = Restraints(main, start, end, clearance=_CLEARANCE)
            steering = Steering(joints, main.alpha_carbons, restraints)
            internal = _interpolated(main, start, end, times)
            atoms = np.empty((len(times) - 2, len(whole.slots), 3))
            atoms[:, whole.spine] = steered_frames(steering, internal, start, end, joined)[
                :, main.spine
            ]
            whole.with_branches(atoms, _interpolated(whole, start, end, times[1:-1]))
            ends = np.array([whole.atoms_of(start), whole.atoms_of(end)])
            frames += map(whole.chain_of, closed(atoms, ends, bonded, angles))
        frames.append(end)
    return frames


def _is_collapsed(chain: Chain) -> bool:
    return len(near_pairs(chain.alpha_carbons[None], 3.0)) > _MOST_OVERLAPS_PER_RESIDUE * len(chain)


def _unsteered(
    skeleton: Skeleton, start: Chain, end: Chain, times: Float[np.ndarray, " frames"]
) -> list[Chain]:
    first, last = skeleton.atoms_of(start), skeleton.atoms_of(end)
    built = zip(times, skeleton.build(_interpolated(skeleton, start, end, times)), strict=True)
    return [
        skeleton.chain_of(fit(atoms, first + time * (last - first), np.ones(len(atoms)))(atoms))
        for time, atoms in built
    ]


def _interpolated(
    skeleton: Skeleton, start: Chain, end: Chain, times: Float[np.ndarray, " frames"]
) -> Internal:
    first, last = skeleton.measure(np.array([skeleton.atoms_of(start), skeleton.atoms_of(end)]))
    change = last - first
    change[:, DIHEDRAL] = wrapped(change[:, DIHEDRAL])
    return first + times[:, None, None] * change


def _common_atoms(chains: Sequence[Chain]) -> list[Chain]:
    """Each chain's coordinates on the first one's residues."""
    first = chains[0]
    positions = np.array([laid_on(chain, first).positions for chain in chains])
    positions[:, np.isnan(positions).any(axis=0)] = np.nan
    shared = np.flatnonzero(np.isfinite(positions[0, :, CA, 0]))
    if len(shared) < _FEWEST_RESIDUES:
        raise FoldStatesError(f"A morph needs {_FEWEST_RESIDUES} residues that all its stops have.")
    return [replace(first, positions=laid_out).select(shared) for laid_out in positions]
