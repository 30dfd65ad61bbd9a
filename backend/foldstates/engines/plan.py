"""Which samples a run makes, and in what order."""

from typing import NamedTuple

import numpy as np

from foldstates_client.settings import IMPORTED, Settings

_PAPER_DEPTHS = (16, 32, 64, 128, 256, 512, 1024, 5120)

# The depths, and the number of samples at each.
_PRESETS = {
    ("clustering", "quick"): (_PAPER_DEPTHS[:3], 4),
    ("clustering", "standard"): (_PAPER_DEPTHS[:6], 13),
    ("clustering", "paper"): (_PAPER_DEPTHS, 13),
    ("dropout", "quick"): ((32,), 12),
    ("dropout", "standard"): ((128,), 78),
    ("dropout", "paper"): ((128,), 100),
}
# Depths take turns within a tier, and a tier waits for the cheaper ones.
_TIER_LIMITS = (128, 512)


class PlannedSample(NamedTuple):
    number: int
    seed: int
    depth: int | None


def plan_samples(settings: Settings) -> list[PlannedSample]:
    preset_depths, each = _PRESETS[settings.strategy, settings.preset]
    depths = sorted(set(settings.depths or preset_depths))
    if settings.strategy == "dropout" or settings.engine == "modes":
        total = settings.samples or each * len(preset_depths)
    else:
        total = settings.samples or each * len(depths)
    in_turn = [depths[index % len(depths)] for index in range(total)]
    ordered = sorted(in_turn, key=lambda depth: sum(depth > limit for limit in _TIER_LIMITS))
    return [
        PlannedSample(
            number=number,
            seed=int(np.random.SeedSequence([settings.seed, number]).generate_state(1)[0]),
            depth=None if settings.engine in ("modes", IMPORTED) else depth,
        )
        for number, depth in enumerate(ordered, 1)
    ]
