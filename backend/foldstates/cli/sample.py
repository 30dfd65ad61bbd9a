"""`foldstates sample`."""

from argparse import Namespace

from foldstates_client.settings import OPTIONS

from ..api import sample
from .display import Display


def run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in OPTIONS}
    with Display() as display:
        result = sample(
            arguments.input,
            arguments.out,
            msa=arguments.msa,
            compare=arguments.compare,
            on_event=display,
            **options,
        )
    display.conclude(result.folder)
