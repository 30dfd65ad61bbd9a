"""`foldstates doctor`."""

import json
from argparse import Namespace
from importlib.metadata import version

from foldstates_client.setup.health import report_text

from ..errors import FoldStatesError
from ..health import checks
from ..places import runs_folder


def run(arguments: Namespace) -> None:
    found = list(checks())
    if arguments.json:
        details = {"version": version("foldstates"), "runs": str(runs_folder())}
        print(json.dumps({**details, "checks": [check._asdict() for check in found]}))
    else:
        print(report_text(found))
    if problems := [check.name for check in found if check.status == "problem"]:
        raise FoldStatesError(f"These need attention: {', '.join(problems)}.")
