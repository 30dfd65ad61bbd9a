"""The doctor's report as a viewer sees it: the backend's own checks, and the plugin's."""

from __future__ import annotations

import json
import platform
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import VERSION, is_older
from ..errors import FoldStatesError
from ..remote import remote_file, remote_host
from .program import find_backend, has_pyzmq, program_output

_SECONDS_TO_CHECK = 180
_REINSTALL = "Install it again, or choose another."


class Check(NamedTuple):
    name: str
    status: str  # ok, note or problem
    text: str
    advice: str = ""


def report_text(checks: Sequence[Check]) -> str:
    lines = []
    for name, status, text, advice in checks:
        lines.append(f"{name + ':':<10}{'PROBLEM: ' * (status == 'problem')}{text}")
        lines += [f"{'':<10}{advice}"] if advice else []
    return "\n".join(lines)


def _remote_check() -> Check:
    from ..launcher import ping_remote

    try:
        return Check("Backend", "ok", f"FoldStates {ping_remote()['version']}, on {remote_host()}")
    except FoldStatesError as error:
        return Check("Backend", "problem", str(error), "Disconnect to use this machine's.")


def examine(program: str | None = None) -> dict[str, Any]:
    """What `foldstates doctor --json` prints, with the viewer's side added. It takes seconds."""
    plugin = f"FoldStates {VERSION}, in Python {platform.python_version()}"
    if has_pyzmq():
        checks = [Check("Plugin", "ok", plugin)]
    else:
        checks = [Check("Plugin", "problem", f"{plugin}, which lacks pyzmq.", "Install adds it.")]
    report: dict[str, Any] = {"version": None, "runs": None, "checks": []}
    if program is None and remote_file():
        checks += [_remote_check()] if has_pyzmq() else []
    elif (program := program or find_backend()) is None:
        advice = "Install it, or choose one that is on this machine."
        checks.append(Check("Backend", "problem", "Not installed.", advice))
    else:
        output, errors = program_output([program, "doctor", "--json"], _SECONDS_TO_CHECK)
        try:
            report = {key: json.loads(output)[key] for key in report}
        except (ValueError, KeyError, TypeError):
            reason = errors.strip().rpartition("\n")[2] or "it is no FoldStates backend"
            text = f"{program} does not work: {reason}"
            checks.append(Check("Backend", "problem", text, _REINSTALL))
    if report["version"] and is_older(report["version"]):
        text = f"The backend is {report['version']}, but the plugin is {VERSION}."
        checks.append(Check("Versions", "problem", text, _REINSTALL))
    return {**report, "checks": [*(check._asdict() for check in checks), *report["checks"]]}
