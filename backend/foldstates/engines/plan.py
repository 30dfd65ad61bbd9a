"""Which samples a run makes, and in what order."""

from typing import NamedTuple

import numpy as np

from foldstates_client.limits import MOST_SAMPLES
from foldstates_client.settings import IMPORTED, Settings

from ..msa.alignment import Alignment
from .strategies import strategy_named
from .strategies.base import SAMPLES_BY_PRESET

# Depths take turns within a tier, and a tier waits for the cheaper ones.
_TIER_LIMITS = (128, 512)


class PlannedSample(NamedTuple):
    number: int
    seed: int
    depth: int | None
    strategy: str  # Or the engine, if it has none.
    turn: int


def plan_samples(settings: Settings, msa: Alignment | None = None) -> list[PlannedSample]:
    draws: list[tuple[int | None, str, int]] = []
    if settings.engine in ("modes", IMPORTED):
        count = settings.samples or SAMPLES_BY_PRESET[settings.preset]
        draws += [(None, settings.engine, turn) for turn in range(count)]
    else:
        names = settings.strategy.split(",")
        for place, name in enumerate(names):
            strategy = strategy_named(name)
            depths = strategy.depths(msa, settings.preset, sorted(set(settings.depths or ())))
            share = len(range(place, settings.samples or 0, len(names)))
            count = share if settings.samples else strategy.samples(settings.preset, len(depths))
            draws += [(depths[turn % len(depths)], name, turn) for turn in range(count)]
    draws.sort(key=lambda draw: (sum((draw[0] or 0) > limit for limit in _TIER_LIMITS), draw[2]))
    return [
        PlannedSample(number, _seed(settings.seed, number), *draw)
        for number, draw in enumerate(draws[:MOST_SAMPLES], 1)
    ]


def _seed(of_the_run: int, number: int) -> int:
    return int(np.random.SeedSequence([of_the_run, number]).generate_state(1)[0])
