"""Downloading a published checkpoint."""

import os
import time
from pathlib import Path

import httpx

from foldstates_weights import Checkpoint

from ..errors import FoldStatesError
from ..events import Report

_SECONDS_BETWEEN_REPORTS = 0.25


def source_url(checkpoint: Checkpoint) -> str:
    mirror = os.environ.get("FOLDSTATES_WEIGHTS_MIRROR")
    return f"{mirror.rstrip('/')}/{checkpoint.url.rpartition('/')[2]}" if mirror else checkpoint.url


def download(checkpoint: Checkpoint, destination: Path, report: Report) -> None:
    """Fetch the file, or just its part of a tar archive."""
    headers = {"Accept-Encoding": "identity"}
    if checkpoint.first_byte and checkpoint.size:
        last_byte = checkpoint.first_byte + checkpoint.size - 1
        headers["Range"] = f"bytes={checkpoint.first_byte}-{last_byte}"
    expected = httpx.codes.PARTIAL_CONTENT if "Range" in headers else httpx.codes.OK
    try:
        with (
            httpx.stream(
                "GET", source_url(checkpoint), headers=headers, follow_redirects=True, timeout=30
            ) as response,
            destination.open("wb") as file,
        ):
            if response.status_code != expected:
                raise FoldStatesError(
                    f"The server answered HTTP {response.status_code}, not {expected.value}."
                )
            total = int(response.headers.get("Content-Length", 0)) or None
            reported = 0.0
            for block in response.iter_bytes():
                file.write(block)
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS or file.tell() == total:
                    reported = time.monotonic()
                    done = file.tell()
                    report(
                        {"type": "download", "name": checkpoint.name, "done": done, "total": total}
                    )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise FoldStatesError(f"The connection failed: {error}.") from error
