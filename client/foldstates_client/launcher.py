"""Finding the backend program, and starting it when none is running."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

from .connection import Connection, NoAnswer
from .errors import FoldStatesError
from .home import default_connection_file, settings_folder

_IDLE_MINUTES = 30
_START_SECONDS = 60
_PING_SECONDS = 1.0
# A viewer sets these for its own Python, and they would break the backend's.
_VIEWER_VARIABLES = ("PYTHONHOME", "PYTHONPATH")


def _choice_file() -> Path:
    return settings_folder() / "backend.txt"


def choose_backend(program: str) -> None:
    """Remember which `foldstates` program to start."""
    found = shutil.which(os.path.expanduser(program))
    if found is None:
        raise FoldStatesError(f"There is no program {program}.")
    _choice_file().write_text(os.path.abspath(found), "utf-8")


def backend_program() -> str:
    if _choice_file().exists():
        found = shutil.which(_choice_file().read_text("utf-8").strip())
    else:
        folders = [os.path.dirname(sys.executable), os.environ.get("PATH", "")]
        found = shutil.which("foldstates", path=os.pathsep.join(folders))
    if found is None:
        raise FoldStatesError(
            "The FoldStates backend was not found. Install it as the README describes, then tell "
            "this viewer where it is: foldstates_backend /path/to/.venv/bin/foldstates"
        )
    return found


def _running_backend() -> Connection | None:
    try:
        with Connection(default_connection_file()) as probe:
            probe.request("ping", timeout=_PING_SECONDS)
        return Connection(default_connection_file())
    except NoAnswer:
        return None


def connect() -> Connection:
    """Connect to this user's backend, starting it if need be. It outlives the viewer."""
    if connection := _running_backend():
        return connection
    log = settings_folder() / "backend.log"
    with log.open("ab") as output:
        process = subprocess.Popen(
            [backend_program(), "serve", "--idle-minutes", str(_IDLE_MINUTES)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=settings_folder(),
            env={key: text for key, text in os.environ.items() if key not in _VIEWER_VARIABLES},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie.
    deadline = time.monotonic() + _START_SECONDS
    # Status 0 means that another viewer's backend won the race, and is about to answer.
    while time.monotonic() < deadline and not process.poll():
        if connection := _running_backend():
            return connection
        time.sleep(0.05)
    raise FoldStatesError(f"The FoldStates backend did not start. The reason is in {log}.")
