"""Where the network runs for a caller that has no worker, and getting it ready early."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from foldstates_client.settings import Settings

from ..events import Report
from ..network.fused.wanted import wanted_kernels
from ..worker import Executor, Worker, here

NETWORK_MODULE = "foldstates.engines.network"


@contextmanager
def own_sampler(settings: Settings) -> Iterator[Executor]:
    """This process, unless a fused kernel might take it down."""
    if settings.engine == "modes" or wanted_kernels(settings.precision) == "plain":
        yield here
    else:
        with closing(Worker("sampling", preloaded=NETWORK_MODULE)) as worker:
            yield worker.execute


def start_warming_up(sampler: Executor, settings: Settings, sequence: str) -> None:
    """In the background, the sampler gets ready for the sequence."""

    def warm_up() -> None:
        with suppress(Exception):  # The run itself will say what is wrong.
            sampler(_warm_up, (len(sequence), settings), lambda event: None)

    threading.Thread(target=warm_up).start()


def _warm_up(argument: tuple[int, Settings], report: Report) -> None:
    from ..engines.preparing import warm_up  # Only a process that runs the network loads JAX.

    warm_up(*argument, report)
