"""Making several samples at once: a thread for each GPU, or for each core of a CPU."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TypeVar

Task = TypeVar("Task")
Lane = TypeVar("Lane")
Result = TypeVar("Result")


def in_lanes(
    tasks: Sequence[Task],
    lanes: Sequence[Lane],
    prepare: Callable[[Task], Callable[[Lane], Iterator[Result]]],
) -> Generator[Result, None, None]:
    """Give, in the caller's thread, what the tasks yield. They start in order.

    `prepare` does a task's work on the host while the lanes are busy, and returns the rest.
    After an error no task starts, and those under way finish before it is raised. So the first
    task left unfinished is one that failed.
    """
    waiting, stop, next_in_line = deque(tasks), threading.Event(), threading.Lock()
    free: queue.SimpleQueue[Lane] = queue.SimpleQueue()
    for lane in lanes:
        free.put(lane)
    results: queue.SimpleQueue[tuple[Result] | None] = queue.SimpleQueue()
    errors: list[BaseException] = []

    def run_tasks() -> None:
        taken: list[Lane] = []
        try:
            while True:
                with next_in_line:
                    if not waiting or errors or stop.is_set():
                        return
                    work = prepare(waiting.popleft())
                    taken.append(free.get())
                    if errors:
                        return
                steps = work(taken[0])
                while not stop.is_set() and (step := next(steps, None)) is not None:
                    results.put((step,))
                free.put(taken.pop())
        except BaseException as error:
            errors.append(error)
        finally:
            if taken:
                free.put(taken.pop())
            results.put(None)

    # Not daemons: Python aborts if it shuts down while one of them is inside XLA.
    threads = [threading.Thread(target=run_tasks) for _ in range(len(lanes) + 1)]
    for thread in threads:
        thread.start()
    interrupted = False
    try:
        for _ in threads:
            while (item := results.get()) is not None:
                yield item[0]
        if errors:
            raise errors[0]
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        stop.set()
        # The next job must find the device free. Someone who pressed Ctrl-C should not wait.
        for thread in () if interrupted else threads:
            thread.join()
