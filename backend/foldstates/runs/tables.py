"""The run folder's two tables."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..files import write_atomically
from ..states.comparison import Score


def _headings(reference: str) -> list[str]:
    # The name comes last, where no spreadsheet takes it for a formula.
    return [f"{measure}_{' '.join(reference.split())}" for measure in Score._fields]


def score_columns(scores: Mapping[str, Score]) -> dict[str, str]:
    return {
        heading: format(value, style)
        for reference, score in scores.items()
        for heading, value, style in zip(
            _headings(reference), score, (".4f", ".3f", "d"), strict=True
        )
    }


def scores_in(row: Mapping[str, str], references: Sequence[str]) -> dict[str, Score]:
    columns = {reference: _headings(reference) for reference in references}
    return {
        reference: Score(float(row[tm_score]), float(row[rmsd]), int(row[pairs]))
        for reference, (tm_score, rmsd, pairs) in columns.items()
        if tm_score in row
    }


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter="\t", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(path, text.getvalue().encode())


def read_table(path: Path) -> list[dict[str, str]]:
    """A run that has no sample yet has no tables."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))
