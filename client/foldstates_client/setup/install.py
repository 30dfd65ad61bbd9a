"""Installing the backend that the plugin carries, in an environment of its own.

Each try builds a new environment, which is chosen only once it has passed the doctor's checks. So
one that fails, or is cut short, leaves a working backend as it was.
"""

from __future__ import annotations

import platform
import re
import shutil
import sqlite3
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from .. import VERSION
from ..errors import FoldStatesError
from ..home import settings_folder
from ..protocol import Message
from ..remote import remote_file
from .gpu import find_gpu
from .health import examine
from .program import choose_backend, find_backend, has_pyzmq, viewer_packages
from .uv import Cancelled, Uv
from .wheel import package_files, write_wheel

_CLIENT = Path(__file__).parents[1]
_CARRIED = _CLIENT.parent / "carried"
_PYTHONS = ">=3.11,<3.13"  # tmtools has wheels for no later one.
_GB_NEEDED = {"CPU": 1.5, "GPU": 8.0}
_GPU_KERNELS = ("colabfold-kernels",)
_MB_PER_UNIT = {"KiB": 2**10 / 1e6, "MiB": 2**20 / 1e6, "GiB": 2**30 / 1e6}


def install(cancelled: threading.Event) -> Iterator[Message]:
    """Gives `stage` events. It installs only pyzmq if that is all that a working backend lacks."""
    folder = settings_folder() / "backend"
    folder.mkdir(exist_ok=True)
    with _only_installer(folder), suppress(Cancelled):
        yield _stage("Looking at this machine…", 0.0, log=True)
        lacks_only_pyzmq = not has_pyzmq() and (
            remote_file() or not _backend_problems(find_backend())
        )
        uv = Uv(folder, cancelled)
        for share in uv.download():
            yield _stage("Downloading the installer…", 0.1 * share, log=True)
        if not has_pyzmq():
            yield from _add_pyzmq(uv)
        if not lacks_only_pyzmq:
            yield from _add_backend(uv, folder, cancelled)
        shutil.rmtree(uv.cache, ignore_errors=True)


def _stage(text: str, share: float, *, log: bool = False) -> Message:
    return {"type": "stage", "text": text, "share": round(share, 3), "log": log}


@contextmanager
def _only_installer(folder: Path) -> Iterator[None]:
    # SQLite is the standard library's one lock that works everywhere and ends with its process.
    with closing(sqlite3.connect(folder / "install.lock", timeout=0)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise FoldStatesError(
                "The backend is being installed already. Wait for that."
            ) from None
        yield


def _backend_problems(program: str | None) -> list[str]:
    if program is None:
        return ["There is none."]
    return [
        check["text"]
        for check in examine(program)["checks"]
        if check["status"] == "problem" and check["name"] in ("Backend", "Device", "Versions")
    ]


def _add_pyzmq(uv: Uv) -> Iterator[Message]:
    yield _stage("Adding pyzmq for this viewer…", 0.1, log=True)
    scratch = viewer_packages().with_suffix(".part")
    shutil.rmtree(scratch, ignore_errors=True)
    target = ["--python-version", "{}.{}".format(*sys.version_info)]
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        target += ["--python-platform", "x86_64-apple-darwin"]
    list(uv.run("pip", "install", "--no-build", "--target", scratch, *target, "pyzmq>=26"))
    scratch.replace(viewer_packages())


def _add_backend(uv: Uv, folder: Path, cancelled: threading.Event) -> Iterator[Message]:
    gpu = find_gpu()
    device = "GPU" if gpu and not gpu.obstacle else "CPU"
    if gpu and gpu.obstacle:
        yield {"type": "notice", "text": f"The {gpu.name} cannot be used. {gpu.obstacle}"}
    _remove_unused_environments(folder)
    free = shutil.disk_usage(folder).free / 1e9
    if free < _GB_NEEDED[device]:
        raise FoldStatesError(
            f"The backend needs {_GB_NEEDED[device]:g} GB in {folder}, and {free:.1f} GB is free. "
            "Make room, or set FOLDSTATES_HOME to a folder on another disk."
        )

    yield _stage(f"Setting up Python for the {device}…", 0.12, log=True)
    environment = Path(tempfile.mkdtemp(prefix="environment-", dir=folder))
    list(uv.run("venv", "--no-project", "--python", _PYTHONS, environment))
    pins, libraries = (_CARRIED / "requirements" / name for name in ("pins.txt", "backend.txt"))
    # uv cuts the paths of some options at their spaces, so it gets these relative to its folder.
    copies = [Path(shutil.copy(file, environment)) for file in (pins, libraries)]
    pins, libraries = (copy.relative_to(settings_folder()) for copy in copies)
    wanted: list[str | Path] = ["--constraint", pins, "--requirement", libraries]
    wanted += [_backend_wheel(environment), *["jax[cuda12]"] * (device == "GPU")]
    yield _stage("Finding the libraries…", 0.15, log=True)
    lines = uv.run("pip", "install", "--python", environment, "--compile-bytecode", *wanted)
    yield from _download_progress(lines)
    if device == "GPU":
        yield _stage("Installing the fast GPU kernels…", 0.9, log=True)
        kernels: list[str | Path] = ["--constraint", pins, "--compile-bytecode", *_GPU_KERNELS]
        try:
            list(uv.run("pip", "install", "--python", environment, *kernels))
        except FoldStatesError as error:
            yield {"type": "notice", "text": f"The GPU will work without them, slower. {error}"}

    yield _stage("Testing the backend…", 0.92, log=True)
    scripts = environment / ("Scripts" if sys.platform == "win32" else "bin")
    program = shutil.which("foldstates", path=str(scripts))
    if problems := _backend_problems(program):
        raise FoldStatesError(f"The backend was installed, but failed its test. {problems[0]}")
    if not cancelled.is_set():
        choose_backend(str(program))


def _backend_wheel(folder: Path) -> Path:
    files = package_files(_CLIENT, "foldstates_client")
    for package in ("foldstates", "foldstates_weights"):
        files.update(package_files(_CARRIED / package, package))
    scripts = "foldstates = foldstates.cli.main:program"
    return write_wheel(folder, "foldstates", VERSION, files, scripts=scripts)


def _download_progress(lines: Iterator[str]) -> Iterator[Message]:
    """uv names each large library, with its size, as it starts and again as it has arrived."""
    sizes: dict[str, float] = {}
    done = share = 0.0
    for line in lines:
        if started := re.fullmatch(r"Downloading (\S+) \(([\d.]+)(.iB)\)", line):
            sizes[started[1]] = float(started[2]) * _MB_PER_UNIT[started[3]]
        elif arrived := re.fullmatch(r"Downloaded (\S+)", line):
            done += sizes.get(arrived[1], 0)
        elif line.startswith("Prepared"):
            yield _stage("Installing the libraries…", 0.8, log=True)
        if (started or arrived) and sizes:
            total = sum(sizes.values())
            share = max(share, done / total)
            yield _stage(
                f"Downloading libraries: {done:.0f} of {total:.0f} MB", 0.15 + 0.65 * share
            )


def _remove_unused_environments(folder: Path) -> None:
    """The one that is chosen stays until the next installation, since it may be at work."""
    chosen = Path(find_backend() or "")
    for environment in folder.glob("environment-*"):
        if environment not in chosen.parents:
            shutil.rmtree(environment, ignore_errors=True)
