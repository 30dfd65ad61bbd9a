"""Building the requests that need more than a line. See docs/protocol.md."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from .errors import FoldStatesError
from .limits import MOST_FILE_BYTES, check_file_size
from .model import Model
from .model_files import model_files
from .protocol import Message
from .remote import remote_file
from .settings import MSA_SEARCHES, Settings


def sampling_request(
    chain: Model, references: Sequence[Model], msa: str | None, options: Mapping[str, object]
) -> Message:
    settings = Settings.parse(options)
    given = asdict(settings if remote_file() else settings.with_absolute_paths())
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


def cluster_request(
    path: str, chain: str | None, references: Sequence[Model], options: Mapping[str, object]
) -> Generator[None, None, Message]:
    """It yields after each file, since there may be thousands."""
    Settings.parse(options)
    given = Path(path).expanduser().absolute()
    found = model_files(given)
    if sum(file.stat().st_size for file in found) > MOST_FILE_BYTES:
        raise FoldStatesError(
            f"{given} holds over {MOST_FILE_BYTES // 10**6} MB of models. Zip them, or run "
            "foldstates cluster in a terminal and open its folder here."
        )
    files = []
    for file in found:
        name = file.relative_to(given.parent).as_posix()
        files.append({"name": name, "content": file.read_bytes(), "chain": chain})
        yield
    compared = [reference.to_message() for reference in references]
    return {"kind": "cluster", "files": files, "references": compared, "settings": dict(options)}


def morph_request(start: Model, end: Model, frames: object) -> Message:
    return {"kind": "morph", "start": start.to_message(), "end": end.to_message(), "frames": frames}
