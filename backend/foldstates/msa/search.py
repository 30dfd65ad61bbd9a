"""Getting a sequence's MSA from the source that the user chose, or from the cache."""

import hashlib
import threading
from functools import partial
from pathlib import Path

from foldstates_client.settings import MSA_FROM_SERVER, PUBLIC_MSA_SERVER, Settings

from ..errors import FoldStatesError
from ..events import Report, notice
from ..files import write_atomically
from ..places import cache_folder
from .local import hhsuite_index, search_hhblits, search_jackhmmer
from .reading import parse_msa
from .server import MODE, search_server


def find_msa(
    sequence: str,
    source: str,
    settings: Settings,
    report: Report,
    cancelled: threading.Event | None = None,
) -> bytes:
    """As A3M. `source` is one of `MSA_SEARCHES`."""
    if source == MSA_FROM_SERVER:
        where = (settings.msa_server or PUBLIC_MSA_SERVER).rstrip("/")
        identity, search = f"{where}\n{MODE}", partial(search_server, sequence, where)
        beginning = f"Sending the sequence to {where} for an MSA."
    else:
        file = _database_file(source, settings)
        where = f"{source} in {settings.database}"
        # A database that has been updated is another source.
        identity = f"{source}\n{file.resolve()}\n{file.stat().st_size}\n{file.stat().st_mtime_ns}"
        search = partial(
            search_hhblits if source == "hhblits" else search_jackhmmer, sequence, file
        )
        beginning = f"Searching with {where}. The sequence stays on this machine."

    key = hashlib.sha256(f"{identity}\n{sequence}".encode()).hexdigest()
    cached = cache_folder() / "msas" / f"{key}.a3m"
    if cached.exists():
        report(notice(f"Using the MSA that {where} gave earlier. Nothing is sent."))
        return cached.read_bytes()
    report(notice(beginning))
    try:
        alignment = parse_msa(search(report, cancelled or threading.Event()), "its answer")
        if alignment.query != sequence:
            raise FoldStatesError("its answer is for another sequence")
    except FoldStatesError as error:
        advice = " Try again later, or give an A3M file." * (source == MSA_FROM_SERVER)
        reason = str(error).rstrip(".")
        raise FoldStatesError(f"Could not get an MSA from {where}: {reason}.{advice}") from error
    if alignment.depth == 1:
        raise FoldStatesError(
            f"{where} found no relatives of this sequence. To fold it alone, which seldom works, "
            "give a FASTA file of the sequence as the MSA."
        )
    write_atomically(cached, text := alignment.to_a3m(), durable=True)
    return text


def _database_file(source: str, settings: Settings) -> Path:
    if settings.database is None:
        kind = "an HH-suite database" if source == "hhblits" else "a FASTA file"
        raise FoldStatesError(f"A search with {source} needs the database option: {kind}.")
    database = Path(settings.database).expanduser()
    if source == "hhblits":
        return hhsuite_index(database)
    if not database.is_file():
        raise FoldStatesError(f"There is no file {database}.")
    return database
