"""Searching a database on this machine, so that the sequence goes nowhere."""

import io
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ..errors import FoldStatesError
from ..events import Cancelled, Report, notice
from ..files import read_text

_HHSUITE_MARK = "_cs219.ffindex"
# The Cfold paper's search (Bryant and Noé, 2024).
_HHBLITS_OPTIONS = ("-E", "0.001", "-n", "2", "-all")
# AlphaFold2's search of UniRef90 (Jumper et al., 2021): one round, and the best 10,000 hits.
_JACKHMMER_OPTIONS: dict[str, Any] = {
    "F1": 5e-4, "F2": 5e-5, "F3": 5e-7, "E": 1e-4, "incE": 1e-4, "incdomE": 1e-3,
}  # fmt: skip
_MOST_HITS = 10_000
_RESIDUES_PER_BLOCK = 5_000_000
_MOST_THREADS = 8
_SECONDS_BETWEEN_NOTICES = 30


def hhsuite_index(database: Path) -> Path:
    """An HH-suite database is named by its files' common start, one of them, or their folder."""
    folder = database if database.is_dir() else database.parent
    found = [
        index
        for index in sorted(folder.glob(f"*{_HHSUITE_MARK}"))
        if folder == database
        or index.name.removesuffix(_HHSUITE_MARK)
        in (database.name, database.name.rpartition("_")[0])
    ]
    if len(found) != 1:
        raise FoldStatesError(
            f"{database} names {len(found) or 'no'} HH-suite databases, and must name one. "
            f"Give the start that its files share: NAME, for NAME{_HHSUITE_MARK}."
        )
    for ending in ("_cs219.ffdata", "_a3m.ffdata", "_a3m.ffindex", "_hhm.ffdata", "_hhm.ffindex"):
        if not (part := Path(str(found[0]).removesuffix(_HHSUITE_MARK) + ending)).exists():
            raise FoldStatesError(f"The HH-suite database lacks its file {part}.")
    return found[0]


def search_hhblits(sequence: str, index: Path, report: Report, cancelled: threading.Event) -> bytes:
    program = shutil.which("hhblits")
    if program is None:
        raise FoldStatesError(
            "The program hhblits was not found. Install HH-suite and put it on the PATH, or "
            "search a FASTA database with jackhmmer, which is built in."
        )
    with tempfile.TemporaryDirectory() as scratch:
        query, result, log = (Path(scratch, name) for name in ("query.fasta", "msa.a3m", "log"))
        query.write_text(f">query\n{sequence}\n")
        database = str(index).removesuffix(_HHSUITE_MARK)
        command = [
            program,
            "-i",
            str(query),
            "-d",
            database,
            "-oa3m",
            str(result),
            "-o",
            os.devnull,
        ]
        command += ["-cpu", str(_threads()), "-v", "1", *_HHBLITS_OPTIONS]
        with (
            log.open("wb") as output,
            subprocess.Popen(command, stdout=output, stderr=output) as search,
        ):
            try:
                while search.poll() is None:
                    if cancelled.wait(0.05):
                        raise Cancelled
            finally:
                with suppress(psutil.Error):  # Debian's hhblits is a script around the program.
                    for child in psutil.Process(search.pid).children(recursive=True):
                        child.kill()
                search.kill()
        if search.returncode or not result.exists():
            lines = log.read_text(errors="replace").strip().splitlines() or ["It gave no reason."]
            reason = next((line for line in reversed(lines) if "ERROR" in line), lines[-1])
            raise FoldStatesError(f"hhblits failed (exit code {search.returncode}): {reason}")
        return read_text(result)


def search_jackhmmer(
    sequence: str, fasta: Path, report: Report, cancelled: threading.Event
) -> bytes:
    """In blocks, since pyhmmer's own `jackhmmer` first reads the whole database into memory."""
    from pyhmmer import easel, plan7

    alphabet = easel.Alphabet.amino()
    query: Any = easel.TextSequence(name="query", sequence=sequence).digitize(alphabet)

    def search(block: Any) -> Any:
        builder = plan7.Builder(alphabet, architecture="hand")
        return plan7.Pipeline(alphabet, **_JACKHMMER_OPTIONS).search_seq(query, block, builder)

    found, searched, last_notice = [], 0, time.monotonic()
    running: deque[Future[Any]] = deque()
    try:
        with (
            easel.SequenceFile(fasta, "fasta", digital=True, alphabet=alphabet) as database,
            ThreadPoolExecutor(_threads()) as pool,
        ):
            while block := database.read_block(residues=_RESIDUES_PER_BLOCK):
                running.append(pool.submit(search, block))
                searched += len(block)
                if len(running) > _threads():
                    found.append(running.popleft().result())
                if cancelled.is_set():
                    raise Cancelled
                if time.monotonic() - last_notice > _SECONDS_BETWEEN_NOTICES:
                    last_notice = time.monotonic()
                    report(notice(f"Searched {searched:,} sequences so far."))
            found += [future.result() for future in running]
    except (ValueError, EOFError, OSError) as error:
        raise FoldStatesError(f"{fasta} cannot be read as protein FASTA: {error}") from error
    if not found:
        raise FoldStatesError(f"{fasta} holds no sequence.")

    hits = found[0].merge(*found[1:])  # E-values are then those of the whole database.
    for rank, hit in enumerate(hits.included):
        hit.dropped = rank >= _MOST_HITS
    trace = plan7.Trace.from_sequence(query)
    text = io.BytesIO()
    hits.to_msa(alphabet, [query], [trace], all_consensus_cols=True).write(text, "a2m")
    return text.getvalue()


def _threads() -> int:
    return min(_MOST_THREADS, os.cpu_count() or 1)
