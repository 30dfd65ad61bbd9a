"""Commands that change what is seen of a run."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import FoldStatesError
from ..run import ALL_STATES, DOMAINS, MORPH
from ..task import Task, Work
from .placing import fetch


def do_show(task: Task, models: Sequence[str] = (ALL_STATES,), run: str | None = None) -> Work:
    found = task.run = task.workspace.find_run(run)
    keys = found.keys_for(models)
    for key in {MORPH, DOMAINS}.intersection(keys).difference(found.group.contents()):
        maker = "morph" if key == MORPH else "motion"
        raise FoldStatesError(
            f"This run has no {key} in the viewer. Use the {maker} command first."
        )
    crystals = [key for key in keys if key in found.crystals]
    found.display([*keys, ALL_STATES] if ALL_STATES in models else keys)
    if crystals:  # Otherwise they stay as they are, to compare with.
        found.display_crystals(crystals)
    if any(word.startswith("members_") for word in models):
        task.viewer.log(f"Showing {len(keys)} models.")
    yield from fetch(task, found, keys)


def do_crystals(task: Task, shown: bool, run: str | None = None) -> Work:
    found = task.run = task.workspace.find_run(run)
    keys = list(found.crystals) if shown else []
    found.display_crystals(keys)
    yield from fetch(task, found, keys)


def do_color(task: Task, by: str, run: str | None = None) -> Work:
    found = task.run = task.workspace.find_run(run)
    if by == "plddt" and all(state["mean_plddt"] is None for state in found.states):
        raise FoldStatesError("This run has no pLDDT: only a network engine gives one.")
    found.record["colouring"] = by
    yield from found.repaint()
    if by == "displacement":
        scale = found.record["displacement_scale"]
        task.viewer.log(f"Cα displacement runs from blue at 0 to red at {scale} Å or more.")


def do_table(task: Task, run: str | None = None) -> None:
    found = task.workspace.find_run(run)
    if not found.states:
        raise FoldStatesError("This run has no states yet.")
    task.viewer.log_states(found.group)
