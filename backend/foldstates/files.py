"""Reading users' text files, and writing files that are never seen half-written."""

import codecs
import gzip
import io
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foldstates_client.limits import MOST_FILE_BYTES, check_file_size

from .errors import FoldStatesError

SCRATCH_FILES = ".*.part"


def text_content(content: bytes, name: str) -> bytes:
    """A file's text, unpacked if it is named .gz, with no byte-order mark and Unix line ends."""
    if name.lower().endswith(".gz"):
        try:
            # Measured first without keeping it, since a small file can unpack to any size.
            size = gzip.GzipFile(fileobj=io.BytesIO(content)).seek(MOST_FILE_BYTES + 1)
            check_file_size(size, name)
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise FoldStatesError(f"{name} cannot be unpacked: {error}") from error
    check_file_size(len(content), name)
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def file_content(path: Path) -> bytes:
    if not path.is_file():
        raise FoldStatesError(f"There is no file {path}.")
    check_file_size(path.stat().st_size, path)
    return path.read_bytes()


def read_text(path: Path) -> bytes:
    return text_content(file_content(path), str(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block succeeds, and is removed if it does not."""
    scratch = path.with_name(SCRATCH_FILES.replace("*", uuid.uuid4().hex))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink(missing_ok=True)
    except OSError as error:
        raise FoldStatesError(
            f"Could not write {path}: {error.strerror}. Once that is put right, the same command "
            "goes on from here."
        ) from error


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    """A `durable` file is whole even after a power cut."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def write_or_remove(path: Path, content: bytes | None) -> None:
    """For a derived file, which must not stay behind when there is no longer any data for it."""
    if content is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, content)
