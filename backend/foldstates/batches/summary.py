"""An evaluation's figures, beside those that Bryant and Noé published (Nat Commun 15, 7328)."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import stats

from .scoring import NEAR, Row

_PUBLISHED_COUNTS = {"clustering": (81, 81, 52, 154), "dropout": (72, 76, 45, 145)}
_PUBLISHED_SHARES = ("33%", "37%", "30%")


def summary_rows(proteins: Sequence[Row], samples: Sequence[Row], measure: str) -> list[Row]:
    rows = []
    for strategy in dict.fromkeys(row["strategy"] for row in proteins):
        own = [row for row in proteins if row["strategy"] == strategy]
        drawn = [row for row in samples if row["strategy"] == strategy] or samples
        rows += [
            {"strategy": strategy, "figure": figure, "here": here, "published": published}
            for figure, here, published in _figures(own, drawn, strategy, measure)
            if here
        ]
    return rows


def _figures(
    proteins: Sequence[Row], samples: Sequence[Row], strategy: str, measure: str
) -> Iterator[tuple[str, str, str]]:
    def column(key: str) -> np.ndarray:
        return np.array([row.get(key) for row in proteins], float)

    def reaching(prefix: str) -> list[np.ndarray]:
        first, second = (column(f"{prefix}_{side}") > NEAR for side in (1, 2))
        return [first, second, first & second]

    *counts, total = _PUBLISHED_COUNTS.get(strategy, (None,) * 4)
    distinct, subjects = (
        column("references_score") < NEAR,
        ("conformation 1", "conformation 2", "both"),
    )
    for subject, reached, count in zip(subjects, reaching("best"), counts, strict=True):
        yield (
            f"Proteins over {NEAR} for {subject}",
            _out_of(reached),
            f"{count} of {total}" * bool(total),
        )
    if not distinct.all():  # The paper has no such proteins: one sample can match both references.
        yield (
            f"For both, where the references score under {NEAR}",
            _out_of(reaching("best")[2][distinct]),
            "",
        )
    for place, published in zip(("1", "2", "neither"), _PUBLISHED_SHARES, strict=True):
        share = column(f"near_{place}").sum() / column("samples").sum()
        yield f"Samples near {'conformation ' * place.isdigit()}{place}", f"{share:.0%}", published

    best, kinds = column("best_2"), np.array([row["motion"] for row in proteins])
    yield "Mean best score for conformation 2", f"{best.mean():.3f}", ""
    for kind in np.unique(kinds):
        yield (
            f"The same, for {kind}",
            f"{best[kinds == kind].mean():.3f} ({(kinds == kind).sum()} of them)",
            "",
        )
    size = 1 - column("references_score")
    yield (
        "Its correlation with the size of the change",
        _correlation(stats.pearsonr, size, best),
        "-0.62",
    )
    plddts = np.array([row["mean_plddt"] for row in samples], float)
    nearest = np.array([max(row[f"{measure}_1"], row[f"{measure}_2"]) for row in samples])
    yield (
        "Correlation of pLDDT with a sample's better score",
        _correlation(stats.pearsonr, plddts, nearest),
        "0.52",
    )
    for key, name in (
        ("single_cosine", "single embeddings' cosine"),
        ("pair_difference", "pair embeddings' difference"),
    ):
        yield (
            f"Rank correlation of the {name} with the best score",
            _correlation(stats.spearmanr, column(key), best),
            "0.02",
        )

    yield "Mean gain over conformation 1 left as it is", f"{column('gain').mean():+.3f}", ""
    if np.isfinite(column("states")).all():
        yield "The same, for the reported states", f"{column('state_gain').mean():+.3f}", ""
        for subject, reached in zip(subjects, reaching("best_state"), strict=True):
            yield f"Proteins with a reported state over {NEAR} for {subject}", _out_of(reached), ""


def _out_of(reached: np.ndarray) -> str:
    return f"{reached.sum()} of {len(reached)}"


def _correlation(kind: Callable[..., Any], first: np.ndarray, second: np.ndarray) -> str:
    known = np.isfinite(first)
    if known.sum() < 3 or not np.ptp(first[known]) * np.ptp(second[known]):
        return ""
    return f"{kind(first[known], second[known]).statistic:.2f}"
