"""Making the samples that a run folder still lacks."""

import time
from functools import partial
from pathlib import Path

from ..engines.engine import Engine
from ..events import Report, notice
from .folder import RunFolder


def _open_engine(run: RunFolder, report: Report) -> Engine:
    # Imported here, so that only a process that runs the network loads JAX.
    if run.settings.engine == "modes":
        from ..engines.modes import ModesEngine

        return ModesEngine(run.chain)
    from ..engines.network import NetworkEngine

    return NetworkEngine(run.chain, run.read_msa(), run.settings, report)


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


def make_samples(path: Path, report: Report) -> None:
    run = RunFolder(path)
    finished = set(run.finished_samples())
    missing = [planned for planned in run.plan if planned.number not in finished]
    engine = _open_engine(run, report)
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

    def report_progress(index: int, share: float) -> None:
        report(
            {
                "type": "progress",
                "done": len(finished) + index + share,
                "total": len(run.plan),
                "seconds_left": time_left.after(sum(costs[:index]) + share * costs[index]),
            }
        )

    for index, planned in enumerate(missing):
        sample = engine.sample(planned, partial(report_progress, index))
        run.write_models(run.sample_file(planned.number), [sample])
        report_progress(index, 1.0)
        report({"type": "sample", "number": planned.number})
