"""Where a batch's work is done: in a process on this machine, or on a Dask cluster."""

import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from foldstates_client.settings import Settings

from ..errors import FoldStatesError
from ..events import Event, Report
from ..files import SCRATCH_FILES, write_atomically
from ..runs.samplers import own_sampler
from ..worker import Executor, Worker

# It gets its argument, where to report, and what executes the steps that use the network.
Work = Callable[[Any, Report, Executor], Any]
Outcomes = Iterator[tuple[str, Any]]  # By name: a result, or a FoldStatesError.
_SECONDS_TO_CONNECT = 20
_ONE_AT_A_TIME = threading.Lock()


@runtime_checkable
class Runner(Protocol):
    def __call__(self, work: Work, arguments: Iterable[tuple[str, Any]]) -> Outcomes: ...


@contextmanager
def runner_for(scheduler: str | None, folder: Path, report: Report) -> Iterator[Runner]:
    if scheduler is None:
        # In a process of its own, the network can run out of memory and cost only one protein.
        with closing(Worker("sampling")) as worker:
            yield lambda work, arguments: (
                (name, attempt(work, argument, report, worker.execute))
                for name, argument in arguments
            )
    else:
        with _dask_runner(scheduler, folder) as runner:
            yield runner


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """Its result, or what went wrong. One bad protein must not stop the rest."""
    try:
        return function(*arguments)
    except (FoldStatesError, OSError) as error:
        return FoldStatesError(str(error))
    except Exception as error:
        return FoldStatesError(f"It failed unexpectedly: {error!r}")


@contextmanager
def _dask_runner(scheduler: str, folder: Path) -> Iterator[Runner]:
    try:
        import distributed
    except ImportError:
        raise FoldStatesError(
            '--scheduler needs Dask: pip install ".[cluster]" in a clone.'
        ) from None
    address = {"scheduler_file" if Path(scheduler).is_file() else "address": scheduler}
    try:
        client = distributed.Client(**address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FoldStatesError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    token = folder / SCRATCH_FILES.replace("*", uuid.uuid4().hex)

    def runner(work: Work, arguments: Iterable[tuple[str, Any]]) -> Outcomes:
        names = {
            client.submit(
                _on_a_worker, token, work, argument, key=f"{name}-{uuid.uuid4().hex}"
            ): name
            for name, argument in arguments
        }
        for future in distributed.as_completed(names, loop=client.loop):
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = FoldStatesError(
                    "It killed its workers, perhaps by running out of memory."
                )
            except Exception as error:
                outcome = FoldStatesError(f"The cluster could not run it: {error!r}")
            yield names.pop(future), outcome

    with client:
        write_atomically(token, b"")
        try:
            yield runner
        finally:
            token.unlink(missing_ok=True)


def _on_a_worker(token: Path, work: Work, argument: Any) -> Any:
    def ignore(_event: Event) -> None:
        pass

    if not token.exists():
        return FoldStatesError(f"A worker cannot see {token.parent}. It must be on a shared disk.")
    # One run uses all of a worker's devices, however many threads it has.
    with _ONE_AT_A_TIME, own_sampler(Settings()) as sampler:
        return attempt(work, argument, ignore, sampler)
