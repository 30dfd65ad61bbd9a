"""Functions that make and read run folders."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from foldstates_client.settings import Settings

from ..events import Report
from ..runs.folder import RunFolder
from ..runs.importing import (
    check_regrouping,
    copy_run,
    grouping_settings,
    import_job,
    import_models,
    regroup,
)
from ..runs.job import job_from_files
from ..runs.pipeline import complete_run, sole_use, start_run
from ..runs.results import Results
from ..runs.review import measured_results
from ..runs.samplers import own_sampler, start_warming_up
from ..states.comparison import Score
from ..structures.ensembles import files_at, read_ensemble
from ..structures.reading import read_chain

Paths = str | Path | Iterable[str | Path]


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


class Distance(NamedTuple):
    sample: Path
    state: int | None
    distance: float | None


def sample(
    source: str | Path,
    out: str | Path,
    *,
    msa: str | Path | None = None,
    compare: Paths = (),
    on_event: Report = lambda event: None,
    **options: object,
) -> Run:
    """Sample a chain's conformations into the folder `out`, as `foldstates sample` does."""
    settings, folder = Settings.parse(options), _absolute(out)
    with own_sampler(settings) as sampler:
        on_search = partial(start_warming_up, sampler, settings)
        job = job_from_files(source, msa, _listed(compare), settings, on_event, on_search)
        with sole_use(folder):
            start_run(job, folder, on_event)
            complete_run(folder, on_event, sampler=sampler)
    return open_run(folder)


def cluster(
    sources: Paths,
    out: str | Path,
    *,
    compare: Paths = (),
    on_event: Report = lambda event: None,
    **options: object,
) -> Run:
    """Find the states among existing models or in a run, as `foldstates cluster` does."""
    sources, folder, settings = _listed(sources), _absolute(out), grouping_settings(options)
    references = [read_chain(file) for file in _listed(compare)]
    with sole_use(folder):
        if len(sources) == 1 and (_absolute(sources[0]) / "run.json").is_file():
            run = RunFolder(_absolute(sources[0]))
            if run.path.resolve() != folder.resolve():
                check_regrouping(run, references, settings)
                run = copy_run(run, folder)
            regroup(run, references, settings, on_event)
        else:
            job = import_job(read_ensemble(files_at(sources)), references, settings)
            import_models(job, folder, on_event)
    return open_run(folder)


def distances(folder: str | Path, first: int | str, second: int | str) -> list[Distance]:
    """The distance between two residues' Cα atoms in each sample of a run."""
    results = measured_results(RunFolder(_absolute(folder)))
    by_sample, state_of = results.distances(str(first), str(second))[0], results.state_of()
    return [Distance(results.run.sample_file(n), state_of.get(n), d) for n, d in by_sample.items()]


def open_run(folder: str | Path) -> Run:
    """Read a run, finished or not. Nothing in its folder is changed."""
    run = RunFolder(_absolute(folder))
    results = Results.read(run)
    references = {reference["name"] for reference in run.record["references"]}
    states = [
        State(
            number=number,
            file=run.state_file(number),
            samples=[run.sample_file(member) for member in members],
            mean_plddt=results.mean_plddt[representative],
            reliable=reliable,
            scores={
                k: v for k, v in results.state_scores(representative).items() if k in references
            },
        )
        for number, (members, representative, reliable) in results.grouping.states.items()
    ]
    return Run(run.path, run.record, [run.sample_file(n) for n in run.finished_samples()], states)


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _absolute(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()
