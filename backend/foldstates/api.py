"""The Python API. See docs/python-api.md."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldstates_client.settings import Settings

from .events import Report
from .runs.folder import RunFolder
from .runs.job import job_from_files
from .runs.pipeline import complete_run, sole_use, start_run
from .runs.results import Results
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
    with sole_use(folder):
        start_run(job, folder, on_event)
        complete_run(folder, on_event)
    return open_run(folder)


def open_run(folder: str | Path) -> Run:
    """Read a run, finished or not. Nothing in its folder is changed."""
    run = RunFolder(Path(folder).expanduser().absolute())
    results = Results.read(run)
    references = {reference["name"] for reference in run.record["references"]}
    states = [
        State(
            number=number,
            file=run.state_file(number),
            samples=[run.sample_file(member) for member in members],
            mean_plddt=results.mean_plddt[representative],
            reliable=reliable,
            scores={k: v for k, v in results.scores[representative].items() if k in references},
        )
        for number, (members, representative, reliable) in results.grouping.states.items()
    ]
    return Run(run.path, run.record, [run.sample_file(n) for n in run.finished_samples()], states)
