"""What a plugin provides. A selection is text in the viewer's own language."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Callable, NamedTuple, Protocol

import numpy as np

from .model import Model

# Long work yields every few milliseconds, so that the viewer can draw in between.
Steps = Iterator[None]
LIGAND_REACH = 4.0  # Å from the chain


class LoadedChain(NamedTuple):
    name: str
    selection: str
    sequence: str


class Group(Protocol):
    """One run's models, each under a key such as state_1, sample_12, crystal_2 or morph."""

    record: dict[str, Any]  # Plain data, which the viewer saves with its session.

    @property
    def name(self) -> str:
        """What a command's `run` argument calls it."""

    @property
    def title(self) -> str: ...

    @property
    def exists(self) -> bool: ...

    def contents(self) -> list[str]: ...

    def selection(self, key: str) -> str: ...

    def put(self, key: str, model: Model, titles: Mapping[int, str]) -> Steps:
        """Add a hidden model. A single frame that is there already moves, and keeps its look."""

    def remove(self, key: str) -> None: ...

    def paint(self, key: str, colours: Mapping[str, int], otherwise: int) -> None:
        """Colours are 0xRRGGBB, by residue label."""

    def add_axis(
        self, key: str, number: int, tail: Sequence[float], head: Sequence[float], colour: int
    ) -> None:
        """A rod with a ball at its head. It is a residue of the model, so it moves and is saved."""

    def frame(self) -> tuple[int, int]:
        """The morph's frame, from 1, and how many it has."""

    def set_frame(self, frame: int) -> None: ...

    def offer_player(self) -> None:
        """Lead the user to the viewer's own way of playing the morph."""

    def save(self, key: str, path: Path) -> None:
        """As PDB, where it now lies."""

    def bring_into_view(self) -> None: ...

    def close(self) -> None: ...


class Viewer(Protocol):
    every_protein: str

    @property
    def current_selection(self) -> str: ...

    def log(self, text: str) -> None: ...

    def log_error(self, text: str) -> None: ...

    def log_states(self, group: Group) -> None: ...

    def log_command(self, command: str, arguments: Mapping[str, Any]) -> None:
        """Show the line that does what the panel just did."""

    def keep_calling(self, step: Callable[[], bool]) -> None:
        """Call `step` between redraws until it returns False."""

    def loaded(self) -> object:
        """A value that is quick to get, and changes when the user's structures do."""

    def chains(self) -> list[LoadedChain]:
        """The user's protein chains, without the models of runs."""

    def ligands(self, selection: str) -> list[str]: ...

    def read(self, selection: str, *, trace: bool = False) -> list[list[Model]]:
        """For each structure, the whole of each protein chain that the selection touches.

        Coordinates are as they are seen. A `trace` has only Cα atoms, and a morph's has all frames.
        """

    def move(self, selection: str, transforms: np.ndarray) -> None:
        """Move the whole structure by [1, 3, 4] transforms, or its frames by one each."""

    def display(self, selection: str, shown: bool) -> None:
        """The whole structure."""

    def is_displayed(self, selection: str) -> bool: ...

    def groups(self) -> list[Group]: ...

    def new_group(self, name: str, record: dict[str, Any]) -> Group: ...
