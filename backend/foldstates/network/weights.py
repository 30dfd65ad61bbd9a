"""The user's cache of checkpoints. Only a file that has passed every check enters it."""

import hashlib
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foldstates_weights import CATALOGUE, Checkpoint

from ..errors import FoldStatesError
from ..events import Report, notice
from ..files import SCRATCH_FILES, replacing
from ..places import cached_weights
from .checkpoint import Parameters, checked, read_checkpoint
from .download import download, source_url
from .packing import parameter_shapes

_SECONDS_TILL_ABANDONED = 600


class Weights(NamedTuple):
    parameters: Parameters
    sha256: str


def require_file(path: Path) -> None:
    if not path.is_file():
        raise FoldStatesError(f"There is no weights file {path}.")


def load_weights(checkpoint: Checkpoint, path: Path, *, published: bool = False) -> Weights:
    """Read and check a file. One that should be the `published` file must have its hash."""
    require_file(path)
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if published and checkpoint.sha256 not in (None, sha256):
        raise FoldStatesError(f"The file's checksum is not that of {checkpoint.file}.")
    for other in CATALOGUE.values():
        if other.sha256 == sha256 and other != checkpoint:
            engine, _, model = other.name.partition("-")
            raise FoldStatesError(
                f"{path} is {other.file}: use engine {engine} with model {model}."
            )
    return Weights(checked(read_checkpoint(path), parameter_shapes(), path), sha256)


def install_weights(checkpoint: Checkpoint, source: Path) -> None:
    load_weights(checkpoint, source, published=True)
    with replacing(cached_weights(checkpoint)) as scratch:
        shutil.copyfile(source, scratch)


def fetch_weights(checkpoint: Checkpoint, report: Report) -> Path:
    """The cached file, downloaded first if need be."""
    path, url = cached_weights(checkpoint), source_url(checkpoint)
    if path.exists():
        return path
    report(
        notice(
            f"Downloading the {checkpoint.name} weights once, from {url} "
            f"({checkpoint.credit}; {checkpoint.licence})."
        )
    )
    for leftover in path.parent.glob(SCRATCH_FILES):  # From a download that was killed.
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _SECONDS_TILL_ABANDONED:
                leftover.unlink()
    try:
        with replacing(path) as scratch:
            download(checkpoint, scratch, report)
            load_weights(checkpoint, scratch, published=True)
    except FoldStatesError as error:
        member = f" and take {checkpoint.file} out of it" if checkpoint.first_byte else ""
        reason = str(error).replace(str(scratch), "What arrived")
        raise FoldStatesError(
            f"Could not download the {checkpoint.name} weights from {url}\n{reason}\n"
            f"Try again, or download that address on another machine{member}, copy the file "
            f"here and run: foldstates weights {checkpoint.name} --install {checkpoint.file}"
        ) from error
    return path
