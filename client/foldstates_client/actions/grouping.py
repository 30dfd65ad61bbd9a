"""Commands that find states without sampling: among files, or in a run again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..chains import selected_chain, selected_chains
from ..protocol import Message
from ..requests import cluster_request
from ..run import ALL_STATES, Run
from ..settings import GROUPING_OPTIONS, Settings
from ..task import Task, Work
from .placing import lay_run
from .sampling import show_new_run, take_event

WHOLE_CHAIN = "all"


def do_cluster(
    task: Task, path: str, chain: str | None = None, compare: Sequence[str] = (), **options: object
) -> Work:
    references = [model for one in compare for model in selected_chains(task.viewer, one)]
    task.status = "Reading the models…"
    request = yield from cluster_request(path, chain, references, options)
    run = yield from show_new_run(task, request, [model.name for model in references])
    if run and references:
        onto = replace(selected_chains(task.viewer, compare[0], trace=True)[0], selected=None)
        yield from lay_run(task, run, onto)
        run.record["onto"] = onto.to_plain()
        run.group.bring_into_view()
    return run and run.record["folder"]


def do_recluster(
    task: Task, selection: str = "", run: str | None = None, **options: object
) -> Work:
    """What is not given stays as it is."""
    found = task.run = task.workspace.find_run(run)
    stored = (found.record["provenance"] or {}).get("settings", {})
    settings = {name: options.get(name, stored.get(name)) for name in GROUPING_OPTIONS}
    if settings["region"] == WHOLE_CHAIN:
        settings["region"] = None
    Settings.parse(settings)
    request = {"kind": "recluster", "run": found.record["folder"], "settings": settings}
    if selection:
        request["selected"] = selected_chain(task.viewer, selection, trace=True).to_message()
    task.status = "Finding the states again…"

    def take(event: Message) -> Work:
        if event["type"] == "record":  # From here on the backend has accepted the change.
            _forget_states(found)
        yield from take_event(found, event)

    yield from task.ask(request, take)
    yield from found.repaint()
    if found.record["onto"] and not task.cancelled.is_set():
        yield from lay_run(task, found)
    task.viewer.log_states(found.group)


def _forget_states(run: Run) -> None:
    for key in run.group.contents():
        if not key.startswith(("sample_", "crystal_")):
            run.remove(key)
    run.record.update(motion=None, stops=[])
    run.display([ALL_STATES])
