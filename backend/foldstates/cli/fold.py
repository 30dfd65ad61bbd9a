"""`foldstates fold`."""

from argparse import Namespace

from ..api import fold


def run(arguments: Namespace) -> None:
    path = fold(arguments.distogram, arguments.out, starts=arguments.starts, seed=arguments.seed)
    print(f"The structure is in {path}")
