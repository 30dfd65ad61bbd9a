"""Runs a job on the backend and shows it in a viewer as it happens."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Callable

from .connection import Connection
from .errors import FoldStatesError
from .home import default_connection_file
from .launcher import connect
from .model import Model
from .protocol import Message
from .settings import MSA_FROM_SERVER, Settings
from .text import counted, duration, start_text, states_table
from .viewer import RunView

_SECONDS_WORTH_A_LINE = 2


def sampling_request(
    chain: Model, references: Sequence[Model], msa: str | None, options: Mapping[str, object]
) -> Message:
    settings = Settings.parse(options)
    if settings.weights:  # The backend has another working folder.
        settings = replace(settings, weights=str(Path(settings.weights).expanduser().absolute()))
    request: Message = {
        "kind": "submit",
        "chain": chain.to_message(),
        "references": [reference.to_message() for reference in references],
        "settings": asdict(settings),
    }
    if msa == MSA_FROM_SERVER:
        request["search"] = True
    elif msa:
        path = Path(msa).expanduser()
        if not path.is_file():
            raise FoldStatesError(f"There is no file {path}.")
        request["msa"] = {"name": path.name, "content": path.read_bytes()}
    return request


def morph_request(start: Model, end: Model, frames: object) -> Message:
    return {"kind": "morph", "start": start.to_message(), "end": end.to_message(), "frames": frames}


class Task:
    """One job, from its request to its last event."""

    def __init__(self, request: Message, view: RunView) -> None:
        self._request, self._view = request, view
        self._cancelled = threading.Event()
        self._job: str | None = None
        self._states: Message | None = None
        self._logged_seconds_left = float("inf")
        self._logged_tenths = 0
        self.folder: str | None = None
        self.finished = threading.Event()

    def run(self) -> None:
        """Block until the job ends."""
        try:
            with connect() as connection:
                self._job = connection.request(**self._request)["job"]
                assert self._job is not None
                if self._cancelled.is_set():
                    self._send_cancel()
                for event in connection.events(self._job):
                    # A newer backend may send events that this plugin can do without.
                    getattr(self, f"_on_{event['type']}", lambda event: None)(event)
        finally:
            self._view.discard_if_empty()
            self.finished.set()

    def start(self) -> None:
        """Run in the background. Errors go to the viewer's log."""
        self._in_background(self.run)

    def cancel(self) -> None:
        self._cancelled.set()
        if self._job is not None:
            self._in_background(self._send_cancel)

    def _in_background(self, work: Callable[[], None]) -> None:
        def logged() -> None:
            try:
                work()
            except FoldStatesError as error:
                self._view.log(f"Error: {error}")

        threading.Thread(target=logged, daemon=True).start()

    def _send_cancel(self) -> None:
        with Connection(default_connection_file()) as connection:
            connection.request("cancel", job=self._job)

    def _on_notice(self, event: Message) -> None:
        self._view.log(event["text"])

    def _on_folder(self, event: Message) -> None:
        self.folder = event["path"]

    def _on_queued(self, event: Message) -> None:
        self._view.log(f"Waiting for {counted(event['ahead'], 'earlier job')}.")

    def _on_download(self, event: Message) -> None:
        tenths = 10 * event["done"] // (event["total"] or 10**9)
        if tenths > self._logged_tenths:
            self._logged_tenths = tenths
            share = f" ({tenths}0%)" if event["total"] else ""
            self._view.log(f"Downloaded {event['done'] / 1e6:.0f} MB{share}.")

    def _on_started(self, event: Message) -> None:
        self._view.log(start_text(event))

    def _on_progress(self, event: Message) -> None:
        done, total, left = event["done"], event["total"], event["seconds_left"]
        is_news = abs(self._logged_seconds_left - left) > _SECONDS_WORTH_A_LINE
        if done == int(done) and done < total and is_news:
            self._logged_seconds_left = left
            self._view.log(f"{done:.0f} of {total} samples; about {duration(left)} left.")

    def _on_states(self, event: Message) -> None:
        before = {state["state"] for state in self._states["states"]} if self._states else set()
        for state in before - {state["state"] for state in event["states"]}:
            self._view.remove_state(state)
        for changed in event["models"]:
            self._view.show_state(changed["state"], Model.from_message(changed["model"]))
        self._states = event

    def _on_morph(self, event: Message) -> None:
        self._view.show_morph(Model.from_message(event["model"]), dict(event["stops"]))

    def _on_finished(self, event: Message) -> None:
        if event["status"] == "cancelled":
            self._view.log("Cancelled.")
        if self._states:
            self._view.log(f"The files are in {self.folder}\n{states_table(self._states)}")
        if event["status"] == "failed":
            raise FoldStatesError(event["text"])
