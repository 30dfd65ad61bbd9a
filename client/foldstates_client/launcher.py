"""Reaching this user's backend, and starting it when none is running."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from . import VERSION, is_older
from .connection import Connection, NoAnswer
from .errors import FoldStatesError
from .home import default_connection_file, settings_folder
from .protocol import Message
from .remote import remote_file, remote_host, silence_text
from .setup.program import backend_program, start_program

_IDLE_MINUTES = 30
_START_SECONDS, _STOP_SECONDS = 60, 5
_PING_SECONDS, _REMOTE_PING_SECONDS = 1.0, 10.0
_SEND_SECONDS, _REMOTE_SEND_SECONDS = 30, 300  # A large MSA takes its time through a tunnel.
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
    if remote := remote_file():  # This machine's never stands in for the one that was chosen.
        if is_older(version := ping_remote()["version"]):
            raise FoldStatesError(
                f"{remote_host()} has FoldStates {version}. Update it to {VERSION}."
            )
        return Connection(remote)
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
    """A request with a `job` takes up that job from its first event."""
    remote = remote_file()
    patience = _REMOTE_SEND_SECONDS if remote else _SEND_SECONDS
    with ExitStack() as stack:
        with _starting:
            connection = stack.enter_context(connect())
            if cancelled.is_set():
                return
            job = request.get("job") or connection.request(**request, timeout=patience)["job"]
        if remote is None:
            yield from connection.events(job, 0, cancelled)
            return
    yield from _events_through_drops(remote, job, cancelled)


def _events_through_drops(file: Path, job: str, cancelled: threading.Event) -> Iterator[Message]:
    """Tunnels drop and laptops sleep, while the job goes on. Each try has a new socket."""
    after, is_lost, host = 0, False, remote_host()
    while remote_file():
        try:
            with Connection(file) as connection:
                connection.request("ping", timeout=_REMOTE_PING_SECONDS)
                if is_lost:
                    is_lost = False
                    yield {"type": "notice", "text": f"Connected to {host} again."}
                for event in connection.events(job, after, cancelled):
                    after = event["event"]
                    yield event
                    if not remote_file():
                        break
                else:
                    return
        except NoAnswer:
            if cancelled.is_set():
                break
            if not is_lost and remote_file():
                is_lost = True
                yield {"type": "notice", "text": f"Waiting to reconnect. {silence_text()}"}
    raise FoldStatesError(f"The work goes on on {host}. Open picks it up once you are connected.")


def stored_runs() -> list[Message]:
    with connect() as connection:
        return list(connection.request("runs")["runs"])


def ping_remote() -> Message:
    try:
        with Connection(remote_file() or Path()) as probe:
            return probe.request("ping", timeout=_REMOTE_PING_SECONDS)
    except NoAnswer:
        raise FoldStatesError(silence_text()) from None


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
