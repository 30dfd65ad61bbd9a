"""A run from start to end. The command line and the server differ only in where steps execute."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

import filelock

from ..errors import Crashed, FoldStatesError, OutOfMemory
from ..events import Cancelled, Event, Report, notice
from ..places import cache_folder
from ..worker import Executor, Step, here
from .analysis import Analysis
from .folder import RunFolder
from .job import Job
from .sampling import give_up_on, make_samples

_TRIES = 3
# Rewriting the tables for each quick sample would take longer than making it.
_LEAST_SECONDS_PER_UPDATE = 0.3


@contextmanager
def sole_use(path: Path) -> Iterator[None]:
    """Two processes in one folder would undo each other's states and tables."""
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()
    try:
        held = filelock.FileLock(cache_folder() / "locks" / name).acquire(timeout=0)
    except filelock.Timeout:
        raise FoldStatesError(f"The run in {path} is still going.") from None
    with held:
        yield


def start_run(job: Job, path: Path, report: Report) -> None:
    RunFolder.start(path, job)
    for note in job.notes:
        report(notice(note))


def complete_run(
    path: Path, report: Report, *, sampler: Executor = here, analyst: Executor = here
) -> None:
    """Make the missing samples, reporting states as they form. What is made stays in any case."""
    analysed, done, seconds_per_sample = 0, 0, 0.0

    def note_states(event: Event) -> None:
        nonlocal analysed
        analysed = event["samples"] if event["type"] == "states" else analysed
        report(event)

    def analyse(step: Step) -> None:
        for tries_left in reversed(range(_TRIES)):
            try:
                return analyst(step, path, note_states)
            except Crashed as error:
                if not tries_left:
                    raise FoldStatesError(str(error)) from error
                report(notice(f"{error} Starting it again."))
        return None

    def follow(event: Event) -> None:
        nonlocal done, seconds_per_sample
        report(event)
        if event["type"] == "progress":
            done, left = int(event["done"]), event["total"] - event["done"]
            seconds_per_sample = event["seconds_left"] / left if left else seconds_per_sample
        # An update takes in all that is on disk, so a quick sampler's events need not each wait.
        if event["type"] == "sample":
            unseen_work = (done - analysed) * seconds_per_sample
            if not analysed or unseen_work >= _LEAST_SECONDS_PER_UPDATE:
                analyse(_update_states)

    analyse(_forget_earlier_run)
    try:
        _sample_through_crashes(path, follow, sampler)
    except (Cancelled, FoldStatesError):
        analyse(_final_states)
        raise
    analyse(_final_states)
    analyse(_finish)


def _sample_through_crashes(path: Path, report: Report, sampler: Executor) -> None:
    """A crash costs time, and at worst the one sample that crashes again and again."""
    crashes: Counter[int] = Counter()
    crashed = False
    while True:
        try:
            return sampler(partial(make_samples, crashed=crashed), path, report)
        except Crashed as error:
            crashed |= not isinstance(error, OutOfMemory)
            run = RunFolder(path)
            if not (missing := run.missing_samples()):
                return None
            crashes[number := missing[0].number] += 1
            if crashes[number] < _TRIES:
                report(notice(f"{error} Starting it again."))
            else:
                give_up_on(run, number, error, report)


@lru_cache(maxsize=1)
def _analysis(path: Path) -> Analysis:
    return Analysis(RunFolder(path))


def _forget_earlier_run(_path: Path, _report: Report) -> None:
    _analysis.cache_clear()


def _update_states(path: Path, report: Report) -> None:
    _analysis(path).update(report)


def _final_states(path: Path, report: Report) -> None:
    _analysis(path).update(report, final=True)


def _finish(path: Path, report: Report) -> None:
    try:
        _analysis(path).finish(report)
    finally:
        _analysis.cache_clear()
