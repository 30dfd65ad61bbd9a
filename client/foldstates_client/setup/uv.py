"""Getting and running uv, which builds the backend's environment whatever Python a viewer has."""

from __future__ import annotations

import atexit
import hashlib
import io
import os
import platform
import re
import subprocess
import sys
import threading
import zipfile
from collections.abc import Generator, Iterator, Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urldefrag, urljoin
from urllib.request import urlopen

from ..errors import FoldStatesError
from .program import program_output, start_program

_VERSION = "0.14.0"
_DEFAULT_INDEX = "https://pypi.org/simple"
# The systems for which JAX is built, and a part of the name of uv's wheel for each.
_WHEEL_TAGS = {
    ("linux", "x86_64"): "manylinux_2_17_x86_64",
    ("linux", "aarch64"): "manylinux_2_17_aarch64",
    ("darwin", "arm64"): "macosx_11_0_arm64",
    ("win32", "amd64"): "win_amd64",
}
_SECONDS_TO_ANSWER = 30


class Cancelled(Exception):
    pass


def processor() -> str:
    """The machine's own, also for an Intel viewer that runs under Rosetta."""
    if sys.platform == "darwin":
        is_arm = program_output(["/usr/sbin/sysctl", "-n", "hw.optional.arm64"], 10)[0].strip()
        return "arm64" if is_arm == "1" else "x86_64"
    return platform.machine().lower()


class Uv:
    """It keeps everything in `folder`, and changes nothing else of the user's."""

    def __init__(self, folder: Path, cancelled: threading.Event) -> None:
        self._folder, self._cancelled = folder, cancelled
        self._name = "uv.exe" if sys.platform == "win32" else "uv"
        self._program = folder / f"uv-{_VERSION}" / self._name
        self.cache = folder / "downloads"

    def download(self) -> Iterator[float]:
        """Fetch uv itself unless it is here, giving the share that is done."""
        tag = _WHEEL_TAGS.get((sys.platform, processor()))
        if tag is None:
            raise FoldStatesError(
                f"The backend cannot run on {platform.system()} with an {processor()} processor, "
                "since JAX is not built for it."
            )
        if self._program.exists():
            return
        page = f"{os.environ.get('UV_DEFAULT_INDEX', _DEFAULT_INDEX).rstrip('/')}/uv/"
        try:
            content = yield from self._wheel(page, tag)
        except (OSError, HTTPException, ValueError) as error:
            raise FoldStatesError(
                f"Could not download the installer from {page}: {error}. "
                "Check the network connection, and try again."
            ) from error
        with zipfile.ZipFile(io.BytesIO(content)) as wheel:
            member = next(
                name for name in wheel.namelist() if name.endswith(f"/scripts/{self._name}")
            )
            self._program.parent.mkdir(exist_ok=True)
            scratch = self._program.with_suffix(".part")
            scratch.write_bytes(wheel.read(member))
        scratch.chmod(0o755)
        scratch.replace(self._program)

    def run(self, *arguments: str | Path) -> Iterator[str]:
        """Give each line that uv prints. All of them go to the log as well."""
        # The viewer's own Python comes last: it saves a download where there is no other.
        folders = [os.environ.get("PATH", ""), os.path.dirname(os.path.realpath(sys.executable))]
        variables = {
            "PATH": os.pathsep.join(folders),
            "UV_CACHE_DIR": str(self.cache),
            "UV_PYTHON_INSTALL_DIR": str(self._folder / "python"),
            "NO_COLOR": "1",
        }
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        log, lines = self._folder / "install.log", []
        with start_program([self._program, *arguments], variables, **output) as process:
            atexit.register(process.kill)
            threading.Thread(target=self._end_if_cancelled, args=(process,), daemon=True).start()
            for line in process.stdout or ():
                lines.append(line)
                yield line.strip()
        atexit.unregister(process.kill)
        with log.open("a", encoding="utf-8") as file:
            file.writelines([f"uv {' '.join(map(str, arguments))}\n", *lines])
        self._check_cancelled()
        if process.returncode:
            raise FoldStatesError(_explained(lines, log))

    def _wheel(self, page: str, tag: str) -> Generator[float, None, bytes]:
        with urlopen(page, timeout=_SECONDS_TO_ANSWER) as response:
            links = re.findall(r'href="([^"]+)"', response.read().decode())
        link = next((link for link in links if f"uv-{_VERSION}-" in link and tag in link), None)
        if link is None:
            raise ValueError(f"it does not offer uv {_VERSION}")
        address, checksum = urldefrag(urljoin(page, link))
        content = io.BytesIO()
        with urlopen(address, timeout=_SECONDS_TO_ANSWER) as response:
            total = int(response.headers.get("Content-Length") or 25e6)
            while block := response.read(2**18):
                self._check_cancelled()
                content.write(block)
                yield min(1, content.tell() / total)
        if checksum != f"sha256={hashlib.sha256(content.getvalue()).hexdigest()}":
            raise ValueError("what arrived does not have the listed checksum")
        return content.getvalue()

    def _check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def _end_if_cancelled(self, process: subprocess.Popen[str]) -> None:
        while process.poll() is None:
            if self._cancelled.wait(0.1):
                process.kill()
                return


def _explained(lines: Sequence[str], log: Path) -> str:
    text = " ".join(" ".join(lines).split())
    if re.search("No space left|not enough space|quota", text, re.IGNORECASE):
        cause = "The disk is full. Make room"
    elif re.search("Failed to (fetch|download)", text):
        cause = "A download failed. Check the network connection"
    else:
        cause = f"The installation failed: {text[text.find('error:') :][:300]} Put that right"
    return f"{cause}, and try again: it goes on from here. The details are in {log}."
