"""Reaching this user's backend, and starting it when none is running."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack

from . import VERSION, is_older
from .connection import Connection, NoAnswer
from .errors import FoldStatesError
from .home import default_connection_file, settings_folder
from .protocol import Message
from .setup.program import backend_program, start_program

_IDLE_MINUTES = 30
_START_SECONDS, _STOP_SECONDS = 60, 5
_PING_SECONDS = 1.0
# Held from finding the backend until it has a job, so that it is not retired in between.
_starting = threading.RLock()


def _ping() -> Message | None:
    try:
        with Connection(default_connection_file()) as probe:
            return probe.request("ping", timeout=_PING_SECONDS)
    except NoAnswer:
        return None


def connect() -> Connection:
    """Connect to this user's backend, starting it if need be. It outlives the viewer."""
    with _starting:
        running = _ping()
        if running and is_older(running["version"]):  # It may be from before an update.
            stop_if_idle()
            running = None
        running = running or _start()
    if is_older(running["version"]):
        raise FoldStatesError(
            f"The backend that is running is FoldStates {running['version']}, and this plugin is "
            f"{VERSION}. Press Install in the FoldStates panel, or give the install command."
        )
    return Connection(default_connection_file())


def job_events(request: Message, cancelled: threading.Event) -> Iterator[Message]:
    with ExitStack() as stack:
        with _starting:
            connection = stack.enter_context(connect())
            job = None if cancelled.is_set() else connection.request(**request)["job"]
        if job:
            yield from connection.events(job, 0, cancelled)


def stop_if_idle() -> None:
    with _starting:
        running = _ping()
        if running is None:
            return
        if running["jobs"]:
            raise FoldStatesError(
                "The earlier backend is still at work. Try again when it is done."
            )
        with Connection(default_connection_file()) as connection:
            connection.shut_down()
        deadline = time.monotonic() + _STOP_SECONDS
        while default_connection_file().exists() and time.monotonic() < deadline:
            time.sleep(0.02)


def _start() -> Message:
    log = settings_folder() / "backend.log"
    with log.open("ab") as output:
        command = [backend_program(), "serve", "--idle-minutes", str(_IDLE_MINUTES)]
        process = start_program(command, stdout=output, stderr=output, start_new_session=True)
    threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie.
    deadline = time.monotonic() + _START_SECONDS
    # Status 0 means that another viewer's backend won the race, and is about to answer.
    while time.monotonic() < deadline and not process.poll():
        if running := _ping():
            return running
        time.sleep(0.05)
    raise FoldStatesError(f"The FoldStates backend did not start. The reason is in {log}.")
