"""Getting an MSA from ColabFold's MMseqs2 server (Mirdita et al., Nat Methods 19, 679, 2022)."""

import io
import tarfile
import threading
import time
import zlib
from importlib.metadata import version

import httpx

from foldstates_client.limits import check_file_size

from ..errors import FoldStatesError
from ..events import Cancelled, Report, notice

MODE = "env"  # UniRef30 and the environmental database, as ColabFold searches by default.
_RESULT_FILES = ("uniref.a3m", "bfd.mgnify30.metaeuk30.smag30.a3m")
_POLL_SECONDS, _REQUEST_SECONDS, _DEADLINE_MINUTES = 5.0, 15.0, 60.0
_MOST_FAILURES_IN_A_ROW = 4
_WAITING = {
    "PENDING": "The search is in the server's queue.",
    "RUNNING": "The server is searching.",
    "RATELIMIT": "The server has had too many searches from here. Waiting for a turn.",
    "UNKNOWN": "The server has lost the search. Asking again.",
}
_FINAL = {
    "ERROR": "it reports that the search failed",
    "MAINTENANCE": "it is down for maintenance",
}


def search_server(sequence: str, url: str, report: Report, cancelled: threading.Event) -> bytes:
    headers = {"User-Agent": f"foldstates/{version('foldstates')}"}
    try:
        # Redirects are not followed: the sequence goes only where the user said.
        with httpx.Client(base_url=url, headers=headers, timeout=_REQUEST_SECONDS) as client:
            return _wait_for_result(client, sequence, report, cancelled)
    except httpx.InvalidURL as error:
        raise FoldStatesError(str(error)) from error


def _wait_for_result(
    client: httpx.Client, sequence: str, report: Report, cancelled: threading.Event
) -> bytes:
    deadline = time.monotonic() + 60 * _DEADLINE_MINUTES
    ticket, last_status, failures = None, "", 0
    while time.monotonic() < deadline:
        try:
            if ticket is None:
                response = client.post(
                    "ticket/msa", data={"q": f">101\n{sequence}\n", "mode": MODE}
                )
            else:
                response = client.get(f"ticket/{ticket}")
            # A refusal comes with an HTTP error code, so the body is what counts.
            reply = response.json()
            status = str(reply["status"])
            ticket = None if status == "UNKNOWN" else reply.get("id", ticket)
            if status == "COMPLETE":
                return _joined_msas(client.get(f"result/download/{ticket}").raise_for_status())
        except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
            failures += 1
            if failures == _MOST_FAILURES_IN_A_ROW:
                unreachable = isinstance(error, httpx.TransportError)
                reason = "the connection failed" if unreachable else "its answer cannot be read"
                raise FoldStatesError(f"{reason} ({error})") from error
        else:
            failures = 0
            if status not in _WAITING:
                raise FoldStatesError(_FINAL.get(status, f"it answers {status!r}"))
            if status != last_status:
                report(notice(_WAITING[status]))
            last_status = status
        if cancelled.wait(_POLL_SECONDS):
            raise Cancelled
    raise FoldStatesError(f"it did not finish in {_DEADLINE_MINUTES:.0f} minutes")


def _joined_msas(download: httpx.Response) -> bytes:
    """Read by name and in memory: nothing from the server is unpacked onto the disk."""
    try:
        with tarfile.open(fileobj=io.BytesIO(download.content), mode="r:gz") as archive:
            names = [name for name in _RESULT_FILES if name in archive.getnames()]
            check_file_size(sum(archive.getmember(name).size for name in names), "its answer")
            return b"\n".join(file.read() for file in map(archive.extractfile, names) if file)
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        raise ValueError(f"the archive is damaged: {error}") from error
