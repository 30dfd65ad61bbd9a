"""Jobs and their queue. Each job has a thread, which waits on the workers or an MSA server."""

import os
import shutil
import threading
import traceback
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from foldstates_client.limits import MOST_OPEN_JOBS
from foldstates_client.protocol import Message
from foldstates_client.settings import MSA_FROM_SERVER, MSA_SEARCHES

from ..errors import FoldStatesError
from ..events import Cancelled, Event, Report
from ..msa.search import find_msa
from ..places import runs_folder
from ..runs.pipeline import complete_run, sole_use
from ..runs.samplers import NETWORK_MODULE, start_warming_up
from ..worker import Step, Worker
from .questions import QUESTIONS
from .steps import plan_requested_search, start_requested_run

_FINISHED_JOBS_KEPT, _RUNS_LISTED = 16, 200
# JAX keeps the memory that it has taken, and the viewer draws on the same card.
_SECONDS_WARM = {"GPU": 60.0, "CPU": 1800.0, "search": 600.0}


class Job:
    def __init__(self) -> None:
        self.id = uuid.uuid4().hex
        self.events: list[Event] = []
        self.cancelled = threading.Event()
        self.folder: Path | None = None  # Of the run that it samples.

    @property
    def finished(self) -> bool:
        return bool(self.events) and self.events[-1]["type"] == "finished"

    def publish(self, event: Event) -> None:
        if event["type"] == "landscape":  # Each lists every sample, so only the last is kept.
            earlier = (old for old in reversed(self.events) if old["type"] == "landscape")
            if old := next(earlier, None):
                self.events[old["event"] - 1] = {"type": "superseded", "event": old["event"]}
        self.events.append({**event, "event": len(self.events) + 1})


class Jobs:
    def __init__(self) -> None:
        # What a user asks of a run waits neither for samples nor for another run's morph.
        self.workers = {
            "sampling": Worker("sampling", preloaded=NETWORK_MODULE),
            **{name: Worker(name) for name in ("analysis", "questions")},
        }
        self._jobs: dict[str, Job] = {}
        self._queue: list[Job] = []
        self._queue_changed = threading.Condition()

    @property
    def open_count(self) -> int:
        return sum(not job.finished for job in self._jobs.values())

    def find(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            raise FoldStatesError("The backend does not know this job. It may have been restarted.")
        return self._jobs[job_id]

    def runs(self) -> list[Message]:
        """The newest run folders, each with its job if that is still going."""
        going = {job.folder: job.id for job in self._jobs.values() if not job.finished}
        folders = sorted(runs_folder().glob("*/run.json"), key=os.path.getmtime, reverse=True)
        return [
            {"path": str(file.parent), "job": going.get(file.parent)}
            for file in folders[:_RUNS_LISTED]
        ]

    def submit_run(self, request: Message) -> Job:
        return self._submit(lambda job: self._sample(job, request))

    def submit_question(self, request: Message) -> Job:
        step = QUESTIONS[request["type"]]
        return self._submit(
            lambda job: self.workers["questions"].execute(step, request, job.publish, job.cancelled)
        )

    def cancel(self, job: Job) -> None:
        with self._queue_changed:
            job.cancelled.set()
            self._queue_changed.notify_all()

    def close(self) -> None:
        for job in self._jobs.values():
            self.cancel(job)
        for worker in self.workers.values():
            worker.close()

    def _submit(self, work: Callable[[Job], None]) -> Job:
        if self.open_count >= MOST_OPEN_JOBS:
            raise FoldStatesError(f"The backend already has {MOST_OPEN_JOBS} jobs. Try later.")
        finished = [job for job in self._jobs.values() if job.finished]
        for old in finished[:-_FINISHED_JOBS_KEPT]:
            del self._jobs[old.id]
        job = Job()
        self._jobs[job.id] = job
        threading.Thread(target=_run_to_the_end, args=(job, work), daemon=True).start()
        return job

    def _sample(self, job: Job, request: Message) -> None:
        if request.get("search"):
            request = {**request, "msa": self._search(job, request)}
        self.workers["questions"].execute(start_requested_run, request, job.publish)
        folder = job.folder = Path(job.events[-1]["path"])
        request.clear()  # Its MSA need not stay in memory for as long as the job waits.
        with sole_use(folder):
            try:
                self._wait_for_turn(job)
                analyst = self.workers["analysis"].execute
                complete_run(
                    folder, job.publish, sampler=partial(self._in_sampler, job), analyst=analyst
                )
            finally:
                with self._queue_changed:
                    self._queue.remove(job)
                    self._queue_changed.notify_all()
                if not any(folder.glob("samples/*.cif")):  # Failed tries would pile up unseen.
                    shutil.rmtree(folder, ignore_errors=True)

    def _in_sampler(self, job: Job, step: Step, argument: Any, report: Report) -> None:
        try:
            self.workers["sampling"].execute(step, argument, report, job.cancelled)
        finally:
            on_cpu = any(event.get("device") == "CPU" for event in job.events)
            self.workers["sampling"].rest_after(_SECONDS_WARM["CPU" if on_cpu else "GPU"])

    def _while_searching(self, job: Job, step: Step, argument: Any, report: Report) -> None:
        try:
            self.workers["sampling"].execute(step, argument, report, job.cancelled)
        finally:
            self.workers["sampling"].rest_after(_SECONDS_WARM["search"])

    def _search(self, job: Job, request: Message) -> Message | None:
        """A search is minutes of waiting, so it stays in the job's thread and holds no worker."""
        source = MSA_FROM_SERVER if request["search"] is True else request["search"]
        if source not in MSA_SEARCHES:
            raise FoldStatesError(f"search must be true, or one of: {', '.join(MSA_SEARCHES)}.")
        planned: list[Event] = []
        self.workers["questions"].execute(plan_requested_search, request, planned.append)
        if not planned:
            return None
        sequence, settings = planned[0]["sequence"], planned[0]["settings"]
        if not self._queue:
            start_warming_up(partial(self._while_searching, job), settings, sequence)
        text = find_msa(sequence, source, settings, job.publish, job.cancelled)
        return {"name": "the MSA that was found", "content": text}

    def _wait_for_turn(self, job: Job) -> None:
        with self._queue_changed:
            if self._queue:
                job.publish({"type": "queued", "ahead": len(self._queue)})
            self._queue.append(job)
            self._queue_changed.wait_for(lambda: self._queue[0] is job or job.cancelled.is_set())
        if job.cancelled.is_set():
            raise Cancelled


def _run_to_the_end(job: Job, work: Callable[[Job], None]) -> None:
    try:
        work(job)
        outcome = {"status": "cancelled" if job.cancelled.is_set() else "done"}
    except Cancelled:
        outcome = {"status": "cancelled"}
    except Exception as error:
        if not isinstance(error, FoldStatesError):
            traceback.print_exc()
        outcome = {"status": "failed", "text": str(error)}
    job.publish({"type": "finished", **outcome})
