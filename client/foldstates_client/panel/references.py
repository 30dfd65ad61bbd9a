"""Which loaded chains are worth comparing with, and how they are named to the user."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

from ..protocol import Message
from ..task import Task, Work
from ..viewer import LoadedChain


def inspect(
    task: Task,
    subject: Message,
    others: Sequence[LoadedChain],
    done: Callable[[Message, dict[LoadedChain, str]], None],
) -> Work:
    """Give `done` the backend's reading of a chain, and titles for others of that protein."""
    request = {"kind": "inspect", **subject, "candidates": [other.sequence for other in others]}
    for reading in (yield from task.answers(request, "chain")):
        titles = {}
        for chain in map(others.__getitem__, reading["same_protein"]):
            ligands = ", ".join(task.viewer.ligands(chain.selection))
            titles[chain] = f"{chain.name}  ({f'with {ligands}' if ligands else 'no ligand'})"
            yield
        done(reading, titles)
