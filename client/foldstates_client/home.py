"""The files through which viewers and the backend find each other."""

from __future__ import annotations

import os
import socket
from pathlib import Path


def chosen_home() -> Path | None:
    """The one folder for everything, if the user has set one."""
    folder = os.environ.get("FOLDSTATES_HOME")
    return Path(folder).expanduser().absolute() if folder else None


def settings_folder() -> Path:
    folder = chosen_home() or Path.home() / ".foldstates"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def default_connection_file() -> Path:
    # Labs share home folders between machines, and each machine has a backend of its own.
    return settings_folder() / f"connection-{socket.gethostname()}.json"
