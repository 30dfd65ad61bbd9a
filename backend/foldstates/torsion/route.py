"""A route for the Cα atoms between two shapes, on which the chain keeps clear of itself."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.ndimage import gaussian_filter1d

from .band import near_pairs, relaxed, springs_between_ends, springs_like
from .screws import Screws, turns_between
from .springs import Points
from .vectors import cross, lengths, unit

Route = Float[np.ndarray, "frames residues 3"]
Crossings = Int[np.ndarray, "crossings 3"]

_LINK, _BEND = 8.0, 2.0  # Stiffnesses.
_SEARCHES, _DETOURS, _DETOURS_RELAXED, _PROBE_FRAMES = 5, 60, 3, 30
_MOST_CROSSINGS_SIDESTEPPED = 4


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
    found, random = crossings(best, joined), np.random.default_rng(0)
    # Where a part refolds, the direct way leads through the protein. Look for a way round.
    probed = np.unique(np.linspace(0, len(times) - 1, _PROBE_FRAMES).astype(int))
    for attempt in range(_SEARCHES):
        if not len(found) or (attempt and len(found) > _MOST_CROSSINGS_SIDESTEPPED):
            break
        ways = _sidesteps(best, found, random) if attempt else _bulges(direct, random)
        detours = sorted(ways, key=lambda detour: len(crossings(detour[probed], joined)))
        for detour in detours[:_DETOURS_RELAXED]:
            route = relaxed(detour, np.arange(len(start)), chemistry)
            if len(left := crossings(route, joined)) < len(found):
                best, found = route, left
            if not len(found):
                break
    return best


def crossings(route: Route, joined: Bool[np.ndarray, " steps"]) -> Crossings:
    """Where one link between Cα atoms passes through another: the frame before, and the links."""
    middles = (route[:-1, :-1] + route[:-1, 1:] + route[1:, :-1] + route[1:, 1:]) / 4
    frame, one, other = (near := near_pairs(middles, 6.0)).T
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
    return near[kept][flips][((along >= 0) & (along < 1)).all(axis=0) & touching]


def _bulges(route: Route, random: np.random.Generator) -> Iterator[Route]:
    """Smooth sideways shifts of the residues that travel far, most of them away from the core."""
    start, end = route[[0, -1]]
    arch = np.sin(np.linspace(0, np.pi, len(route)))[:, None, None]
    travel = gaussian_filter1d(lengths(end - start), 2.0)
    core = np.average(start, axis=0, weights=1 / (1 + travel**2))
    outwards = unit(gaussian_filter1d((start + end) / 2 - core, 3.0, axis=0))
    reach = np.minimum((travel - 2).clip(0), 18)[:, None]
    for _ in range(_DETOURS):
        noise = gaussian_filter1d(
            random.standard_normal(start.shape), random.uniform(4, 20), axis=0
        )
        noise /= np.sqrt(np.square(noise).sum(axis=1).mean())
        yield route + arch * reach * (random.uniform() * outwards + random.uniform() * noise)


def _sidesteps(route: Route, found: Crossings, random: np.random.Generator) -> Iterator[Route]:
    """Shifts of the stretch of chain, and of time, about one of the links that cross."""
    frames, residues = np.arange(len(route)), np.arange(route.shape[1])
    for frame, *links in random.choice(found, _DETOURS):
        when = np.sin(np.interp(frames, [0, frame + 0.5, frames[-1]], [0, np.pi / 2, np.pi]))
        middle = random.choice(links) + random.normal(0, 4)
        away = (residues - middle) / random.uniform(4, 16)
        if random.random() < 0.5:  # All the way to the nearer end, which can then slip past.
            away = away.clip(0) if middle < residues.mean() else away.clip(max=0)
        where = np.exp(-np.square(away))
        yield route + np.multiply.outer(np.outer(when, where), random.normal(0, 9, 3))
