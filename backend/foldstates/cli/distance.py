"""`foldstates distance`."""

from argparse import Namespace

from ..api import distances


def run(arguments: Namespace) -> None:
    print("sample\tstate\tdistance")
    for found in distances(arguments.run, arguments.first, arguments.second):
        distance = "" if found.distance is None else found.distance
        print(f"{found.sample.stem}\t{found.state or ''}\t{distance}")
