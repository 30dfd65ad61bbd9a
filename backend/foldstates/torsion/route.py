"""A route for the Cα atoms between two shapes, on which the chain keeps clear of itself."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float
from scipy.ndimage import gaussian_filter1d

from .band import near_pairs, relaxed, springs_between_ends, springs_like
from .screws import Screws, turns_between
from .springs import Points
from .vectors import cross, lengths, unit

Route = Float[np.ndarray, "frames residues 3"]

_LINK, _BEND = 8.0, 2.0  # Stiffnesses.
_DETOURS, _DETOURS_RELAXED, _PROBE_FRAMES = 60, 3, 13


def plan_route(
    start: Points, end: Points, loose: Route, joined: Bool[np.ndarray, " steps"]
) -> Route:
    """`loose` has a frame for each of the route's, in which only the links are right."""
    times, screws = (
        np.linspace(0, 1, len(loose)),
        Screws.reaching(start, end, turns_between(start, end)),
    )
    direct = np.array([screws.at(time) for time in times])
    links, bends = np.flatnonzero(joined), np.flatnonzero(joined[:-1] & joined[1:])
    chemistry = [
        springs_like(loose, np.add.outer(links, [0, 1]), _LINK),
        springs_between_ends(direct, np.add.outer(bends, [0, 2]), _BEND, slack=0.1),
    ]
    best = relaxed(direct, np.arange(len(start)), chemistry)
    if not (fewest := crossings(best, joined)):
        return best
    # Where a part refolds, the direct way leads through the protein. Look for a way round.
    arch = np.sin(np.pi * times)[:, None, None]
    probed = np.unique(np.linspace(0, len(times) - 1, _PROBE_FRAMES).astype(int))
    detours = [direct + arch * bulge for bulge in _bulges(start, end)]
    detours.sort(key=lambda detour: crossings(detour[probed], joined))
    for detour in detours[:_DETOURS_RELAXED]:
        route = relaxed(detour, np.arange(len(start)), chemistry)
        if (count := crossings(route, joined)) < fewest:
            best, fewest = route, count
        if not fewest:
            break
    return best


def crossings(route: Route, joined: Bool[np.ndarray, " steps"]) -> int:
    """How often one link between Cα atoms passes through another, from each frame to the next."""
    middles = (route[:-1, :-1] + route[:-1, 1:] + route[1:, :-1] + route[1:, 1:]) / 4
    frame, one, other = near_pairs(middles, 6.0).T
    kept = joined[one] & joined[other]
    ends = np.stack([one, one + 1, other, other + 1])[:, kept]
    before, after = route[frame[kept], ends], route[frame[kept] + 1, ends]

    def volume(a: Points, b: Points, c: Points, d: Points) -> np.ndarray:
        return np.einsum("ni,ni->n", cross(b - a, d - c), c - a)

    first, last = volume(*before), volume(*after)
    flips = first * last < 0
    moment = (first[flips] / (first[flips] - last[flips]))[:, None]
    a, b, c, d = before[:, flips] + moment * (after - before)[:, flips]
    normal = cross(b - a, d - c)
    area = np.square(normal).sum(axis=1) + 1e-12
    along = np.array([(cross(c - a, link) * normal).sum(axis=1) / area for link in (d - c, b - a)])
    touching = np.abs(volume(a, b, c, d)) < np.sqrt(area)
    return int((((along >= 0) & (along < 1)).all(axis=0) & touching).sum())


def _bulges(start: Points, end: Points) -> Iterator[Points]:
    """Smooth sideways shifts of the residues that travel far, most of them away from the core."""
    random, travel = np.random.default_rng(0), gaussian_filter1d(lengths(end - start), 2.0)
    core = np.average(start, axis=0, weights=1 / (1 + travel**2))
    outwards = unit(gaussian_filter1d((start + end) / 2 - core, 3.0, axis=0))
    reach = np.minimum((travel - 2).clip(0), 18)[:, None]
    for _ in range(_DETOURS):
        noise = gaussian_filter1d(
            random.standard_normal(start.shape), random.uniform(4, 20), axis=0
        )
        noise /= np.sqrt(np.square(noise).sum(axis=1).mean())
        yield reach * (random.uniform(0, 1) * outwards + random.uniform(0, 1) * noise)
