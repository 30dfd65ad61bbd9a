"""The catalogue of published checkpoints."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

RecyclingRule = Literal["replace", "add"]


@dataclass(frozen=True)
class Checkpoint:
    name: str
    file: str
    url: str
    licence: str
    credit: str
    recycling: RecyclingRule
    draw_each_pass: bool
    extra_rows: int
    first_byte: int | None = None
    size: int | None = None
    sha256: str | None = None


_entries = tomllib.loads((files(__name__) / "catalogue.toml").read_text("utf-8"))
CATALOGUE = {name: Checkpoint(name, **entry) for name, entry in _entries.items()}


def checkpoint_for(engine: str, model: int | None) -> Checkpoint:
    return CATALOGUE[f"{engine}-{model or 5}" if engine == "alphafold2" else engine]
