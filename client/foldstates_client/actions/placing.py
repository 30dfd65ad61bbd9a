"""Commands that have the backend place models: superposing, fetching and morphing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..chains import selected_chain
from ..errors import FoldStatesError
from ..model import Model
from ..protocol import Message
from ..requests import morph_request
from ..run import DOMAINS, MORPH, Run, is_model_key, key_order
from ..task import Task, Work
from ..viewer import Steps


def do_superpose(task: Task, selection: str = "", run: str | None = None) -> Work:
    found = task.run = task.workspace.find_run(run)
    region = None
    if selection:
        onto = selected_chain(task.viewer, selection, trace=True)
        region = [onto.residues[i].label for i in onto.selected or range(len(onto.residues))]
    else:
        onto = _start_trace(found)
    onto = replace(onto, selected=None, coordinates=onto.coordinates[:1])
    task.status = "Superposing…"
    yield from lay_run(task, found, onto, region)
    if task.cancelled.is_set():
        return
    found.record.update(onto=onto.to_plain(), region=region)
    fitted = f"{len(region)} residues" if region else "the rigid core"
    task.conclude(f"Superposed on {fitted} of {onto.name}.")


def do_morph(task: Task, start: str, end: str, frames: object = 30, run: str | None = None) -> Work:
    found, ends = yield from ends_of(task, start, end, run)
    task.status = f"Morphing from {ends[0].name} to {ends[1].name}…"
    request = morph_request(ends[0], ends[1], frames)
    request["region"] = found and found.record["region"]
    replies = yield from task.answers(request, MORPH)
    if not replies:
        return
    target = task.run = found or Run.create(task.viewer, "foldstates_morph")
    yield from target.put(MORPH, replies[0])
    target.display([MORPH])
    target.group.offer_player()


def ends_of(task: Task, start: str, end: str, run: str | None) -> Work:
    """Gives the run that is meant, if any, and the two chains as they lie in the viewer."""
    in_run = run is not None or is_model_key(start) or is_model_key(end)
    found = task.run = task.workspace.find_run(run) if in_run else None
    ends = []
    for text in (start, end):
        if found and is_model_key(text):
            yield from fetch(task, found, found.keys_for([text]))
            selection = found.selections()[text]
            ends.append(replace(selected_chain(task.viewer, selection), name=found.title_of(text)))
        else:
            ends.append(selected_chain(task.viewer, text))
        yield
    return found, ends


def fetch(task: Task, run: Run, keys: Sequence[str]) -> Steps:
    """Bring in those of the models that the viewer does not have."""
    present = {*run.selections(), MORPH, DOMAINS}
    wanted = [
        {"key": key, key.partition("_")[0]: run.crystals.get(key, key.partition("_")[2])}
        for key in keys
        if key not in present
    ]
    if wanted:
        task.status = "Loading…"
        request = {"kind": "models", "run": run.record["folder"], "models": wanted}
        request.update(onto=_stored_anchor(run), region=run.record["region"])
        yield from task.ask(request, lambda e: run.put(e["key"], e) if "model" in e else None)


def anchor_of(run: Run) -> Model:
    return Model.from_plain(run.record["onto"]) if run.record["onto"] else _start_trace(run)


def lay_run(
    task: Task, run: Run, onto: Model | None = None, region: Sequence[str] | None = None
) -> Steps:
    """Superpose all of a run; as it was last superposed, unless `onto` is given."""
    if onto is None:
        onto, region = anchor_of(run), run.record["region"]
    yield from lay_on(task, onto, run.selections(), region, run)
    if run.record["colouring"] == "displacement":
        yield from run.repaint()


def lay_on(
    task: Task,
    onto: Model,
    selections: Mapping[str, str],
    region: Sequence[str] | None = None,
    run: Run | None = None,
) -> Steps:
    models, structures = [], {onto.structure}
    for key, selection in selections.items():
        for trace, *_ in task.viewer.read(selection, trace=True):
            # A structure moves whole, so only the first of its chains can have its way.
            if trace.structure not in structures or trace.name == onto.name:
                stops = [frame for frame, _ in run.record["stops"]] if run and key == MORPH else [1]
                stops = [stop for stop in stops if stop <= len(trace.coordinates)]
                models.append({"key": key, "model": trace.to_message(), "stops": stops})
            structures.add(trace.structure)
        yield
    request = {"kind": "superpose", "onto": onto.to_message(), "region": region, "models": models}
    # Nothing moves until every fit has worked.
    for placement in (yield from task.answers(request, "placement")):
        task.viewer.move(selections[placement["key"]], np.array(placement["transforms"]))
        if run and placement["key"] in run.record["measures"]:
            run.record["measures"][placement["key"]]["displacement"] = placement["displacement"]
        yield


def _stored_anchor(run: Run) -> Message | None:
    return anchor_of(run).to_message() if run.record["onto"] else None


def _start_trace(run: Run) -> Model:
    """The chain that was sampled, where it now lies; or, if it is closed, the first model."""
    selections = [
        selection
        for key, selection in run.loaded_crystals().items()
        if run.crystals[key] == run.record["provenance"]["name"]
    ]
    keys = sorted(set(run.group.contents()) - {MORPH}, key=key_order)
    selections += map(run.group.selection, keys)
    if not selections:
        raise FoldStatesError("This run has no models in the viewer to superpose on.")
    return selected_chain(run.viewer, selections[0], trace=True)
