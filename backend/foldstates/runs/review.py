"""Looking at a run again. Its states stay as they were found, with their numbers."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import FoldStatesError
from ..events import Report
from ..structures.chain import Chain
from ..structures.pairing import pair_resolved
from .folder import RunFolder
from .report import write_report
from .results import Results, model_entry


def reopen(run: RunFolder, report: Report) -> None:
    """Report a stored run as if it had just been made. Nothing in its folder is changed."""
    results = measured_results(run)
    states = {number: run.read_state(number) for number in results.grouping.states}
    report(run.record_event())
    report(results.landscape_event())
    report(results.states_event(states))
    if stored := run.read_morph():
        frames, stops = stored
        report({"type": "morph", "stops": stops, **model_entry(frames, run.anchor)})


def add_references(run: RunFolder, references: Sequence[Chain], report: Report) -> None:
    require_samples(_stored_results(run))
    check_references(run, references)
    results = measured_results(run.with_references(references))
    results.relate_states()
    results.write_tables()
    report(results.run.record_event())
    report(results.landscape_event())
    report(results.states_event({}))
    write_report(results)


def require_samples(results: Results) -> None:
    run, finished = results.run, results.run.finished_samples()
    if missing := set(results.scores) - set(finished):
        raise FoldStatesError(f"{run.sample_file(min(missing))} is gone, so it cannot be scored.")
    if not finished:
        raise FoldStatesError(f"{run.path} has no samples.")


def check_references(run: RunFolder, references: Sequence[Chain]) -> None:
    sample = replace(run.read_sample(run.finished_samples()[0]), name=run.record["name"])
    for reference in references:
        pair_resolved(sample, reference)


def measured_results(run: RunFolder) -> Results:
    """The stored results, with each sample's shape, except where it was deleted to save space."""
    results = _stored_results(run)
    for number in sorted(set(results.scores) & set(run.finished_samples())):
        results.measure(number, run.read_sample(number))
    return results


def _stored_results(run: RunFolder) -> Results:
    results = Results.read(run)
    if not results.grouping.states:
        raise FoldStatesError(f"{run.path} has no states: the run stopped before it found one.")
    return results
