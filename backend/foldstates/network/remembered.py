"""What is slow to find out, kept on disk for as long as the device and the code stay the same."""

import hashlib
import json
import os
import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, TypeVar

from ..errors import FoldStatesError
from ..files import write_atomically
from ..places import cache_folder

Fact = TypeVar("Fact")
_LIBRARIES = ("jax", "jaxlib", "dm-haiku", "colabfold-kernels")


@cache
def _code_version() -> str:
    here = Path(__file__).parent
    sources = [*sorted(here.rglob("*.py")), *sorted(here.parent.glob("structures/*residues.*"))]
    content = [path.read_bytes() for path in sources]
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            content.append(version(library).encode())
    return hashlib.sha256(b"".join(content)).hexdigest()


def file_for(subject: object, on: Any, suffix: str) -> Path:
    # A CPU does not tell its kind, and machines that share a home folder may differ.
    kind = platform.node() if on.platform == "cpu" else on.device_kind
    machine = kind, on.client.platform_version
    described = repr((subject, machine, os.environ.get("XLA_FLAGS"), _code_version()))
    return cache_folder() / "compiled" / (hashlib.sha256(described.encode()).hexdigest() + suffix)


def recall(subject: object, on: Any) -> Any:
    try:
        return json.loads(file_for(subject, on, ".json").read_bytes())
    except (OSError, ValueError):
        return None


def remember(subject: object, on: Any, fact: Fact) -> Fact:
    with suppress(FoldStatesError):  # A full cache disk costs only time.
        write_atomically(file_for(subject, on, ".json"), json.dumps(fact).encode())
    return fact
