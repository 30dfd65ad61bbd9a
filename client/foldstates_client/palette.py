"""Colours, as 0xRRGGBB. Both viewers, the table and the plot use the same ones."""

from __future__ import annotations

# From Paul Tol's schemes for colour-blind readers. Last come those that are like the colours that
# viewers give the first structures to be opened, or are dim on black.
_STATE_COLOURS = (
    0xCC6677, 0x0077BB, 0xEE7733, 0xAA4499, 0x999933, 0x009988, 0xCC3311, 0xFFAABB, 0x117733,
    0xEE3377, 0x882255, 0xDDCC77, 0x88CCEE, 0x332288,
)  # fmt: skip
NEUTRAL = 0xB0B0B0
# The bands of the AlphaFold Protein Structure Database, by their lower limits.
PLDDT_BANDS = ((90, 0x0053D6), (70, 0x65CBF3), (50, 0xFFDB13), (0, 0xFF7D45))
DISPLACEMENT_RAMP = (0x2166AC, 0xF7F7F7, 0xB2182B)
_DOMAIN_COLOURS = (0x4477AA, 0xEE6677, 0x228833, 0xAA3377, 0x66CCEE, 0xEE7733, 0x999933, 0x009988)
HINGE = 0xFFDD33


def domain_colour(domain: int) -> int:
    """Domains count from 1, and 0 is none."""
    return _DOMAIN_COLOURS[(domain - 1) % len(_DOMAIN_COLOURS)] if domain else NEUTRAL


def state_colour(state: int | None) -> int:
    return NEUTRAL if state is None else _STATE_COLOURS[(state - 1) % len(_STATE_COLOURS)]


def plddt_colour(plddt: float) -> int:
    return next(colour for least, colour in PLDDT_BANDS if max(plddt, 0) >= least)


def displacement_colour(share_of_scale: float) -> int:
    still, middle, far = DISPLACEMENT_RAMP
    share = 2 * min(share_of_scale, 1)
    return blend(still, middle, share) if share < 1 else blend(middle, far, share - 1)


def blend(first: int, second: int, share: float) -> int:
    pairs = zip(channels(first), channels(second))
    return int.from_bytes(bytes(round(a + share * (b - a)) for a, b in pairs), "big")


def channels(colour: int) -> tuple[int, ...]:
    return tuple(colour.to_bytes(3, "big"))


def css(colour: int) -> str:
    return f"#{colour:06x}"
