"""A child process that stays warm and executes the pipeline's steps, one at a time."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from typing import Any

from ..errors import Crashed, FoldStatesError
from ..events import Cancelled, Event, Report
from .pipeline import Step

# A step that cannot stop within this time, in a compile or a long pass, is killed.
_SECONDS_TO_STOP = 0.5
_POLL_SECONDS = 0.05


def _serve(pipe: Any, stop_wanted: Any, preloaded: str | None) -> None:
    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(0)

    def report(event: Event) -> None:
        pipe.send(event)
        if stop_wanted.value:
            raise Cancelled

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    if preloaded:
        with suppress(Exception):  # A step that needs it will say what is wrong.
            import_module(preloaded)
    while True:
        try:
            step, argument = pipe.recv()
        except EOFError:
            return
        try:
            step(argument, report)
            pipe.send(None)
        except (FoldStatesError, Cancelled) as error:
            pipe.send(error)
        except MemoryError:
            pipe.send(Crashed("The machine ran out of memory."))
        except OSError as error:
            pipe.send(FoldStatesError(str(error)))
        except Exception as error:
            traceback.print_exc()
            pipe.send(FoldStatesError(f"The backend failed unexpectedly: {error!r}"))


class Worker:
    def __init__(self, name: str, preloaded: str | None = None) -> None:
        """It imports the `preloaded` module while it waits for its first step."""
        self._name, self._preloaded = name, preloaded
        self._lock = threading.Lock()
        self._closed, self._steps = False, 0
        self._timer: threading.Timer | None = None
        self._start()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def execute(
        self, step: Step, argument: Any, report: Report, cancelled: threading.Event | None = None
    ) -> None:
        """Run `step` in the child, passing on its events and raising what it raises."""
        with self._lock:
            if self._closed or (cancelled is not None and cancelled.is_set()):
                raise Cancelled
            if not self._process.is_alive():
                self._start()
            self._stop_wanted.value = False
            self._steps += 1
            try:
                self._pipe.send((step, argument))
                while isinstance(message := self._receive(cancelled), dict):
                    report(message)
            except BaseException as error:
                self._kill()  # Its next messages would be taken for those of the next step.
                if self._closed:
                    raise Cancelled from error
                if isinstance(error, EOFError | OSError):
                    raise Crashed(
                        f"The {self._name} process stopped (exit code {self._process.exitcode}). "
                        "It may have run out of memory."
                    ) from error
                raise
            if isinstance(message, Crashed):
                self._kill()  # Only a new process starts with all its memory free.
        if message is not None:
            raise message

    def rest_after(self, seconds: float) -> None:
        """Unless a step comes first, swap the process for a new one, which holds no memory."""
        steps_then = self._steps

        def rest() -> None:
            with self._lock:
                if self._steps == steps_then and not self._closed:
                    self._kill()
                    self._start()

        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(seconds, rest)
        self._timer.daemon = True
        self._timer.start()

    def close(self) -> None:
        self._closed = True
        self._kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, child_end = context.Pipe()
        self._stop_wanted = context.RawValue("b")  # It has no lock for a killed child to hold.
        self._process = context.Process(
            target=_serve, args=(child_end, self._stop_wanted, self._preloaded), daemon=True
        )
        self._process.start()
        child_end.close()

    def _kill(self) -> None:
        self._process.kill()
        self._process.join()

    def _receive(self, cancelled: threading.Event | None) -> Any:
        deadline = float("inf")
        while time.monotonic() < deadline:
            if cancelled is not None and cancelled.is_set():
                self._stop_wanted.value = True
                deadline = min(deadline, time.monotonic() + _SECONDS_TO_STOP)
            if self._pipe.poll(_POLL_SECONDS):
                return self._pipe.recv()
        raise Cancelled
