"""Making several samples at once: threads for each GPU, or for each core of a CPU."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import TypeVar

Task = TypeVar("Task")
Lane = TypeVar("Lane")
Result = TypeVar("Result")


def in_lanes(
    tasks: Iterable[Task],
    lanes: Sequence[Lane],
    prepare: Callable[[Task], Callable[[Lane], Iterator[Result]]],
    head_start: bool = False,
) -> Generator[Result, None, None]:
    """Give, in the caller's thread, what the tasks yield. They start in order.

    `prepare` does a task's work on the host while the lanes are busy, and returns the rest.
    After an error no task starts, and those under way finish before it is raised. So the first
    task left unfinished is one that failed. With a `head_start`, the first task runs alone.
    """
    waiting, stop, next_in_line = iter(tasks), threading.Event(), threading.Lock()
    free: queue.SimpleQueue[Lane] = queue.SimpleQueue()
    free.put(lanes[0])
    held_back = list(lanes[1:])

    def give_back(*taken: Lane) -> None:
        while held_back:  # Only the first lane is at work until this has happened.
            taken = (*taken, held_back.pop(0))
        for lane in taken:
            free.put(lane)

    if not head_start:
        give_back()
    results: queue.SimpleQueue[tuple[Result] | None] = queue.SimpleQueue()
    errors: list[BaseException] = []

    def run_tasks() -> None:
        taken: list[Lane] = []
        try:
            while True:
                with next_in_line:
                    if errors or stop.is_set() or (task := next(waiting, None)) is None:
                        return
                    work = prepare(task)
                    taken.append(free.get())
                    if errors:
                        return
                steps = work(taken[0])
                while not stop.is_set() and (step := next(steps, None)) is not None:
                    results.put((step,))
                give_back(taken.pop())
        except BaseException as error:
            errors.append(error)
        finally:
            if taken:
                give_back(taken.pop())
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
