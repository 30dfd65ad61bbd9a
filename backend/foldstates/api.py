"""The Python API. See docs/python-api.md."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldstates_client.settings import Settings

from .events import Report
from .runs.folder import RunFolder
from .runs.job import job_from_files
from .runs.pipeline import complete_run, start_run
from .runs.tables import read_table, scores_in
from .states.comparison import Score


@dataclass(frozen=True)
class State:
    number: int
    file: Path
    samples: list[Path]
    mean_plddt: float | None
    reliable: bool
    scores: dict[str, Score]


@dataclass(frozen=True)
class Run:
    folder: Path
    record: dict[str, Any]
    samples: list[Path]
    states: list[State]


def sample(
    source: str | Path,
    out: str | Path,
    *,
    msa: str | Path | None = None,
    compare: str | Path | Iterable[str | Path] = (),
    on_event: Report = lambda event: None,
    **options: object,
) -> Run:
    """Sample a chain's conformations into the folder `out`, as `foldstates sample` does."""
    references = [compare] if isinstance(compare, str | Path) else list(compare)
    job = job_from_files(source, msa, references, Settings.parse(options), on_event)
    folder = Path(out).expanduser().absolute()
    start_run(job, folder, on_event)
    complete_run(folder, on_event)
    return open_run(folder)


def open_run(folder: str | Path) -> Run:
    """Read a run, finished or not. Nothing in its folder is changed."""
    run = RunFolder(Path(folder).expanduser().absolute())
    names = [reference["name"] for reference in run.record["references"]]
    sample_rows, state_rows = (read_table(run.path / f"{n}.tsv") for n in ("samples", "states"))
    states = [
        State(
            number=int(row["state"]),
            file=run.state_file(int(row["state"])),
            samples=[
                run.path / "samples" / f"{member['sample']}.cif"
                for member in sample_rows
                if member["state"] == row["state"]
            ],
            mean_plddt=float(row["mean_plddt"]) if row["mean_plddt"] else None,
            reliable=row["reliable"] == "yes",
            scores=scores_in(row, names),
        )
        for row in state_rows
    ]
    return Run(run.path, run.record, [run.sample_file(n) for n in run.finished_samples()], states)
