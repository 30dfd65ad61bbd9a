"""A child process that stays warm and executes steps, one at a time.

It is a plain subprocess. One from `multiprocessing` would run a user's script again, and could have
no children of its own.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from .errors import Crashed, FoldStatesError, OutOfMemory
from .events import Cancelled, Event, Report

Step = Callable[[Any, Report], None]
Executor = Callable[[Step, Any, Report], None]

# A step that cannot stop within this time, in a compile or a long pass, is killed.
_SECONDS_TO_STOP = 0.5
_POLL_SECONDS = 0.05
_STOP = b"stop"


def here(step: Step, argument: Any, report: Report) -> None:
    """The executor that needs no child."""
    step(argument, report)


def _send(pipe: IO[bytes], content: bytes) -> None:
    # Wrapped, so that the thread that reads it imports nothing and cannot fail.
    pickle.dump(content, pipe)
    pipe.flush()


def _read_all(pipe: IO[bytes], receive: Callable[[bytes | None], None]) -> None:
    with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            receive(pickle.load(pipe))
    receive(None)


def _serve(preloaded: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    # Libraries may print, so the pipes move away from the standard streams.
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    steps: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    stop_wanted = threading.Event()

    def receive(order: bytes | None) -> None:
        if order is None:  # The parent is gone.
            os._exit(0)
        elif order == _STOP:
            stop_wanted.set()
        else:
            stop_wanted.clear()
            steps.put(order)

    def report(event: Event) -> None:
        _send(replies, pickle.dumps(event))
        if stop_wanted.is_set():
            raise Cancelled

    threading.Thread(target=_read_all, args=(orders, receive), daemon=True).start()
    for module in preloaded:
        with suppress(Exception):  # A step that needs it will say what is wrong.
            import_module(module)
    with suppress(BrokenPipeError):
        while True:
            _send(replies, pickle.dumps(_outcome(steps.get(), report)))


def _outcome(order: bytes, report: Report) -> Exception | None:
    try:
        step, argument = pickle.loads(order)
        step(argument, report)
    except (FoldStatesError, Cancelled) as error:
        return error
    except MemoryError:
        return OutOfMemory("The machine ran out of memory.")
    except OSError as error:
        return FoldStatesError(str(error))
    except Exception as error:
        traceback.print_exc()
        return FoldStatesError(f"The backend failed unexpectedly: {error!r}")
    return None


class Worker:
    def __init__(self, name: str, preloaded: str | None = None) -> None:
        """It imports the `preloaded` module while it waits for its first step."""
        self._name, self._preloaded = name, [preloaded] if preloaded else []
        self._lock = threading.Lock()
        self._closed, self._steps = False, 0
        self._timer: threading.Timer | None = None
        self._start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def execute(
        self, step: Step, argument: Any, report: Report, cancelled: threading.Event | None = None
    ) -> None:
        """Run `step` in the child, passing on its events and raising what it raises."""
        with self._lock:
            if self._closed or (cancelled is not None and cancelled.is_set()):
                raise Cancelled
            if self._process.poll() is not None:
                self._kill()
                self._start()
            self._steps += 1
            try:
                self._order(pickle.dumps((step, argument)))
                while isinstance(message := self._receive(cancelled), dict):
                    report(message)
            except BaseException as error:
                self._kill()  # Its next messages would be taken for those of the next step.
                if self._closed:
                    raise Cancelled from error
                if isinstance(error, EOFError):
                    raise Crashed(
                        f"The {self._name} process stopped (exit code {self._process.returncode}). "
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
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *self._preloaded],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        assert self._process.stdin is not None
        self._orders = self._process.stdin
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        reading = self._process.stdout, self._replies.put
        threading.Thread(target=_read_all, args=reading, daemon=True).start()

    def _kill(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._orders.close()

    def _order(self, content: bytes) -> None:
        with suppress(OSError, ValueError):  # If the child is gone, its replies end and say so.
            _send(self._orders, content)

    def _receive(self, cancelled: threading.Event | None) -> Any:
        deadline = float("inf")
        while time.monotonic() < deadline:
            if cancelled is not None and cancelled.is_set():
                self._order(_STOP)
                deadline = min(deadline, time.monotonic() + _SECONDS_TO_STOP)
            with suppress(queue.Empty):
                if (reply := self._replies.get(timeout=_POLL_SECONDS)) is None:
                    raise EOFError
                return pickle.loads(reply)
        raise Cancelled


if __name__ == "__main__":
    _serve(sys.argv[1:])
