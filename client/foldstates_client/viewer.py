"""What the controller needs from a viewer."""

from __future__ import annotations

from typing import Protocol

from .model import Model

# Paul Tol's "muted" scheme, which colour-blind readers can tell apart.
_STATE_COLOURS = (
    0xCC6677, 0x88CCEE, 0xDDCC77, 0x117733, 0xAA4499, 0x44AA99, 0x999933, 0x882255, 0x332288,
)  # fmt: skip


def state_colour(state: int) -> int:
    return _STATE_COLOURS[(state - 1) % len(_STATE_COLOURS)]


class RunView(Protocol):
    """One run's models in a viewer. Its methods may be called from any thread."""

    def log(self, text: str) -> None: ...

    def show_state(self, state: int, model: Model) -> None:
        """Add the state, or move it to new coordinates."""

    def remove_state(self, state: int) -> None: ...

    def show_morph(self, model: Model, stops: dict[int, str]) -> None:
        """`stops` names the frames, counted from 1, that are real structures."""

    def discard_if_empty(self) -> None:
        """The job has ended. If it showed nothing, leave nothing behind."""
