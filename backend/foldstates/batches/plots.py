"""An evaluation's plots. None means that there is no data for one."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.figure import Figure

from ..runs.report.drawing import journal_style, svg_of
from .scoring import ALL, NEAR, Row


def plot_files(
    proteins: Sequence[Row], samples: Sequence[Row], measure: str
) -> dict[str, bytes | None]:
    score = "TM-align score" if measure == "tm_align" else "TM-score"
    best = f"Best {score} for conformation"
    separate = [row for row in proteins if row["strategy"] != ALL]
    whole = [row for row in proteins if "states" in row]

    def better(row: Row) -> float:
        return max(row[f"{measure}_1"], row[f"{measure}_2"])

    with journal_style():
        figures = {
            "best_scores": _scatter(
                separate, "strategy", "best_1", "best_2", f"{best} 1", f"{best} 2", lines="xy"
            ),
            "samples": _scatter(
                samples,
                "strategy",
                f"{measure}_1",
                f"{measure}_2",
                f"{score} for conformation 1",
                f"{score} for conformation 2",
                lines="xy",
            ),
            "size_and_kind": _scatter(
                whole,
                "motion",
                lambda row: 1 - row["references_score"],
                "best_2",
                f"Size of the change, 1 − {score}",
                f"{best} 2",
                lines="y",
            ),
            "plddt": _scatter(
                samples,
                "strategy",
                "mean_plddt",
                better,
                "Mean pLDDT",
                f"{score} for the nearer conformation",
                lines="y",
            ),
            "states": _scatter(
                whole,
                "motion",
                "gain",
                "state_gain",
                "Gain of the best sample",
                "Gain of the best reported state",
            ),
            "single_embeddings": _scatter(
                whole,
                "motion",
                "single_cosine",
                "best_2",
                "Cosine similarity of the single embeddings",
                f"{best} 2",
            ),
            "pair_embeddings": _scatter(
                whole,
                "motion",
                "pair_difference",
                "best_2",
                "Mean absolute difference of the pair embeddings",
                f"{best} 2",
            ),
        }
        return {name: svg_of(figure) for name, figure in figures.items()}


def _scatter(
    rows: Sequence[Row],
    grouped_by: str,
    across: str | Callable[[Row], float],
    up: str | Callable[[Row], float],
    *titles: str,
    lines: str = "",
) -> Figure | None:
    def value(row: Row, of: str | Callable[[Row], float]) -> Any:
        return row.get(of) if isinstance(of, str) else of(row)

    rows = [row for row in rows if value(row, across) is not None]
    if not rows:
        return None
    figure = Figure((4.4, 3.2), layout="constrained")
    axes, size = figure.subplots(), 4 if len(rows) < 300 else 2
    for group in dict.fromkeys(row[grouped_by] for row in rows):
        points = [(value(row, across), value(row, up)) for row in rows if row[grouped_by] == group]
        axes.plot(
            *zip(*points, strict=True),
            "o",
            ms=size,
            mew=0,
            alpha=0.8,
            label=group,
            rasterized=len(rows) > 5000,
        )
    for axis in lines:
        (axes.axvline if axis == "x" else axes.axhline)(NEAR, color="grey", lw=0.6, ls="--")
    axes.set(xlabel=titles[0], ylabel=titles[1])
    figure.legend(loc="outside right upper", handlelength=1)
    return figure
