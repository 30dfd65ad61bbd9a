"""The controller: a viewer's runs and the commands that are at work on them."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from importlib import import_module
from typing import Any, Callable

from .commands import COMMANDS
from .errors import FoldStatesError
from .run import RECORD_FORMAT, Run
from .setup.program import has_pyzmq
from .task import Task, Work
from .viewer import Viewer

_SECONDS_PER_TURN = 0.012
_SECONDS_BETWEEN_POLLS = 0.004


class Workspace:
    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.revision = 0  # Rises with every change. A panel watches it.
        self.health: dict[str, Any] | None = None  # The doctor's last report.
        self.last_ended: Task | None = None
        self._work: dict[Task, Work] = {}
        self._awaited: set[Task] = set()
        self._stepping = threading.RLock()
        self._is_called = False

    @property
    def tasks(self) -> list[Task]:
        return list(self._work)

    def runs(self) -> list[Run]:
        """Oldest first. A morph between two loaded chains is a group, but no run."""
        return [
            Run(self.viewer, group)
            for group in self.viewer.groups()
            if group.record["format"] <= RECORD_FORMAT and group.record["folder"]
        ]

    def find_run(self, name: str | None) -> Run:
        runs = [run for run in self.runs() if name in (None, run.group.name)]
        if runs:
            return runs[-1]
        if any(group.record["format"] > RECORD_FORMAT for group in self.viewer.groups()):
            raise FoldStatesError("This session is from a newer FoldStates. Update the plugin.")
        known = ", ".join(run.group.name for run in self.runs())
        raise FoldStatesError(
            f"There is no run {name}. Choose among {known}." if known else "There is no run yet."
        )

    def is_sampling(self, run: Run) -> bool:
        return any(
            task.is_sampling and task.run and task.run.record is run.record for task in self.tasks
        )

    def require_pyzmq(self) -> None:
        if not has_pyzmq():
            raise FoldStatesError(
                "This viewer lacks pyzmq. Press Install in the FoldStates panel, or give the "
                "FoldStates install command."
            )

    def start(self, command: str, arguments: Mapping[str, Any]) -> Task:
        """Begin a command. It goes on between redraws, and its errors go to the viewer's log."""
        task = Task(self, command)
        self._add(task, self._work_of(task, arguments))
        self._keep_stepping()
        return task

    def start_quietly(self, work: Callable[[Task], Work]) -> Task:
        task = Task(self, None)
        self._add(task, work(task))
        self._keep_stepping()
        return task

    def perform(self, command: str, arguments: Mapping[str, Any], *, wait: bool) -> Any:
        """Do a command up to its end, or else as far as it goes without waiting. Raises errors."""
        task = Task(self, command)
        self._awaited.add(task)
        self._add(task, self._work_of(task, arguments))
        try:
            while not task.finished and (wait or not task.is_waiting):
                self.step()
                if all(other.is_waiting for other in self.tasks):
                    time.sleep(_SECONDS_BETWEEN_POLLS)
        except KeyboardInterrupt:
            task.cancelled.set()
            raise
        finally:
            self._awaited.discard(task)
            self._keep_stepping()
        if task.error:
            raise FoldStatesError(task.error)
        return task.result

    def step(self) -> bool:
        """Take one short turn. False once there is nothing left to do."""
        # A viewer with no window steps from a thread, and commands may come from another.
        if self._stepping.acquire(blocking=False):
            try:
                tasks = self.tasks
                for task in reversed(tasks):  # The user is waiting for the newest.
                    # PyMOL may run a queued command in the middle of a step, and so step again.
                    if not (task.finished or task.is_advancing):
                        self._advance(task, time.monotonic() + _SECONDS_PER_TURN / len(tasks))
            finally:
                self._stepping.release()
        return bool(self._work)

    def _add(self, task: Task, work: Work) -> None:
        self._work[task] = work
        self.last_ended = self.last_ended if task.is_quiet else None
        self.revision += 1

    def _keep_stepping(self) -> None:
        def step() -> bool:
            self._is_called = False  # If an error ends the calls, the next command renews them.
            self._is_called = self.step()
            return self._is_called

        if self._work and not self._is_called:
            self._is_called = True
            self.viewer.keep_calling(step)

    def _work_of(self, task: Task, arguments: Mapping[str, Any]) -> Work:
        module = import_module(f".actions.{COMMANDS[str(task.command)].module}", __package__)
        given = {name: value for name, value in arguments.items() if value is not None}
        return (yield from getattr(module, f"do_{task.command}")(task, **given) or ())

    def _advance(self, task: Task, deadline: float) -> None:
        work, ended, task.is_advancing = self._work[task], True, True
        try:
            while not task.run or task.run.group.exists:
                next(work)
                if task.is_waiting or time.monotonic() > deadline:
                    ended = False
                    return
            task.cancelled.set()
            work.close()
        except StopIteration as stop:
            task.result = stop.value
        except (FoldStatesError, OSError) as error:
            task.error = str(error)
            if task not in self._awaited and not task.is_quiet:
                self.viewer.log_error(task.error)
        except BaseException:
            task.error = "It stopped unexpectedly. The log has the details."
            task.cancelled.set()
            raise
        finally:
            task.is_advancing = False
            if ended:
                del self._work[task]
                task.finished = True
                if task.error or task.outcome:
                    self.last_ended = task
                self.revision += 1
