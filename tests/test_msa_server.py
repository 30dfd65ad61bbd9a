"""Getting an MSA from a ColabFold server, against a stand-in on this machine."""

import io
import shutil
import tarfile

import numpy as np
import pytest
from alphafold.data import parsers

import foldstates
from foldstates import FoldStatesError
from foldstates.msa import server as client
from foldstates.msa.reading import parse_msa
from foldstates.msa.search import find_msa
from foldstates.places import cache_folder
from foldstates.structures.reading import read_chain
from foldstates.structures.writing import to_mmcif
from foldstates_client.settings import Settings

from .support.inputs import OPEN_KINASE, SMALL_MSA, mutant_a3m
from .support.msa_server import msa_server, result_archive

QUERY = read_chain(OPEN_KINASE).sequence[:21]
MSA = mutant_a3m(QUERY, rows=9)
ARCHIVE = result_archive(uniref=MSA)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(client, "_POLL_SECONDS", 0.001)
    shutil.rmtree(cache_folder() / "msas", ignore_errors=True)


def search(server, sequence=QUERY):
    events = []
    text = find_msa(sequence, "server", Settings(msa_server=server.url), events.append)
    return text, "\n".join(event["text"] for event in events)


def test_every_waiting_status_and_a_cut_download_are_ridden_out():
    statuses = ["RATELIMIT", "PENDING", "UNKNOWN", "PENDING", "a web page", "RUNNING", "COMPLETE"]
    with msa_server(ARCHIVE, statuses, cut_downloads=2) as server:
        text, shown = search(server)
    assert text == MSA
    for words in (server.url, "too many searches", "queue", "lost the search", "searching"):
        assert words in shown
    assert len(server.submissions) == 3
    assert server.submissions[0]["q"] == [f">101\n{QUERY}\n"]
    assert server.submissions[0]["agent"].startswith("foldstates/")


def test_the_cache_is_by_server_and_sequence():
    with msa_server(ARCHIVE) as first, msa_server(ARCHIVE) as second:
        assert search(first)[0] == search(first)[0] == search(second)[0]
        assert len(first.submissions) == len(second.submissions) == 1
        with pytest.raises(FoldStatesError, match="for another sequence"):
            search(first, QUERY[::-1])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"statuses": ["PENDING", "ERROR"]}, "the search failed"),
        ({"statuses": ["MAINTENANCE"]}, "maintenance"),
        ({"statuses": ["a web page"]}, "cannot be read"),
        ({"statuses": ["RUNNING"]}, "did not finish"),
        ({"cut_downloads": 99}, "connection failed"),
        ({"archive": ARCHIVE[:-40]}, "damaged"),
        ({"archive": result_archive(other=MSA)}, "holds no sequence"),
        ({"archive": result_archive(uniref=mutant_a3m(QUERY, rows=1) * 2)}, "no relatives"),
    ],
)
def test_a_failure_names_the_server_and_is_not_cached(script, message, monkeypatch):
    monkeypatch.setattr(client, "_DEADLINE_MINUTES", 0.03)
    with msa_server(**{"archive": ARCHIVE, **script}) as server:
        with pytest.raises(FoldStatesError, match=message) as raised:
            search(server)
        assert server.url in str(raised.value)
    assert not (cache_folder() / "msas").exists()


def test_a_real_reply_is_joined_from_both_databases(real_data):
    packed = (real_data / "msas/server/kras_out.tar.gz").read_bytes()
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        texts = [archive.extractfile(file).read() for file in archive if file.name.endswith("a3m")]
    rows = parsers.parse_a3m(b"".join(texts).replace(b"\0", b"").decode()).sequences
    assert len(rows) == 16457
    with msa_server(packed) as server:
        assert parse_msa(search(server, rows[0])[0], "msa").depth == len(set(rows))


def test_a_sequence_is_sent_only_when_asked_and_of_use(weights_file, tmp_path):
    (tmp_path / "q.fasta").write_text(f">q\n{QUERY}\n")
    gapped = read_chain(OPEN_KINASE).select(np.r_[:20, 30:50])
    (tmp_path / "gapped.cif").write_bytes(to_mmcif([gapped]))
    with msa_server(ARCHIVE) as server:
        options = {"msa_server": server.url, "weights": weights_file, "samples": 1, "recycles": 0}
        for source, more, message in [
            ("q.fasta", {}, "--msa server"),
            ("gapped.cif", {"msa": "server"}, "lacks the residues between 20 and 31"),
            (SMALL_MSA, {"msa": "server", "compare": OPEN_KINASE}, "not the same protein"),
        ]:
            with pytest.raises(FoldStatesError, match=message):
                foldstates.sample(tmp_path / source, tmp_path / "run", **options, **more)
        foldstates.sample(OPEN_KINASE, tmp_path / "bent", engine="modes", msa="server", **options)
        assert server.submissions == []
        run = foldstates.sample(tmp_path / "q.fasta", tmp_path / "run", msa="server", **options)
    assert (run.folder / "inputs/msa.a3m").read_bytes() == MSA
