"""Reading users' text files, and writing files that are never seen half-written."""

import codecs
import gzip
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import FoldStatesError


def text_content(content: bytes, name: str) -> bytes:
    """A file's text, unpacked if it is named .gz, with no byte-order mark and Unix line ends."""
    try:
        text = gzip.decompress(content) if name.lower().endswith(".gz") else content
    except (OSError, EOFError, zlib.error) as error:
        raise FoldStatesError(f"{name} cannot be unpacked: {error}") from error
    return b"\n".join(text.removeprefix(codecs.BOM_UTF8).splitlines()) + b"\n"


def read_text(path: Path) -> bytes:
    if not path.is_file():
        raise FoldStatesError(f"There is no file {path}.")
    return text_content(path.read_bytes(), str(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block succeeds, and is removed if it does not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
