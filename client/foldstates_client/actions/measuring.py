"""Commands that say what moved, measure a distance in every sample, and write the report."""

from __future__ import annotations

import statistics
import webbrowser
from collections.abc import Sequence
from pathlib import Path

from .. import palette
from ..chains import selected_chain
from ..errors import FoldStatesError
from ..home import settings_folder
from ..remote import remote_file
from ..run import DOMAINS, Run, is_model_key
from ..task import Task, Work
from ..text import comparison_text, counted
from .placing import ends_of

_REPORT = "report.html"


def do_motion(task: Task, start: str, end: str, run: str | None = None) -> Work:
    found, ends = yield from ends_of(task, start, end, run)
    task.status = f"Comparing {ends[0].name} with {ends[1].name}…"
    request = {
        "kind": "motion",
        "start": ends[0].to_message(),
        "end": ends[1].to_message(),
        "run": found and found.record["folder"],
        "states": [_state_number(text) for text in (start, end)],
    }
    for reply in (yield from task.answers(request, "motion")):
        target = task.run = found or Run.create(task.viewer, "foldstates_motion")
        target.remove(DOMAINS)
        target.record["motion"] = {key: reply[key] for key in ("comparison", "domain_of", "hinges")}
        yield from target.put(DOMAINS, reply)
        for number, (tail, head) in enumerate(reply["axes"], 2):
            target.group.add_axis(DOMAINS, number, tail, head, palette.domain_colour(number))
        target.display([DOMAINS])
        for chain in task.viewer.chains():  # It lies exactly where the coloured copy does.
            if chain.name == ends[0].name:
                task.viewer.display(chain.selection, False)
        target.display_crystals([])
        for line in comparison_text(reply["comparison"]).splitlines():
            task.viewer.log(line)
        return reply["comparison"]
    return None


def do_distance(
    task: Task, selection: str = "", residues: Sequence[str] = (), run: str | None = None
) -> Work:
    found = task.run = task.workspace.find_run(run)
    request = {"kind": "distance", "run": found.record["folder"], "residues": list(residues)}
    if not residues:
        picked = selected_chain(task.viewer, selection or task.viewer.current_selection, trace=True)
        request["selected"] = picked.to_message()
    task.status = "Measuring every sample…"
    for reply in (yield from task.answers(request, "distances")):
        found.record["distances"] = {key: reply[key] for key in ("residues", "samples", "crystals")}
        by_sample = dict(reply["samples"])
        parts = []
        for state in found.states:
            members = (one["sample"] for one in found.samples if one["state"] == state["state"])
            if values := [by_sample[n] for n in members if by_sample.get(n) is not None]:
                mean, spread = statistics.fmean(values), statistics.pstdev(values)
                parts.append(f"state {state['state']}, {mean:.1f} ± {spread:.1f}")
        parts += [f"{name}, {value:.1f}" for name, value in reply["crystals"].items() if value]
        pair = " to ".join(reply["residues"])
        task.viewer.log(f"Cα {pair} in {counted(len(by_sample), 'sample')}, Å: {'; '.join(parts)}.")
        return by_sample
    return None


def do_report(task: Task, file: str = "", run: str | None = None) -> Work:
    found = task.run = task.workspace.find_run(run)
    path = Path(file).expanduser().absolute() if file else Path(found.record["folder"], _REPORT)
    if file and path.exists():
        raise FoldStatesError(f"{path} already exists. Choose a new name.")
    if file or remote_file() or not path.exists():
        task.status = "Making the report…"
        request = {"kind": "report", "run": found.record["folder"]}
        if not (replies := (yield from task.answers(request, "report"))):
            return
        path = path if file else settings_folder() / _REPORT
        path.write_bytes(replies[0]["content"])
    if not file:
        webbrowser.open(path.as_uri())
    task.conclude(f"The report is in {path}")


def _state_number(text: str) -> int | None:
    return int(text.partition("_")[2]) if is_model_key(text) and text.startswith("state") else None
