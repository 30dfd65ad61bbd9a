"""Commands that install, choose and check the backend."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from pathlib import Path

from ..errors import FoldStatesError
from ..protocol import Message
from ..remote import choose_remote, forget_remote
from ..settings import whole_number
from ..setup import program as backend
from ..setup.health import Check, examine, report_text
from ..setup.install import install
from ..task import Task, Work


def do_install(task: Task) -> Work:
    yield from task.follow(install, lambda event: None)
    if task.cancelled.is_set():
        task.conclude("Cancelled. What was downloaded is kept for the next try.")
        return
    yield from task.follow(_retire_running_backend, lambda event: None)
    yield from check_health(task)
    task.conclude("The backend is ready.")


def do_backend(task: Task, program: str = "") -> Work:
    earlier = backend.find_backend()
    if program:
        backend.choose_backend(program)
    task.viewer.log(f"The backend is {backend.backend_program()}")
    if backend.find_backend() != earlier:
        yield from task.follow(_retire_running_backend, lambda event: None)
        yield from check_health(task)


def do_connect(task: Task, file: str, port: object = None) -> Work:
    near_port = None if port is None else whole_number("port", port, 1, 65535)
    choose_remote(Path(file).expanduser(), near_port)
    yield from do_doctor(task)


def do_disconnect(task: Task) -> Work:
    forget_remote()
    task.conclude("This machine's backend is used from now on.")
    yield from check_health(task)


def do_doctor(task: Task) -> Work:
    yield from check_health(task)
    assert task.workspace.health is not None
    checks = [Check(**fields) for fields in task.workspace.health["checks"]]
    task.viewer.log(report_text(checks))


def check_health(task: Task) -> Work:
    def source(_cancelled: threading.Event) -> Iterator[Message]:
        yield {"type": "health", **examine()}

    def keep(report: Message) -> None:
        task.workspace.health = report

    task.status, task.share_done = "Checking the backend…", None
    yield from task.follow(source, keep)


def _retire_running_backend(_cancelled: threading.Event) -> Iterator[Message]:
    """The next job then starts the one that has been chosen."""
    if backend.has_pyzmq():
        from ..launcher import stop_if_idle

        try:
            stop_if_idle()
        except FoldStatesError as error:
            yield {"type": "notice", "text": str(error)}
