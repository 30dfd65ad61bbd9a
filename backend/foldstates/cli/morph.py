"""`foldstates morph`."""

from argparse import Namespace

from ..api import morph


def run(arguments: Namespace) -> None:
    path = morph(arguments.stops, arguments.out, frames=arguments.frames)
    print(f"The morph is in {path}. It is an interpolation, not a pathway.")
