"""`foldstates sample`."""

from argparse import Namespace

from foldstates_client.settings import OPTIONS
from foldstates_client.text import states_table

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
    assert display.states is not None
    print(f"\n{states_table(display.states)}\n\nThe files are in {result.folder}")
    contents = {
        "states/": "one model for each state",
        "morph.cif": "a morph through the states",
        "samples/": "every sample",
        "states.tsv": "the table above",
        "samples.tsv": "each sample's state and scores",
    }
    for name, meaning in contents.items():
        if (result.folder / name).exists():
            print(f"  {name:<13}{meaning}")
