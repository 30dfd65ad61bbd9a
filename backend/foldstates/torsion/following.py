"""A main chain with given bonds and angles that follows a route from one shape to another."""

import numpy as np
from jaxtyping import Bool
from scipy.ndimage import binary_dilation

from ..structures.chain import Chain
from ..structures.residues import CA, C, N
from .band import Frames, relaxed, springs_like
from .joints import Joints
from .route import Route, plan_route
from .skeleton import DIHEDRAL, Atoms, Internal, Skeleton
from .springs import dihedral_energy
from .steering import Steering
from .vectors import axes_of, lengths, wrapped

_HELD_STIFFNESS = 3.0  # Of ω and proline's φ.
_SPINE_STIFFNESSES = (100.0, 100.0)  # For bonds, and across angles.
_SOUND_ENOUGH, _SOUNDING_STEPS = np.radians(20), 60
_SOUNDING_REACH = 12  # Atoms along the spine, to each side of a fault.
_ASTRAY = 1.0


def steered_frames(
    steering: Steering, internal: Internal, start: Chain, end: Chain, joined: np.ndarray
) -> Atoms:
    """The frames between the ends, with `internal`'s bonds and angles, on a route of their own."""
    joints, skeleton = steering.joints, steering.joints.skeleton
    built = skeleton.build(internal)
    route = plan_route(start.alpha_carbons, end.alpha_carbons, built[:, steering.guided], joined)
    sketch = _sketched(skeleton, built, route, start, end)
    measured = skeleton.measure(sketch)
    misfits = np.abs(wrapped(measured - internal))[:, skeleton.spine]
    misfits[:, :3] = misfits[:, joints.places, joints.kinds] = 0
    if (unsound := misfits.max(axis=(0, 2)) > _SOUND_ENOUGH).any():
        free = binary_dilation(unsound, iterations=_SOUNDING_REACH)
        sketch[:, skeleton.spine] = _made_sound(joints, sketch, built, internal, joined, free)
        measured = skeleton.measure(sketch)
    rests = internal.copy()
    rests[:, skeleton.spine[3:], DIHEDRAL] = measured[:, skeleton.spine[3:], DIHEDRAL]
    rests[:, joints.atoms, joints.kinds] = measured[:, joints.atoms, joints.kinds]

    frames, turns = [], np.zeros(len(joints.places))
    for frame in range(1, len(route) - 1):
        rest, guide = rests[frame], sketch[frame, steering.guided]
        pose = steering.steer(rest, turns, guide)
        if lengths(pose.atoms[steering.guided] - guide).max() > _ASTRAY:
            exact = np.where(skeleton.on_spine[:, None], measured[frame], rest)
            eased = steering.ease(exact, rest, guide)
            pose = min(pose, eased, key=lambda tried: tried.cost)
        frames.append(pose.atoms)
        turns = pose.turns
    return np.array(frames)


def _made_sound(
    joints: Joints,
    sketch: Atoms,
    built: Atoms,
    internal: Internal,
    joined: Bool[np.ndarray, " steps"],
    free: Bool[np.ndarray, " spine"],
) -> Frames:
    """The sketch's spine with bonds and angles so near to `built`'s that torsions can follow it."""
    spine = joints.skeleton.spine
    pieces = np.append(0, np.cumsum(~joined))[joints.skeleton.residues[spine]]
    held = np.setdiff1d(3 + np.flatnonzero(free[3:] | free[:-3]), joints.places)
    chemistry = []
    for span, stiffness in enumerate(_SPINE_STIFFNESSES, 1):
        pairs = np.add.outer(np.arange(span, len(spine)), [-span, 0])
        in_one_piece = pieces[pairs[:, 0]] == pieces[pairs[:, 1]]
        chemistry.append(springs_like(built[:, spine], pairs[in_one_piece], stiffness))
    alphas = np.searchsorted(spine, joints.skeleton.alpha_carbons)
    in_each_frame = np.add.outer(len(spine) * np.arange(len(sketch)), held).ravel()
    twist = dihedral_energy(
        in_each_frame, internal[:, spine[held], DIHEDRAL].ravel(), _HELD_STIFFNESS
    )
    return relaxed(sketch[:, spine], alphas, chemistry, twist, steps=_SOUNDING_STEPS, free=free)


def _sketched(skeleton: Skeleton, built: Atoms, route: Route, start: Chain, end: Chain) -> Atoms:
    """A rough spine on the route: each peptide spins about its link, the short way round.

    Torsions read from this follow the route. Interpolated, they could wind against it.
    """
    sketch, alphas = built.copy(), built[:, skeleton.alpha_carbons]
    sketch[:, skeleton.alpha_carbons] = route
    # A link's spin counts from midway between the planes that it makes with its two neighbours.
    before = np.concatenate([route[:, 2:3], route[:, :-2]], axis=1)
    after = np.concatenate([route[:, 2:], route[:, -3:-2]], axis=1)
    x, y, z = axes_of(before, route[:, :-1], route[:, 1:])

    def bearing(points: np.ndarray, frames: slice | list[int]) -> np.ndarray:
        offsets = points - route[frames, :-1]
        return np.arctan2(*((axis[frames] * offsets).sum(axis=-1) for axis in (z, y)))

    midway = np.unwrap(bearing(after, slice(None)), axis=0) / 2
    carbons, nitrogens = skeleton.index[:-1, C], skeleton.index[1:, N]
    markers = np.where(carbons >= 0, carbons, nitrogens)
    ends = np.array([skeleton.atoms_of(start), skeleton.atoms_of(end)])
    first, last = bearing(ends[:, markers], [0, -1]) - midway[[0, -1]]
    spin = (midway + first + np.outer(np.linspace(0, 1, len(route)), wrapped(last - first)))[
        ..., None
    ]
    spun = x, np.cos(spin) * y + np.sin(spin) * z, np.cos(spin) * z - np.sin(spin) * y
    own = axes_of(built[:, markers], alphas[:, :-1], alphas[:, 1:])
    for atoms, side in ((carbons, slice(None, -1)), (nitrogens, slice(1, None))):
        offsets = built[:, atoms] - alphas[:, side]
        parts = (
            (old * offsets).sum(-1, keepdims=True) * new for old, new in zip(own, spun, strict=True)
        )
        sketch[:, atoms[atoms >= 0]] = (route[:, side] + sum(parts))[:, atoms >= 0]
    for tip, inner in ((0, slice(1, 4)), (-1, slice(-4, -1))):  # They follow their neighbours.
        atom, near = skeleton.spine[tip], skeleton.spine[inner]
        if skeleton.slots[atom] != CA:
            old, new = (np.stack(axes_of(*x[:, near].swapaxes(0, 1)), 1) for x in (built, sketch))
            offsets = (built[:, atom] - built[:, near[1]])[..., None]
            sketch[:, atom] = sketch[:, near[1]] + (new.swapaxes(1, 2) @ old @ offsets)[..., 0]
    sketch[[0, -1]] = ends
    return sketch
