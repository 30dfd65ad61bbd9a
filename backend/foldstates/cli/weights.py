"""`foldstates weights`."""

from argparse import Namespace

from foldstates_weights import CATALOGUE

from ..errors import FoldStatesError
from ..network.download import source_url
from ..places import cached_weights
from .display import Display


def run(arguments: Namespace) -> None:
    if arguments.name is None:
        if arguments.install:
            raise FoldStatesError(f"Say which checkpoint the file is: {', '.join(CATALOGUE)}.")
        _list()
        return
    from ..network.weights import fetch_weights, install_weights  # Loads JAX.

    checkpoint = CATALOGUE[arguments.name]
    if arguments.install:
        install_weights(checkpoint, arguments.install.expanduser())
    with Display() as display:
        path = fetch_weights(checkpoint, display)
    print(f"The {checkpoint.name} weights are in {path}")


def _list() -> None:
    for checkpoint in CATALOGUE.values():
        path = cached_weights(checkpoint)
        print(f"{checkpoint.name}: {f'in {path}' if path.exists() else 'not downloaded'}")
        print(f"  {checkpoint.file} from {source_url(checkpoint)}")
        print(f"  {checkpoint.credit}; {checkpoint.licence}")
    print("\nTo download one:         foldstates weights NAME")
    print("On an offline machine:   foldstates weights NAME --install FILE")
