"""`foldstates compare`."""

import json
from argparse import Namespace
from dataclasses import asdict

from foldstates_client.text import comparison_text

from ..api import compare


def run(arguments: Namespace) -> None:
    found = asdict(compare(arguments.first, arguments.second, region=arguments.region))
    print(json.dumps(found, indent=2) if arguments.json else comparison_text(found))
