"""Cancelling other commands, and waiting for them."""

from __future__ import annotations

from ..task import Task, Work


def do_cancel(task: Task) -> None:
    others = [other for other in task.workspace.tasks if other is not task and not other.is_quiet]
    for other in others:
        other.cancelled.set()
    if not others:
        task.viewer.log("Nothing is running.")


def do_wait(task: Task) -> Work:
    task.is_waiting = True
    while any(
        not (other.command == "wait" or other.is_advancing) for other in task.workspace.tasks
    ):
        yield
