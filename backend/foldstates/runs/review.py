"""Looking at a run again. Its states stay as they were found, with their numbers."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import FoldStatesError
from ..events import Report
from ..structures.chain import Chain
from ..structures.pairing import pair_resolved
from .folder import RunFolder
from .results import Results, model_entry


def reopen(run: RunFolder, report: Report) -> None:
    """Report a stored run as if it had just been made. Nothing in its folder is changed."""
    results = _stored_results(run)
    _measure_samples(results)
    states = {number: run.read_state(number) for number in results.grouping.states}
    report(run.record_event())
    report(results.landscape_event())
    report(results.states_event(states))
    if stored := run.read_morph():
        frames, stops = stored
        report({"type": "morph", "stops": stops, **model_entry(frames, run.anchor)})


def add_references(run: RunFolder, references: Sequence[Chain], report: Report) -> None:
    results = _stored_results(run)
    if missing := set(results.scores) - set(run.finished_samples()):
        raise FoldStatesError(f"{run.sample_file(min(missing))} is gone, so it cannot be scored.")
    sample = replace(run.read_sample(min(results.scores)), name=run.record["name"])
    for reference in references:
        pair_resolved(sample, reference)
    results.run = run.with_references(references)
    _measure_samples(results)
    results.write_tables()
    report(results.run.record_event())
    report(results.landscape_event())
    report(results.states_event({}))


def _stored_results(run: RunFolder) -> Results:
    results = Results.read(run)
    if not results.grouping.states:
        raise FoldStatesError(f"{run.path} has no states: the run stopped before it found one.")
    return results


def _measure_samples(results: Results) -> None:
    """The tables do without samples that were deleted to save space."""
    for number in sorted(set(results.scores) & set(results.run.finished_samples())):
        results.measure(number, results.run.read_sample(number))
