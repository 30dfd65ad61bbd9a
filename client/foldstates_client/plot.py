"""The landscape as shapes on a page. The panel paints them, and an export writes them as SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape
from itertools import combinations
from typing import NamedTuple

from . import palette
from .protocol import Message
from .run import Run

Axes = tuple[str, ...]  # The keys of two crystal structures, or one of these.
COMPONENTS: Axes = ("pca",)
DISTANCE: Axes = ("distance",)
FONT_SIZE = 11
_LEFT, _RIGHT, _TOP, _BOTTOM, _LEGEND = 46, 12, 10, 34, 76


class Mark(NamedTuple):
    key: str
    x: float
    y: float
    radius: float
    colour: int | None  # None for a crystal structure, which is a diamond in the text's colour.
    outlined: bool
    description: str
    sides: int = 0  # Of a polygon that tells the sample's strategy; 0 is a circle.

    @property
    def corners(self) -> list[tuple[float, float]]:
        sides = 4 if self.colour is None else self.sides
        reach, start = (self.radius, 0.0) if self.colour is None else (1.25 * self.radius, 0.5)
        angles = [2 * math.pi * (corner + start) / sides for corner in range(sides)]
        return [(self.x + reach * math.sin(a), self.y + reach * math.cos(a)) for a in angles]


class Label(NamedTuple):
    text: str
    x: float
    y: float  # of its middle
    anchor: str = "middle"  # or start, or end
    upright: bool = True
    backed: bool = False  # It lies among the points, and needs some of the background behind it.


class Plot(NamedTuple):
    width: int
    height: int
    lines: list[tuple[float, float, float, float]]
    marks: list[Mark]
    labels: list[Label]


def axes_choices(run: Run) -> dict[Axes, str]:
    crystals = run.crystals
    pairs = combinations(crystals, 2)
    choices: dict[Axes, str] = {
        (a, b): f"TM-scores to {crystals[a]} and {crystals[b]}" for a, b in pairs
    }
    return {**choices, COMPONENTS: "Principal components"}


def lay_out(run: Run, axes: Axes, width: int, height: int, *, legend: bool = False) -> Plot:
    plot = Plot(width, height, [], [], [])
    points = _points(run, axes)
    if not points:
        too_few = "Principal components need three samples."
        text = too_few if run.samples else "The samples will appear here."
        text = "Click a pair to see it in every sample." if axes == DISTANCE else text
        plot.labels.append(Label(text, width / 2, height / 2))
        return plot
    right, bottom = width - _RIGHT - _LEGEND * legend, height - _BOTTOM
    across = _Scale([point.x for point in points], _LEFT, right, 60)
    up = _Scale([point.y for point in points], bottom, _TOP, 36)
    plot.lines.extend([(_LEFT, bottom, right, bottom), (_LEFT, bottom, _LEFT, _TOP)])
    for text, x in across.ticks():
        plot.lines.append((x, bottom, x, bottom + 3))
        plot.labels.append(Label(text, x, bottom + 11))
    for text, y in up.ticks():
        plot.lines.append((_LEFT - 3, y, _LEFT, y))
        plot.labels.append(Label(text, _LEFT - 5, y, "end"))
    x_title, y_title = _titles(run, axes)
    plot.labels.append(Label(x_title, (_LEFT + right) / 2, height - 8))
    plot.labels.append(Label(y_title, 8, (_TOP + bottom) / 2, upright=False))

    plot.marks.extend(point._replace(x=across(point.x), y=up(point.y)) for point in points)
    for key, x, y, *_ in (mark for mark in plot.marks if mark.colour is None):
        beside = (x + 9, y, "start") if x < (_LEFT + right) / 2 else (x - 9, y, "end")
        plot.labels.append(Label(run.title_of(key), *beside, backed=True))
    for row, state in enumerate(run.states if legend else ()):
        number, y = state["state"], _TOP + 8 + min(16, (bottom - _TOP) / len(run.states)) * row
        plot.marks.append(Mark("", right + 16, y, 4, palette.state_colour(number), False, ""))
        plot.labels.append(Label(f"State {number}", right + 25, y, "start"))
    for row, (name, sides) in enumerate(_strategy_shapes(run).items()):
        x, y = _LEFT + 12, _TOP + 6 + 12 * row
        plot.marks.append(Mark("", x, y, 3.5, palette.NEUTRAL, True, name, sides))
        plot.labels.append(Label(name, x + 8, y, "start", backed=True))
    return plot


def as_svg(plot: Plot) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{plot.width}" height="{plot.height}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for line in plot.lines:
        parts.append('<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="black"/>'.format(*line))
    for mark in plot.marks:
        fill = "black" if mark.colour is None else palette.css(mark.colour)
        look = f'fill="{fill}" stroke="{"black" if mark.outlined else "none"}"'
        if corners := " ".join(f"{x:.1f},{y:.1f}" for x, y in mark.corners):
            parts.append(f'<polygon points="{corners}" {look}/>')
        else:
            parts.append(f'<circle cx="{mark.x:.1f}" cy="{mark.y:.1f}" r="{mark.radius}" {look}/>')
    for text, x, y, anchor, upright, backed in plot.labels:
        place = f"translate({x:.1f} {y:.1f}) rotate({0 if upright else -90})"
        halo = ' stroke="white" stroke-width="3" paint-order="stroke"' * backed
        parts.append(f'<text transform="{place}" y="4" text-anchor="{anchor}"{halo}>')
        parts[-1] += f"{escape(text)}</text>"
    return "\n".join([*parts, "</svg>\n"])


class _Scale:
    """From the range of some values, with a margin, to a stretch of the page."""

    def __init__(self, values: Sequence[float], start: float, end: float, tick_gap: int) -> None:
        margin = max(0.07 * (max(values) - min(values)), 0.005)
        self._least, self._most = min(values) - margin, max(values) + margin
        self._start, self._end = start, end
        rough = (self._most - self._least) / max(2, abs(end - start) / tick_gap)
        power = 10 ** math.floor(math.log10(rough))
        self._step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)

    def __call__(self, value: float) -> float:
        share = (value - self._least) / (self._most - self._least)
        return self._start + share * (self._end - self._start)

    def ticks(self) -> list[tuple[str, float]]:
        first, last = math.ceil(self._least / self._step), math.floor(self._most / self._step)
        decimals = max(0, -math.floor(math.log10(self._step)))
        values = [count * self._step for count in range(first, last + 1)]
        return [(f"{value:.{decimals}f}", self(value)) for value in values]


def _points(run: Run, axes: Axes) -> list[Mark]:
    """In the data's own units, and in the order of drawing."""

    measured = run.record.get("distances") or {"samples": [], "crystals": {}}
    distances = {**dict(measured["samples"]), **measured["crystals"]}

    def place(entry: Message) -> list[float] | None:
        if axes == DISTANCE:  # Crystals stand before the first sample.
            distance = distances.get(entry.get("sample", entry.get("name")))
            return None if distance is None else [entry.get("sample", 0), distance]
        if axes == COMPONENTS:
            return entry["components"]
        scores = [entry["tm_scores"].get(run.crystals[key]) for key in axes]
        return None if None in scores else scores

    representatives = {int(state["representative"].partition("_")[2]) for state in run.states}
    marks, shapes = [], _strategy_shapes(run)
    for sample in run.samples:
        number, state, plddt = sample["sample"], sample["state"], sample["mean_plddt"]
        if at := place(sample):
            stands_for_state = number in representatives and state is not None
            key = f"state_{state}" if stands_for_state else f"sample_{number}"
            text = f"Sample {number}, " + (
                f"state {state}" if state else f"in no state: {sample['set_aside']}"
            )
            text += "" if plddt is None else f", pLDDT {plddt:.0f}"
            radius, colour = 5 if stands_for_state else 3.5, palette.state_colour(state)
            sides = shapes.get(sample.get("strategy", ""), 0)
            text += f", by {sample['strategy']}" if shapes else ""
            marks.append(Mark(key, at[0], at[1], radius, colour, stands_for_state, text, sides))
    marks.sort(key=lambda mark: (mark.outlined, mark.colour != palette.NEUTRAL))
    key_of = {name: key for key, name in run.crystals.items()}
    for crystal in run.record["landscape"]["crystals"] if marks else ():
        if (at := place(crystal)) and crystal["name"] in key_of:
            marks.append(
                Mark(key_of[crystal["name"]], at[0], at[1], 6, None, False, crystal["name"])
            )
    return marks


def _strategy_shapes(run: Run) -> dict[str, int]:
    names = list(run.states[0].get("found_by", ())) if run.states else []
    return dict(zip(names, (0, *range(3, 3 + len(names))))) if len(names) > 1 else {}


def _titles(run: Run, axes: Axes) -> list[str]:
    if axes == DISTANCE:
        return ["Sample", "Cα {} to {}, Å".format(*run.record["distances"]["residues"])]
    if axes != COMPONENTS:
        return [f"TM-score to {run.crystals[key]}" for key in axes]
    shares = enumerate(run.record["landscape"]["shares"], 1)
    return [f"PC{number} ({share:.0%}), Å" for number, share in shares]
