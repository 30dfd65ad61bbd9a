"""Building the requests that need more than a line. See docs/protocol.md."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from .errors import FoldStatesError
from .limits import check_file_size
from .model import Model
from .protocol import Message
from .settings import MSA_SEARCHES, Settings


def sampling_request(
    chain: Model, references: Sequence[Model], msa: str | None, options: Mapping[str, object]
) -> Message:
    settings = Settings.parse(options)
    given = asdict(settings)
    for name in ("weights", "database"):  # The backend has another working folder.
        given[name] = given[name] and str(Path(given[name]).expanduser().absolute())
    request: Message = {
        "kind": "submit",
        "chain": chain.to_message(),
        "references": [reference.to_message() for reference in references],
        "settings": given,
    }
    if msa in MSA_SEARCHES:
        request["search"] = msa
    elif msa:
        path = Path(msa).expanduser()
        if not path.is_file():
            raise FoldStatesError(f"There is no file {path}.")
        check_file_size(path.stat().st_size, path)
        request["msa"] = {"name": path.name, "content": path.read_bytes()}
    return request


def morph_request(start: Model, end: Model, frames: object) -> Message:
    return {"kind": "morph", "start": start.to_message(), "end": end.to_message(), "frames": frames}
