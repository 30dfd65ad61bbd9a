"""A run from start to end. The command line and the server differ only in where steps execute."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..events import Cancelled, Event, Report, notice
from .analysis import Analysis
from .folder import RunFolder
from .job import Job
from .sampling import make_samples

Step = Callable[[Any, Report], None]
Executor = Callable[[Step, Any, Report], None]


def _here(step: Step, argument: Any, report: Report) -> None:
    step(argument, report)


def start_run(job: Job, path: Path, report: Report) -> None:
    RunFolder.start(path, job)
    for note in job.notes:
        report(notice(note))


def complete_run(
    path: Path, report: Report, *, sampler: Executor = _here, analyst: Executor = _here
) -> None:
    """Make the missing samples, reporting states as they form. Cancelling keeps what there is."""

    analysed = 0

    def note_states(event: Event) -> None:
        nonlocal analysed
        analysed = event["samples"] if event["type"] == "states" else analysed
        report(event)

    def follow(event: Event) -> None:
        report(event)
        # An update takes in all that is on disk, so a quick sampler's events need not each wait.
        if event["type"] == "sample" and event["number"] > analysed:
            analyst(_update_states, path, note_states)

    analyst(_forget_earlier_run, path, report)
    with suppress(Cancelled):
        sampler(make_samples, path, follow)
    analyst(_conclude, path, report)


@lru_cache(maxsize=1)
def _analysis(path: Path) -> Analysis:
    return Analysis(RunFolder(path))


def _forget_earlier_run(_path: Path, _report: Report) -> None:
    _analysis.cache_clear()


def _update_states(path: Path, report: Report) -> None:
    _analysis(path).update(report)


def _conclude(path: Path, report: Report) -> None:
    _analysis(path).update(report, final=True)
    _analysis(path).write_morph(report)
