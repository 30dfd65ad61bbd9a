"""Searching with the real programs, in small databases that are made here."""

import gzip
import shutil
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

from foldstates import FoldStatesError
from foldstates.events import Cancelled
from foldstates.msa import local
from foldstates.msa.reading import parse_msa
from foldstates.msa.search import find_msa
from foldstates.runs.job import job_from_files
from foldstates.structures.reading import read_chain
from foldstates.structures.residues import LETTERS
from foldstates_client.settings import Settings

from .support.inputs import OPEN_KINASE, mutant_a3m

QUERY = read_chain(OPEN_KINASE).sequence
RELATIVES = {
    f"kin{n}": row.decode().replace("-", "").upper()
    for n, row in enumerate(parse_msa(mutant_a3m(QUERY, rows=13), "x").rows[1:])
}
STRANGERS = {
    f"other{n}": "".join(np.random.default_rng(n).choice(list(LETTERS[:20]), 200))
    for n in range(40)
}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def write_fasta(path, sequences):
    path.write_text("".join(f">{name}\n{letters}\n" for name, letters in sequences.items()))
    return path


@pytest.fixture
def fasta(tmp_path):
    return write_fasta(
        tmp_path / "my db.fasta",
        dict(sorted({**RELATIVES, **STRANGERS}.items(), key=lambda item: item[1][9:])),
    )


def search(source, database, cancelled=None):
    events = []
    text = find_msa(QUERY, source, Settings(database=str(database)), events.append, cancelled)
    return parse_msa(text, "x"), "\n".join(event["text"] for event in events)


def names(msa):
    return {name.decode().split("/")[0].split()[0] for name in msa.names[1:]}


@needs("jackhmmer")
def test_jackhmmer_in_blocks_gives_what_hmmers_own_program_gives(fasta, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "_RESIDUES_PER_BLOCK", 1500)
    options = [
        "-N",
        "1",
        "-E",
        "1e-4",
        "--incE",
        "1e-4",
        "--F1",
        "5e-4",
        "--F2",
        "5e-5",
        "--F3",
        "5e-7",
    ]
    query, result = write_fasta(tmp_path / "q.fasta", {"query": QUERY}), tmp_path / "theirs.sto"
    subprocess.run(
        ["jackhmmer", *options, "-A", result, query, fasta], check=True, capture_output=True
    )
    ours, _ = search("jackhmmer", fasta)
    assert names(ours) == set(RELATIVES)
    assert ours.rows == parse_msa(result.read_bytes(), "x").rows


def test_only_the_best_hits_are_kept_and_a_database_may_be_gzipped(fasta, tmp_path, monkeypatch):
    everything, _ = search("jackhmmer", fasta)
    monkeypatch.setattr(local, "_MOST_HITS", 5)
    (tmp_path / "db.fasta.gz").write_bytes(gzip.compress(fasta.read_bytes()))
    assert search("jackhmmer", tmp_path / "db.fasta.gz")[0].rows == everything.rows[:6]


def test_the_cache_is_by_source_and_a_given_file_wins(fasta, tmp_path):
    assert "Searching with" in search("jackhmmer", fasta)[1]
    assert "gave earlier" in search("jackhmmer", fasta)[1]
    write_fasta(fasta, dict(list(RELATIVES.items())[:3]))
    assert search("jackhmmer", fasta)[0].depth == 4
    (tmp_path / "jackhmmer").write_bytes(mutant_a3m(QUERY, rows=2))
    settings = Settings(database=str(fasta))
    assert job_from_files(OPEN_KINASE, "jackhmmer", [], settings).msa.depth == 4
    assert job_from_files(OPEN_KINASE, tmp_path / "jackhmmer", [], settings).msa.depth == 2


@pytest.fixture
def hhsuite(tmp_path):
    entries = tmp_path / "entries"
    entries.mkdir()
    for name, letters in {**RELATIVES, **dict(list(STRANGERS.items())[:8])}.items():
        write_fasta(entries / name, {name: letters})
    (tmp_path / "db").mkdir()
    start = tmp_path / "db/small_2027"
    translate = shutil.which("cstranslate") or "/usr/libexec/hhsuite/cstranslate-plain"
    (tmp_path / "profiles").mkdir()
    for command in (
        ["hhmake", "-i", entries / "kin0", "-o", tmp_path / "profiles/kin0"],
        [
            "ffindex_build",
            "-s",
            f"{start}_hhm.ffdata",
            f"{start}_hhm.ffindex",
            tmp_path / "profiles",
        ],
        ["ffindex_build", "-s", f"{start}_a3m.ffdata", f"{start}_a3m.ffindex", entries],
        [
            translate,
            "-f",
            "-x",
            "0.3",
            "-c",
            "4",
            "-I",
            "a3m",
            "-i",
            f"{start}_a3m",
            "-o",
            f"{start}_cs219",
        ],
    ):
        subprocess.run(command, check=True, capture_output=True)
    return start


@needs("hhblits")
def test_hhblits_finds_the_relatives_however_the_database_is_named(hhsuite):
    msa, _ = search("hhblits", hhsuite)
    assert (msa.query, names(msa)) == (QUERY, set(RELATIVES))
    for other_name in (hhsuite.parent, f"{hhsuite}_a3m.ffdata"):
        assert "gave earlier" in search("hhblits", other_name)[1]


@needs("hhblits")
def test_a_search_can_be_cancelled_and_a_failure_is_explained(hhsuite, fasta):
    cancelled = threading.Event()
    cancelled.set()
    for source, database in (("hhblits", hhsuite), ("jackhmmer", fasta)):
        with pytest.raises(Cancelled):
            search(source, database, cancelled)
    Path(f"{hhsuite}_hhm.ffindex").write_text("")
    with pytest.raises(FoldStatesError, match="hhblits failed"):
        search("hhblits", hhsuite)
    Path(f"{hhsuite}_a3m.ffdata").unlink()
    with pytest.raises(FoldStatesError, match=r"lacks its file .*a3m"):
        search("hhblits", hhsuite)


def test_mistakes_are_explained(fasta, tmp_path):
    (tmp_path / "notes.txt").write_text("These are my notes.\n")
    (tmp_path / "empty.fasta").touch()
    for source, database, message in [
        ("jackhmmer", tmp_path / "absent", "no file"),
        ("jackhmmer", tmp_path / "notes.txt", "cannot be read as protein FASTA"),
        ("jackhmmer", tmp_path / "empty.fasta", "empty.fasta"),
        ("jackhmmer", write_fasta(tmp_path / "strangers.fa", STRANGERS), "no relatives"),
        ("hhblits", fasta, "no HH-suite databases"),
    ]:
        with pytest.raises(FoldStatesError, match=message):
            search(source, database)
    with pytest.raises(FoldStatesError, match="needs the database option"):
        job_from_files(OPEN_KINASE, "hhblits", [], Settings())
