"""How long work tells its caller what is happening. docs/protocol.md lists the events."""

from collections.abc import Callable
from typing import Any

Event = dict[str, Any]
Report = Callable[[Event], None]


class Cancelled(Exception):
    """Raised out of a `Report` call to stop the work that made it."""


def notice(text: str) -> Event:
    return {"type": "notice", "text": text}
