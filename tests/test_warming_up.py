"""The network compiles while the MSA is searched for."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import foldstates
from foldstates.places import cache_folder
from foldstates.structures.models import model_from_frames
from foldstates.structures.reading import read_chain
from foldstates.structures.writing import to_mmcif
from foldstates_client.connection import Connection
from foldstates_client.requests import sampling_request

from .support import rigged
from .support.backend import start_backend, wait_until
from .support.inputs import OPEN_KINASE, mutant_a3m
from .support.msa_server import msa_server, result_archive
from .support.standin import with_fewer_blocks, write_pickle

PIECE = read_chain(OPEN_KINASE).select(np.arange(12))
PROGRAMS = 5  # For the features, the weights and three stages.


def from_python(folder, options):
    (folder / "piece.cif").write_bytes(to_mmcif([PIECE]))
    return bool(foldstates.sample(folder / "piece.cif", folder / "run", msa="server", **options))


def from_a_viewer(folder, options):
    backend = start_backend(folder / "connection.json")
    try:
        with Connection(folder / "connection.json") as connection:
            request = sampling_request(model_from_frames([PIECE]), [], "server", options)
            *_, finished = connection.events(connection.request(**request)["job"])
    finally:
        backend.terminate()
        backend.wait()
    return finished["status"] == "done"


@pytest.mark.parametrize("start", [from_python, from_a_viewer])
def test_nothing_is_left_to_compile_when_the_msa_arrives(start, parameters, tmp_path, monkeypatch):
    def programs():
        return len(list(cache_folder().glob("compiled/*.program")))

    rigged.rig(monkeypatch, tmp_path / "site")
    monkeypatch.setenv("FOLDSTATES_KERNELS", "plain")
    monkeypatch.setenv("FOLDSTATES_HOME", str(tmp_path / "home"))
    few = with_fewer_blocks(parameters, rigged.EVOFORMER_BLOCKS, rigged.EXTRA_BLOCKS)
    options = {"weights": write_pickle(few, tmp_path / "few.npy"), "depths": 4, "samples": 1}
    archive = result_archive(uniref=mutant_a3m(PIECE.sequence, rows=100))
    with msa_server(archive, ["PENDING"]) as server, ThreadPoolExecutor() as pool:
        done = pool.submit(start, tmp_path, options | {"msa_server": server.url})
        try:
            wait_until(lambda: programs() == PROGRAMS, 200)
        finally:
            server.statuses = ["COMPLETE"]
        assert done.result()
    assert programs() == PROGRAMS
