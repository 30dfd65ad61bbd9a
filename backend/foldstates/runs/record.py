"""Making and writing run.json."""

import hashlib
import json
import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from ..engines.plan import plan_samples
from ..files import write_atomically
from ..structures.chain import Chain
from ..structures.writing import to_mmcif
from .job import Job

FORMAT_VERSION = 1
_RECORDED_PACKAGES = ("foldstates", "jax", "jaxlib", "dm-haiku", "numpy", "gemmi", "tmtools")


def new_record(job: Job, inputs: dict[str, bytes]) -> dict[str, Any]:
    plan = plan_samples(job.settings, job.msa)
    return {
        "format_version": FORMAT_VERSION,
        "name": job.chain.name,
        "sequence": job.chain.sequence,
        **({"residue_ids": job.chain.residue_ids} if job.models else {}),
        "settings": json.loads(json.dumps(asdict(job.settings))),
        "device": None,
        "precision": None,
        "weights": None,
        "kernels": None,
        "versions": {
            "python": platform.python_version(),
            **{package: version(package) for package in _RECORDED_PACKAGES},
        },
        "inputs": {name: hashlib.sha256(content).hexdigest() for name, content in inputs.items()},
        "references": [],
        "seeds": [planned.seed for planned in plan],
        "depths": [planned.depth for planned in plan],
        "strategies": [planned.strategy for planned in plan],
        "turns": [planned.turn for planned in plan],
    }


def record_references(
    references: Sequence[Chain], entries: list[dict[str, str]], taken: Sequence[str] = ()
) -> dict[str, bytes]:
    """Add new references to `entries`, each under a name of its own. Returns their files."""
    files = {}
    for reference in references:
        content = to_mmcif([reference])
        sha256 = hashlib.sha256(content).hexdigest()
        entry = next((entry for entry in entries if entry["sha256"] == sha256), None)
        if entry is None:
            names = (f"{reference.name}{f' ({n})' * (n > 1)}" for n in count(1))
            used = {*taken, *(entry["name"] for entry in entries)}
            name = next(name for name in names if name not in used)
            entry = {"name": name, "file": f"reference_{len(entries) + 1}.cif", "sha256": sha256}
            entries.append(entry)
        files[entry["file"]] = content
    return files


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_atomically(path / "run.json", json.dumps(record, indent=2).encode() + b"\n", durable=True)
