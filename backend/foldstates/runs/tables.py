"""The run folder's tables."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..files import write_atomically
from ..states.comparison import Relation, Score

Measures = TypeVar("Measures", Score, Relation)
REGION = "region_"
_STYLES = {"tm_score": ".4f", "rmsd": ".3f", "tm_align": ".4f", "identity": ".3f"}


class Standing(NamedTuple):
    """Of one model to one reference."""

    whole: Score
    region: Score | None
    relation: Relation | None = None

    @property
    def measures(self) -> dict[str, Any]:
        part = self.region._asdict() if self.region else {}
        related = self.relation._asdict() if self.relation else {}
        return self.whole._asdict() | {REGION + key: value for key, value in part.items()} | related


def _heading(prefix: str, measure: str, reference: str) -> str:
    # The name comes last, where no spreadsheet takes it for a formula.
    return f"{prefix}{measure}_{' '.join(reference.split())}"


def standing_columns(by_reference: Mapping[str, Standing]) -> dict[str, str]:
    return {
        _heading("", measure, reference): format(
            value, _STYLES.get(measure.removeprefix(REGION), "")
        )
        for reference, standing in by_reference.items()
        for measure, value in standing.measures.items()
    }


def standings_in(row: Mapping[str, str], references: Sequence[str]) -> dict[str, Standing]:
    """Only those that are complete."""
    scores, parts = (measures_in(row, Score, references, prefix) for prefix in ("", REGION))
    related = measures_in(row, Relation, references).items()
    return {name: Standing(scores[name], parts.get(name), found) for name, found in related}


def measures_in(
    row: Mapping[str, str], kind: type[Measures], references: Sequence[str], prefix: str = ""
) -> dict[str, Measures]:
    found = {}
    for reference in references:
        cells = [row.get(_heading(prefix, measure, reference)) for measure in kind._fields]
        if cells[0]:
            types: Any = kind.__annotations__.values()
            found[reference] = kind(*(read(cell) for read, cell in zip(types, cells, strict=True)))
    return found


def plain_path(name: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    return f"./{name}" if name.startswith(("=", "+", "-", "@")) else name


def table_bytes(rows: Sequence[Mapping[str, object]]) -> bytes:
    text = io.StringIO()
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    writer = csv.DictWriter(text, headings, delimiter="\t", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode(errors="replace")


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    write_atomically(path, table_bytes(rows))


def read_table(path: Path) -> list[dict[str, str]]:
    """A run that has no sample yet has no tables."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))
