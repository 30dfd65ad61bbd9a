"""Jobs and their queue. Each job has a thread, which waits on the workers or an MSA server."""

import shutil
import threading
import traceback
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from foldstates_client.protocol import Message

from ..errors import FoldStatesError
from ..events import Cancelled, Event, Report, notice
from ..msa.server import search_server
from ..runs.pipeline import Step, complete_run
from .questions import QUESTIONS
from .steps import plan_requested_search, start_requested_run
from .worker import Worker, WorkerDied

_FINISHED_JOBS_KEPT = 16
_MOST_OPEN_JOBS = 100


class Job:
    def __init__(self) -> None:
        self.id = uuid.uuid4().hex
        self.events: list[Event] = []
        self.cancelled = threading.Event()
        self.folder: Path | None = None

    @property
    def finished(self) -> bool:
        return bool(self.events) and self.events[-1]["type"] == "finished"

    def publish(self, event: Event) -> None:
        if event["type"] == "landscape":  # Each lists every sample, so only the last is kept.
            earlier = (old for old in reversed(self.events) if old["type"] == "landscape")
            if old := next(earlier, None):
                self.events[old["event"] - 1] = {"type": "superseded", "event": old["event"]}
        self.events.append({**event, "event": len(self.events) + 1})

    def count(self, kind: str) -> int:
        return sum(event["type"] == kind for event in self.events)


class Jobs:
    def __init__(self) -> None:
        self.sampler, self.analyst = Worker("sampling"), Worker("analysis")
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

    def submit_run(self, request: Message) -> Job:
        return self._submit(lambda job: self._sample(job, request))

    def submit_question(self, request: Message) -> Job:
        if request["type"] == "compare" and any(
            job.folder == Path(request["run"]) and not job.finished for job in self._jobs.values()
        ):
            raise FoldStatesError("That run is still going. Add references when it has ended.")
        step = QUESTIONS[request["type"]]
        return self._submit(lambda job: self.analyst.execute(step, request, job.publish))

    def cancel(self, job: Job) -> None:
        with self._queue_changed:
            job.cancelled.set()
            self._queue_changed.notify_all()

    def close(self) -> None:
        self.sampler.close()
        self.analyst.close()

    def _submit(self, work: Callable[[Job], None]) -> Job:
        if self.open_count >= _MOST_OPEN_JOBS:
            raise FoldStatesError(f"The backend already has {_MOST_OPEN_JOBS} jobs. Try later.")
        finished = [job for job in self._jobs.values() if job.finished]
        for old in finished[:-_FINISHED_JOBS_KEPT]:
            del self._jobs[old.id]
        job = Job()
        self._jobs[job.id] = job
        threading.Thread(target=_run_to_the_end, args=(job, work), daemon=True).start()
        return job

    def _sample(self, job: Job, request: Message) -> None:
        def in_sampler(step: Step, argument: Any, report: Report) -> None:
            # A crash costs the sample in hand, unless that same sample crashes again.
            made_before_crash = None
            while True:
                try:
                    return self.sampler.execute(step, argument, report, job.cancelled)
                except WorkerDied as error:
                    if job.count("sample") == made_before_crash:
                        raise
                    made_before_crash = job.count("sample")
                    report(notice(f"{error} Starting it again."))

        if request.get("search") is True:
            request = {**request, "msa": self._search(job, request)}
        self.analyst.execute(start_requested_run, request, job.publish)
        folder = job.folder = Path(job.events[-1]["path"])
        try:
            self._wait_for_turn(job)
            complete_run(folder, job.publish, sampler=in_sampler, analyst=self.analyst.execute)
        finally:
            with self._queue_changed:
                self._queue.remove(job)
                self._queue_changed.notify_all()
            if not (folder / "samples").exists():  # Failed tries would pile up unseen.
                shutil.rmtree(folder, ignore_errors=True)

    def _search(self, job: Job, request: Message) -> Message | None:
        """A search is minutes of waiting, so it stays in the job's thread and holds no worker."""
        searches: list[Event] = []
        self.analyst.execute(plan_requested_search, request, searches.append)
        if not searches:
            return None
        text = search_server(
            searches[0]["sequence"], searches[0]["url"], job.publish, job.cancelled
        )
        return {"name": "the server's MSA", "content": text}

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
