"""The report's figures. None means that there is no data."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy.spatial.distance import cdist

from ...msa.tokens import GAP
from ...structures.chain import Chain
from .drawing import journal_style, svg_of
from .findings import Findings, state_colour

_WIDTH = 7.2  # Inches: two columns of a journal.
_MOST_MAPS, _MOST_MSA_ROWS = 3, 400
_BACKING = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6}


def landscape(findings: Findings) -> Figure | None:
    results = findings.results
    event, names = results.landscape_event(afresh=True), results.run.crystal_names[:2]
    views: list[tuple[Callable[[Any], Any], list[str]]] = []
    if len(names) == 2:
        titles = [f"TM-score to {name}" for name in names]
        views.append((lambda entry: [entry["tm_scores"].get(n, np.nan) for n in names], titles))
    if event["shares"]:
        titles = [f"PC{n} ({share:.0%}), Å" for n, share in enumerate(event["shares"], 1)]
        views.append((lambda entry: entry["components"] or [np.nan] * 2, titles))
    if not views:
        return None
    figure = Figure((_WIDTH if len(views) > 1 else 4.4, 3.1), layout="constrained")
    markers = dict(
        zip(
            dict.fromkeys(one["strategy"] for one in event["samples"]),
            cycle("o^svPX*p<>"),
            strict=False,
        )
    )
    by_number = {sample["sample"]: sample for sample in event["samples"]}
    for axes, (place, titles) in zip(
        figure.subplots(1, len(views), squeeze=False)[0], views, strict=True
    ):
        for state in (None, *results.grouping.states):
            own = [sample for sample in event["samples"] if sample["state"] == state]
            look: dict[str, Any] = {"color": state_colour(state), "ms": 3.5, "mew": 0, "ls": ""}
            if own:
                axes.plot(
                    [],
                    "o",
                    label=f"{f'state {state}' if state else 'set aside'} ({len(own)})",
                    **look,
                )
            for strategy, marker in markers.items():
                if members := [place(sample) for sample in own if sample["strategy"] == strategy]:
                    axes.plot(*np.transpose(members), marker=marker, **look)
        for strategy, marker in markers.items() if len(markers) > 1 else ():
            axes.plot([], marker=marker, color="black", ms=3.5, ls="", label=strategy)
        for number, found in results.grouping.states.items():
            at = place(by_number[found.representative])
            axes.plot(*at, "o", color=state_colour(number), ms=6.5, mec="black", mew=0.8)
        middle = np.mean(axes.get_xlim())
        for crystal in event["crystals"]:
            x, y = place(crystal)
            axes.plot(x, y, "D", color="black", ms=4.5)
            side = ((-5, 3), "right") if x > middle else ((5, 3), "left")
            axes.annotate(
                crystal["name"],
                (x, y),
                side[0],
                textcoords="offset points",
                ha=side[1],
                bbox=_BACKING,
            )
        axes.set(xlabel=titles[0], ylabel=titles[1])
    _legend(figure, figure.axes[0])
    return figure


def along_the_chain(findings: Findings) -> Figure | None:
    confident = {n: state for n, state in findings.states.items() if state.plddt is not None}
    rows = bool(confident) + bool(findings.changes)
    if not rows:
        return None
    figure = Figure((_WIDTH, 0.5 + 1.5 * rows), layout="constrained")
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for number, state in confident.items():
        plddt = np.where(state.resolved, np.asarray(state.plddt), np.nan)
        panels[0].plot(plddt, color=state_colour(number), label=state.name)
        panels[0].set(ylabel="pLDDT", ylim=(0, 100))
    for change in findings.changes:
        panels[-1].plot(change.motion.displacement, color=change.colour, label=change.ends[1].name)
    if findings.changes:
        start = findings.changes[0].comparison.first
        panels[-1].set(ylabel=f"Cα displacement\nfrom {start}, Å", ylim=(0, None))
    panels[-1].set(xlabel="Residue", xlim=(0, len(findings.results.run.chain) - 1))
    _number_residues(panels[-1].xaxis, findings.results.run.chain)
    _legend(figure, *panels)
    return figure


def difference_maps(findings: Findings) -> Figure | None:
    changes = findings.changes[:_MOST_MAPS]
    if not changes:
        return None
    figure = Figure(
        (min(_WIDTH, 1.1 + 3 * len(changes)), 2.4 if changes[2:] else 3.3), layout="constrained"
    )
    maps = [
        cdist(end.alpha_carbons, end.alpha_carbons)
        - cdist(start.alpha_carbons, start.alpha_carbons)
        for start, end in (change.ends for change in changes)
    ]
    reach = max(2.0, float(np.nanquantile(np.abs(maps), 0.99)))
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="#dddddd")
    panels = figure.subplots(1, len(changes), sharey=True, squeeze=False)[0]
    for axes, change, values in zip(panels, changes, maps, strict=True):
        image = axes.imshow(
            values, colours, vmin=-reach, vmax=reach, origin="lower", interpolation="none"
        )
        axes.set(title=change.title, xlabel="Residue")
        axes.spines[:].set_visible(True)
        for axis in (axes.xaxis, axes.yaxis):
            _number_residues(axis, change.ends[0], most=5)
    panels[0].set_ylabel("Residue")
    figure.colorbar(image, ax=panels, label="Change in Cα distance, Å", shrink=0.8, extend="both")
    return figure


def msa_coverage(findings: Findings) -> Figure | None:
    run = findings.results.run
    if "msa.a3m" not in run.record["inputs"]:
        return None
    tokens = run.read_msa().tokens
    aligned = tokens != GAP
    identity = ((tokens == tokens[0]) & aligned).sum(axis=1) / np.maximum(aligned.sum(axis=1), 1)
    shown = np.argsort(identity, kind="stable")[:: -(len(tokens) // _MOST_MSA_ROWS + 1)]
    figure = Figure((_WIDTH, 2.3), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(
        np.where(aligned[shown], identity[shown, None], np.nan),
        "YlGnBu",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="none",
        extent=(-0.5, tokens.shape[1] - 0.5, 0, len(tokens)),
    )
    axes.plot(aligned.sum(axis=0), color="black")
    axes.set(xlabel="Residue", ylabel="Sequences")
    _number_residues(axes.xaxis, run.chain)
    figure.colorbar(image, label="Identity to the query", pad=0.02)
    return figure


def figure_files(findings: Findings) -> dict[str, bytes | None]:
    with journal_style():
        drawings = (landscape, along_the_chain, difference_maps, msa_coverage)
        return {draw.__name__: svg_of(draw(findings)) for draw in drawings}


def _legend(figure: Figure, *panels: Axes) -> None:
    lines = {
        line.get_label(): line for axes in panels for line in axes.get_legend_handles_labels()[0]
    }
    figure.legend(handles=list(lines.values())[:16], loc="outside right upper", handlelength=1.2)


def _number_residues(axis: Any, chain: Chain, most: int = 12) -> None:
    """Plots run along the sequence, and their ticks fall on the chain's own round numbers."""
    numbers, labels = [number for number, _ in chain.residue_ids], chain.labels
    round_ones = MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]).tick_values(0, len(chain))
    step = int(round_ones[1] - round_ones[0])
    axis.set_ticks(
        [
            place
            for place, label in enumerate(labels)
            if label[-1].isdigit() and numbers[place] % step == 0
        ]
    )
    axis.set_major_formatter(FuncFormatter(lambda place, _: labels[int(place)]))
