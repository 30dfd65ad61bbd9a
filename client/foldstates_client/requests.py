"""Building the requests that need more than a line. See docs/protocol.md."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from .errors import FoldStatesError
from .model import Model
from .protocol import Message
from .settings import MSA_FROM_SERVER, Settings


def sampling_request(
    chain: Model, references: Sequence[Model], msa: str | None, options: Mapping[str, object]
) -> Message:
    settings = Settings.parse(options)
    if settings.weights:  # The backend has another working folder.
        settings = replace(settings, weights=str(Path(settings.weights).expanduser().absolute()))
    request: Message = {
        "kind": "submit",
        "chain": chain.to_message(),
        "references": [reference.to_message() for reference in references],
        "settings": asdict(settings),
    }
    if msa == MSA_FROM_SERVER:
        request["search"] = True
    elif msa:
        path = Path(msa).expanduser()
        if not path.is_file():
            raise FoldStatesError(f"There is no file {path}.")
        request["msa"] = {"name": path.name, "content": path.read_bytes()}
    return request


def morph_request(start: Model, end: Model, frames: object) -> Message:
    return {"kind": "morph", "start": start.to_message(), "end": end.to_message(), "frames": frames}
