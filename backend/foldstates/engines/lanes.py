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
    """
    waiting, stop, next_in_line = deque(tasks), threading.Event(), threading.Lock()
    free: queue.SimpleQueue[Lane] = queue.SimpleQueue()
    for lane in lanes:
        free.put(lane)
    results: queue.SimpleQueue[tuple[Result] | BaseException | None] = queue.SimpleQueue()

    def run_next_task() -> bool:
        with next_in_line:
            if not waiting or stop.is_set():
                return False
            work = prepare(waiting.popleft())
            lane = free.get()
        try:
            steps = work(lane)
            while not stop.is_set() and (step := next(steps, None)) is not None:
                results.put((step,))
        except BaseException:
            waiting.clear()
            raise
        finally:
            free.put(lane)
        return True

    def run_tasks() -> None:
        try:
            while run_next_task():
                pass
            results.put(None)
        except BaseException as error:
            results.put(error)

    # Not daemons: Python aborts if it shuts down while one of them is inside XLA.
    threads = [threading.Thread(target=run_tasks) for _ in range(len(lanes) + 1)]
    for thread in threads:
        thread.start()
    interrupted = False
    try:
        for _ in threads:
            while (item := results.get()) is not None:
                if isinstance(item, BaseException):
                    raise item
                yield item[0]
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        stop.set()
        # The next job must find the device free. Someone who pressed Ctrl-C should not wait.
        for thread in () if interrupted else threads:
            thread.join()
