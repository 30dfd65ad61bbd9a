"""Making the samples that a run folder still lacks."""

import operator
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ..engines.engine import Advance, Engine
from ..engines.plan import PlannedSample
from ..errors import FoldStatesError, OutOfMemory, SampleFailed
from ..events import Report, notice
from ..files import write_atomically
from ..structures.chain import Chain
from .folder import RunFolder

_MOST_FAILURES_IN_A_ROW = 3


def _open_engine(
    run: RunFolder, wanted: Sequence[PlannedSample], report: Report, crashed: bool
) -> Engine:
    # Imported here, so that only a process that runs the network loads JAX.
    if run.settings.engine == "modes":
        from ..engines.modes import ModesEngine

        return ModesEngine(run.chain, run.settings.seed)
    from ..engines.network import NetworkEngine

    return NetworkEngine(
        run.chain, run.read_msa(), run.as_computed, report, wanted, crashed=crashed
    )


class _TimeLeft:
    """The engine's estimate, corrected by the pace so far."""

    def __init__(self, estimated_total: float) -> None:
        self._total = estimated_total
        self._first_mark: tuple[float, float] | None = None

    def after(self, estimated_done: float) -> float:
        # The pace is taken from the first mark on, since the time before it includes compiling.
        now = time.monotonic()
        self._first_mark = self._first_mark or (now, estimated_done)
        since, done_then = self._first_mark
        pace = (now - since) / (estimated_done - done_then) if estimated_done > done_then else 1
        return max(0.0, pace * (self._total - estimated_done))


def make_samples(path: Path, report: Report, *, crashed: bool = False) -> None:
    """A run that has `crashed` keeps to plain XLA."""
    run = RunFolder(path)
    finished, missing = run.finished_samples(), run.missing_samples()
    engine = _open_engine(run, missing, report, crashed)
    run.record_setup(engine.setup)
    report(run.record_event())
    if finished:
        report(notice(f"Resuming: {len(finished)} of {len(run.plan)} samples are already made."))
    costs = [engine.estimated_seconds(planned) for planned in missing]
    time_left = _TimeLeft(sum(costs, 0.0))
    report(
        {
            "type": "started",
            "engine": run.settings.engine,
            **engine.setup._asdict(),
            "residues": len(run.chain),
            "total": len(run.plan),
            "seconds_left": sum(costs),
        }
    )

    shares = dict.fromkeys(missing, 0.0)
    try:
        with closing(engine.samples(missing)) as moments:
            for advances in moments:
                shares.update((advance.planned, advance.share) for advance in advances)
                made = [one.planned.number for one in advances if _stored(one, run)]
                cost_done = sum(map(operator.mul, costs, shares.values()))
                report(
                    {
                        "type": "progress",
                        "done": len(run.plan) - len(missing) + sum(shares.values()),
                        "total": len(run.plan),
                        "seconds_left": time_left.after(cost_done),
                    }
                )
                for number in made:
                    report({"type": "sample", "number": number})
                for planned, _, outcome, _ in advances:
                    if isinstance(outcome, SampleFailed):
                        give_up_on(run, planned.number, outcome, report)
    except MemoryError as error:
        raise OutOfMemory("The machine ran out of memory.") from error


def _stored(advance: Advance, run: RunFolder) -> bool:
    """Write the sample, if the advance brings one."""
    planned, _, outcome, distogram = advance
    if not isinstance(outcome, Chain):
        return False
    if distogram is not None:  # First, since the sample's own file marks it as done.
        write_atomically(run.distogram_file(planned.number), distogram.to_npz())
    run.write_sample(planned.number, outcome)
    return True


def give_up_on(run: RunFolder, number: int, error: FoldStatesError, report: Report) -> None:
    """Record a failure. The run goes on, unless it looks as if all the rest would fail too."""
    run.record_failure(number, str(error))
    failed = run.failed_samples()
    in_a_row = any(
        all(last - back in failed for back in range(_MOST_FAILURES_IN_A_ROW))
        for last in range(number, number + _MOST_FAILURES_IN_A_ROW)  # They end in any order.
    )
    if in_a_row or len(failed) == len(run.plan):
        raise FoldStatesError(f"The run stops at sample {number}, which failed. {error}")
    report(notice(f"Sample {number} failed, and is left out. {error}"))
