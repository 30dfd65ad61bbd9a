"""`foldstates cluster`."""

from argparse import Namespace

from foldstates_client.settings import GROUPING_OPTIONS

from ..api import cluster
from .display import Display


def run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in GROUPING_OPTIONS}
    with Display() as display:
        result = cluster(
            arguments.inputs, arguments.out, compare=arguments.compare, on_event=display, **options
        )
    display.conclude(result.folder)
