"""Commands that bring a run's results into the viewer: new, stored, or scored again."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..chains import selected_chain, selected_chains
from ..errors import FoldStatesError
from ..protocol import Message
from ..remote import remote_file
from ..requests import sampling_request
from ..run import ALL_STATES, MORPH, Run
from ..task import Task, Work
from ..viewer import Steps
from .placing import anchor_of, lay_on, lay_run

_SUMMARY = ("samples", "set_aside", "cutoff", "last_discovery", "states")


def do_sample(
    task: Task,
    selection: str = "",
    msa: str | None = None,
    compare: Sequence[str] = (),
    sequence: str = "",
    superpose: bool = False,
    show: Sequence[str] = (ALL_STATES, MORPH),
    **options: object,
) -> Work:
    viewer, selection = task.viewer, selection or task.viewer.every_protein
    if set(show) - {ALL_STATES, MORPH}:
        raise FoldStatesError("show must be states, morph or both.")
    chain, references = selected_chain(viewer, selection), []
    for one in compare:
        yield
        references += selected_chains(viewer, one)
    request = {**sampling_request(chain, references, msa, options), "sequence": sequence}
    loaded = [model.name for model in (chain, *references)]
    run = task.run = Run.create(viewer, f"{chain.name}_states", loaded)
    run.record["shown"] = list(show)
    task.status = "Starting…"

    if superpose and references:
        try:
            yield from lay_on(task, chain, _selections(task, loaded[1:]))
        except FoldStatesError:
            run.group.close()
            raise
    return (yield from _follow(task, run, request))


def do_open(task: Task, folder: str = "") -> Work:
    is_remote = remote_file() is not None
    path = str(Path(folder).expanduser().absolute()) if folder and not is_remote else folder
    task.status = "Opening…"
    runs = yield from list_runs(task)
    if task.cancelled.is_set():
        return None
    if not (path or runs):
        raise FoldStatesError("The backend has no run yet.")
    named = (one for one in runs if path in ("", one["path"], _last_part(one["path"])))
    found: Message = next(named, {"path": path, "job": None})
    if not found["job"]:
        run = yield from show_new_run(task, {"kind": "open", "run": found["path"]})
        return run and run.record["folder"]
    if any(task.workspace.is_sampling(run) for run in _runs_in(task, found["path"])):
        raise FoldStatesError("That run is already streaming into this viewer.")
    task.run = Run.create(task.viewer, "picked_up_states")
    task.run.record["shown"] = [ALL_STATES]
    return (yield from _follow(task, task.run, {"job": found["job"]}))


def list_runs(task: Task) -> Work:
    """Gives the backend's runs, the newest first."""

    def source(_cancelled: threading.Event) -> Iterator[Message]:
        from ..launcher import stored_runs

        return ({"type": "run", **entry} for entry in stored_runs())

    runs: list[Message] = []
    task.workspace.require_pyzmq()
    yield from task.follow(source, runs.append)
    return runs


def _last_part(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _runs_in(task: Task, folder: str) -> list[Run]:
    return [run for run in task.workspace.runs() if run.record["folder"] == folder]


def _follow(task: Task, run: Run, request: Message) -> Work:
    """Stream a job into `run` or, if the viewer has the job's run from before, into that."""

    def take(event: Message) -> Steps:
        nonlocal run
        for earlier in _runs_in(task, event["path"])[:1] if event["type"] == "folder" else ():
            earlier.display(run.record["shown"])
            run.group.close()
            run = task.run = earlier
        return take_event(run, event)

    task.is_sampling = True
    try:
        yield from task.ask(request, take)
        if run.record["onto"] and not task.cancelled.is_set():  # Superposed while it was going.
            yield from lay_run(task, run)
    finally:
        _conclude(task, run)
    return run.record["folder"]


def show_new_run(task: Task, request: Message, loaded: Sequence[str] = ()) -> Work:
    """Gives the run, which appears only once the backend has all of it."""
    events: list[Message] = []
    yield from task.ask(request, events.append)
    if task.cancelled.is_set():
        return None
    name = next(event["record"]["name"] for event in events if event["type"] == "record")
    run = task.run = Run.create(task.viewer, f"{name}_states", loaded)
    run.record["shown"] = [ALL_STATES]
    for event in events:
        yield from take_event(run, event)
    run.group.bring_into_view()
    task.viewer.log_states(run.group)
    return run


def do_compare(task: Task, selection: str, superpose: bool = False, run: str | None = None) -> Work:
    found = task.run = task.workspace.find_run(run)
    references = selected_chains(task.viewer, selection)
    names = [reference.name for reference in references]
    task.status = f"Scoring every sample against {', '.join(names)}…"
    request = {
        "kind": "compare",
        "run": found.record["folder"],
        "references": [reference.to_message() for reference in references],
    }
    new_names = [name for name in names if name not in found.record["crystals"]]
    yield from task.ask(request, lambda event: take_event(found, event))
    found.record["loaded"] += new_names
    if superpose:
        yield from lay_on(task, anchor_of(found), _selections(task, names), found.record["region"])
    task.viewer.log_states(found.group)


def _selections(task: Task, names: Sequence[str]) -> dict[str, str]:
    return {chain.name: chain.selection for chain in task.viewer.chains() if chain.name in names}


def take_event(run: Run, event: Message) -> Steps:
    kind = event["type"]
    if kind == "folder":
        run.record["folder"] = event["path"]
    elif kind == "record":
        run.record.update(provenance=event["record"], crystals=event["crystals"])
    elif kind == "landscape":
        run.record["landscape"] = {key: event[key] for key in ("samples", "crystals", "shares")}
    elif kind == "states":
        gone = {old["state"] for old in run.states} - {new["state"] for new in event["states"]}
        run.record["summary"] = {key: event.get(key) for key in _SUMMARY}
        for state in gone:
            run.remove(f"state_{state}")
        for entry in event["models"]:
            yield from run.put(f"state_{entry['state']}", entry)
    elif kind == MORPH:
        yield from run.put(MORPH, event)
        if run.is_wanted(MORPH):
            run.group.offer_player()


def _conclude(task: Task, run: Run) -> None:
    if task.cancelled.is_set():
        task.conclude("Cancelled.")
    if not run.group.exists:
        return
    if run.states:
        task.viewer.log_states(run.group)
    else:
        run.group.close()
