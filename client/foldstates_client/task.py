"""One command at work. Threads only wait and listen; all else happens on the viewer's thread."""

from __future__ import annotations

import queue
import threading
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any, Callable, Optional

from .errors import FoldStatesError
from .protocol import Message
from .text import counted, duration, start_text
from .viewer import Steps

if TYPE_CHECKING:
    from .run import Run
    from .workspace import Workspace

# Gives events in a thread of its own, and should end soon after the flag is set.
Source = Callable[[threading.Event], Iterator[Message]]
Handler = Callable[[Message], Optional[Steps]]
Work = Generator[None, None, Any]

_SECONDS_WORTH_A_LINE = 2


class Task:
    def __init__(self, workspace: Workspace, command: str | None) -> None:
        self.workspace, self.viewer, self.command = workspace, workspace.viewer, command
        self.run: Run | None = None  # Closing this run in the viewer ends the task.
        self.is_quiet = command is None  # The panel's own questions, which the user did not ask.
        self.status = "Working…"
        self.outcome = ""  # What the panel says once it has ended.
        self.share_done: float | None = None
        self.cancelled = threading.Event()
        self.is_waiting = False  # For a thread, so that stepping on is of no use.
        self.is_advancing = False
        self.is_sampling = False
        self.finished = False
        self.result: Any = None
        self.error: str | None = None
        self._logged_seconds_left = float("inf")
        self._logged_tenths = 0

    def follow(self, source: Source, handle: Handler) -> Steps:
        """Hand each event of `source` to `handle`, after showing the progress that it tells of."""
        inbox: queue.SimpleQueue[Message | Exception | None] = queue.SimpleQueue()

        def listen() -> None:
            try:
                for event in source(self.cancelled):
                    inbox.put(event)
                inbox.put(None)
            except Exception as error:
                inbox.put(error)

        threading.Thread(target=listen, daemon=True).start()
        while True:
            self.is_waiting = inbox.empty()
            yield
            if inbox.empty():
                continue
            self.is_waiting = False
            event = inbox.get()
            if isinstance(event, Exception):
                raise event
            if event is None:
                return
            # A newer backend may send events that this plugin can do without.
            getattr(self, f"_on_{event['type']}", lambda event: None)(event)
            self.workspace.revision += 1
            yield from handle(event) or ()
            self.workspace.revision += 1

    def ask(self, request: Message, handle: Handler) -> Steps:
        """Follow a job on the backend to its end."""

        def source(cancelled: threading.Event) -> Iterator[Message]:
            from .launcher import job_events  # A bare PyMOL gets pyzmq from the installer.

            return job_events(request, cancelled)

        self.workspace.require_pyzmq()
        return self.follow(source, handle)

    def answers(self, request: Message, kind: str) -> Generator[None, None, list[Message]]:
        """A job's events of one kind, once it has ended. There are none if it was cancelled."""
        events: list[Message] = []
        yield from self.ask(request, events.append)
        return [event for event in events if event["type"] == kind and not self.cancelled.is_set()]

    def conclude(self, outcome: str) -> None:
        self.outcome = outcome
        self.viewer.log(outcome)

    def _on_notice(self, event: Message) -> None:
        self.status = event["text"]
        self.viewer.log(event["text"])

    def _on_stage(self, event: Message) -> None:
        if event["text"] != self.status and event.get("log"):
            self.viewer.log(event["text"])
        self.status, self.share_done = event["text"], event["share"]

    def _on_queued(self, event: Message) -> None:
        self._on_notice({"text": f"Waiting for {counted(event['ahead'], 'earlier job')}."})

    def _on_download(self, event: Message) -> None:
        done, total = event["done"], event["total"]
        amount = f"{done / 1e6:.0f}" + (f" of {total / 1e6:.0f} MB" if total else " MB")
        self.status = f"Downloading the {event['name']} weights: {amount}"
        self.share_done = done / total if total else None
        if (tenths := 10 * done // (total or 10**9)) > self._logged_tenths:
            self._logged_tenths = tenths
            self.viewer.log(f"Downloaded {amount}.")

    def _on_started(self, event: Message) -> None:
        self.viewer.log(start_text(event))
        self._logged_seconds_left = event["seconds_left"]
        self._on_progress({**event, "done": 0})

    def _on_progress(self, event: Message) -> None:
        done, total, left = event["done"], event["total"], event["seconds_left"]
        self.status = f"{int(done)} of {total} samples; about {duration(left)} left."
        self.share_done = done / total
        # A line for each tenth of the time that is left: the panel has the rest.
        gap = max(_SECONDS_WORTH_A_LINE, left / 10)
        if done == int(done) and done < total and abs(self._logged_seconds_left - left) > gap:
            self._logged_seconds_left = left
            self.viewer.log(self.status)

    def _on_finished(self, event: Message) -> None:
        if event["status"] == "failed":
            raise FoldStatesError(event["text"])
