"""Finding the backend program, and starting programs from within a viewer."""

from __future__ import annotations

import importlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import FoldStatesError
from ..home import settings_folder

# A viewer sets these for its own Python and libraries, and they would break another's.
_VIEWER_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "__PYVENV_LAUNCHER__")


def _choice_file() -> Path:
    return settings_folder() / "backend.txt"


def choose_backend(program: str) -> None:
    """Remember which `foldstates` program to start."""
    found = shutil.which(os.path.abspath(os.path.expanduser(program))) or shutil.which(program)
    if found is None:
        raise FoldStatesError(f"There is no program {program}.")
    _choice_file().write_text(os.path.abspath(found), "utf-8")


def find_backend() -> str | None:
    if _choice_file().exists():
        return shutil.which(_choice_file().read_text("utf-8").strip())
    folders = [os.path.dirname(sys.executable), os.environ.get("PATH", "")]
    return shutil.which("foldstates", path=os.pathsep.join(folders))


def backend_program() -> str:
    found = find_backend()
    if found is None:
        raise FoldStatesError(
            "The FoldStates backend was not found. Press Install in the FoldStates panel, or give "
            "the FoldStates install command."
        )
    return found


def viewer_packages() -> Path:
    """Where the installer puts pyzmq for this viewer's kind of Python."""
    kind = f"{sys.implementation.cache_tag}-{sys.platform}-{platform.machine()}"
    return settings_folder() / "viewer-packages" / kind


def has_pyzmq() -> bool:
    if find_spec("zmq") is None and viewer_packages().is_dir():
        sys.path.append(str(viewer_packages()))
        importlib.invalidate_caches()
    return find_spec("zmq") is not None


def start_program(
    arguments: Sequence[str | Path], variables: Mapping[str, str] | None = None, **options: Any
) -> subprocess.Popen[Any]:
    inherited = {key: text for key, text in os.environ.items() if key not in _VIEWER_VARIABLES}
    return subprocess.Popen(
        arguments,
        stdin=subprocess.DEVNULL,
        cwd=settings_folder(),
        env={**inherited, **(variables or {})},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        **options,
    )


def program_output(arguments: Sequence[str | Path], seconds: float) -> tuple[str, str]:
    """What a program prints, and its errors. One that cannot start, or hangs, is an error too."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    try:
        with start_program(arguments, None, **pipes, encoding="utf-8", errors="replace") as process:
            try:
                return process.communicate(timeout=seconds)
            finally:
                process.kill()
    except (OSError, subprocess.TimeoutExpired) as error:
        return "", str(error)
