"""The backend as a real process, over real sockets."""

import json
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import foldstates
from foldstates import FoldStatesError
from foldstates.cli.main import main
from foldstates.structures.models import model_from_frames
from foldstates.structures.reading import read_chain
from foldstates_client import launcher, protocol
from foldstates_client.connection import Connection, NoAnswer
from foldstates_client.home import default_connection_file
from foldstates_client.requests import morph_request, sampling_request

from .support.backend import start_backend, stop_default_backend, wait_until
from .support.inputs import CLOSED_KINASE, OPEN_KINASE, mutant_a3m

PIECE = read_chain(OPEN_KINASE).select(np.arange(21))
OPEN, CLOSED = (model_from_frames([read_chain(path)]) for path in (OPEN_KINASE, CLOSED_KINASE))


@pytest.fixture(scope="module")
def connection_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("backend") / "connection.json"
    process = start_backend(path)
    yield path
    assert main(["serve", "--stop", "--connection-file", str(path)]) == 0
    assert process.wait(10) == 0


@pytest.fixture
def connection(connection_file):
    with Connection(connection_file) as connection:
        yield connection


def bend(connection, samples):
    request = sampling_request(OPEN, [CLOSED], None, {"engine": "modes", "samples": samples})
    return connection.request(**request)["job"]


def fold(connection, tmp_path, weights_file, **options):
    (tmp_path / "msa.a3m").write_bytes(mutant_a3m(PIECE.sequence, rows=1))
    options = {"weights": weights_file, "samples": 1, **options}
    request = sampling_request(model_from_frames([PIECE]), [], str(tmp_path / "msa.a3m"), options)
    return connection.request(**request)["job"]


def first(kind, events):
    return next(event for event in events if event["type"] == kind)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@given(arrays(np.float32, array_shapes(min_side=0)), st.binary(), st.text())
def test_messages_survive_the_wire(array, data, text):
    message = {"nested": [{"array": array, "data": data}], "text": text}
    np.testing.assert_equal(protocol.decode(protocol.encode(message)), {"protocol": 1, **message})


def test_the_server_gives_the_same_run_as_the_api(connection, tmp_path):
    events = list(connection.events(bend(connection, 4)))
    assert events[-1]["status"] == "done"
    kinds = [event["type"] for event in events]
    assert kinds.index("states") < len(kinds) - 1 - kinds[::-1].index("sample")
    served = foldstates.open_run(first("folder", events)["path"])
    local = foldstates.sample(OPEN_KINASE, tmp_path, engine="modes", samples=4)
    assert [p.read_bytes() for p in served.samples] == [p.read_bytes() for p in local.samples]


def test_a_client_that_reconnects_misses_nothing(connection_file):
    with Connection(connection_file) as connection:
        job = bend(connection, 3)
        seen = first("sample", connection.events(job))["event"]
    with Connection(connection_file) as connection:
        rest = list(connection.events(job, after=seen))
    assert [event["event"] for event in rest] == list(range(seen + 1, seen + 1 + len(rest)))
    assert [event["number"] for event in rest if event["type"] == "sample"] == [2, 3]


def test_jobs_queue_a_morph_does_not_and_cancel_keeps_the_states(connection):
    running = bend(connection, 5000)
    first("states", connection.events(running))
    waiting, last = bend(connection, 1), bend(connection, 1)
    assert first("queued", connection.events(last))["ahead"] in (1, 2)
    morph = connection.request(**morph_request(OPEN, CLOSED, 5))["job"]
    assert len(first("morph", connection.events(morph))["model"]["coordinates"]) == 5

    for job in (waiting, running):
        connection.request("cancel", job=job)
        events = list(connection.events(job))
        assert events[-1]["status"] == "cancelled"
    assert foldstates.open_run(first("folder", events)["path"]).states
    assert first("finished", connection.events(last))["status"] == "done"


def test_a_killed_worker_costs_no_sample(connection):
    job = bend(connection, 20)
    first("sample", connection.events(job))
    os.kill(connection.request("ping")["workers"]["sampling"], signal.SIGKILL)
    events = list(connection.events(job))
    assert "Starting it again" in first("notice", events)["text"]
    assert len(foldstates.open_run(first("folder", events)["path"]).samples) == 20


def test_the_network_stays_warm_and_out_of_the_server(connection, weights_file, tmp_path):
    def workers_after_a_job():
        events = connection.events(fold(connection, tmp_path, weights_file, recycles=0))
        assert first("finished", events)["status"] == "done"
        return connection.request("ping")["workers"]

    def has_jax(pid):
        return any("jaxlib" in area.path for area in psutil.Process(pid).memory_maps())

    workers = workers_after_a_job()
    assert workers_after_a_job() == workers
    assert has_jax(workers["sampling"])
    assert not has_jax(workers["analysis"])
    assert not has_jax(connection.request("ping")["pid"])


def test_cancel_ends_a_job_whose_worker_cannot_answer(connection, weights_file, tmp_path):
    job = fold(connection, tmp_path, weights_file, samples=50)
    first("started", connection.events(job))
    os.kill(connection.request("ping")["workers"]["sampling"], signal.SIGSTOP)
    connection.request("cancel", job=job)
    assert first("finished", connection.events(job))["status"] == "cancelled"
    assert first("finished", connection.events(bend(connection, 1)))["status"] == "done"


def test_a_failed_job_says_why_and_leaves_no_folder(connection, tmp_path):
    events = list(connection.events(fold(connection, tmp_path, tmp_path / "absent.npy")))
    assert events[-1]["status"] == "failed"
    assert "no weights file" in events[-1]["text"]
    assert not Path(first("folder", events)["path"]).exists()


def test_bad_requests_get_errors_and_the_server_lives(connection):
    for frames in ([b""], [b"[]"], [b"\xff"], [b'{"id": {"$frame": 9}}'], [b"[" * 10**5]):
        connection._socket.send_multipart(frames)
        assert protocol.decode(connection._socket.recv_multipart())["type"] == "error"
    for kind, fields, message in [
        ("dance", {}, "no request 'dance'"),
        ("events", {"job": "x", "after": 0}, "does not know this job"),
        ("cancel", {"job": []}, "malformed"),
        ("ping", {"protocol": 0}, "same release"),
    ]:
        with pytest.raises(FoldStatesError, match=message):
            connection.request(kind, **fields)
    job = connection.request("submit", chain={"name": 3})["job"]
    assert "malformed" in first("finished", connection.events(job))["text"]


def test_only_the_owner_of_the_keys_gets_an_answer(connection_file, tmp_path):
    details = json.loads(connection_file.read_text())
    assert details["address"].startswith("tcp://127.0.0.1:")
    assert stat.S_IMODE(connection_file.stat().st_mode) == 0o600
    public, secret = (key.decode() for key in zmq.curve_keypair())
    other = tmp_path / "other.json"
    other.write_text(
        json.dumps({**details, "client_public_key": public, "client_secret_key": secret})
    )
    with Connection(other) as stranger, pytest.raises(NoAnswer):
        stranger.request("ping", timeout=0.5)


def test_an_idle_backend_stops_and_a_killed_one_takes_its_workers_along(tmp_path):
    idle = start_backend(tmp_path / "idle.json", "--idle-minutes", "0.01")
    assert idle.wait(20) == 0
    assert not (tmp_path / "idle.json").exists()

    killed = start_backend(tmp_path / "killed.json")
    children = psutil.Process(killed.pid).children()
    assert len(children) >= 2
    killed.kill()
    killed.wait()
    wait_until(lambda: all(map(is_gone, children)))


def test_clients_that_start_together_share_one_backend():
    def backend_pid(_):
        with launcher.connect() as connection:
            return connection.request("ping")["pid"]

    default_connection_file().write_text("left by a backend that crashed")
    try:
        with ThreadPoolExecutor(2) as pool:
            pids = set(pool.map(backend_pid, range(2)))
        assert pids == {backend_pid(None)}
        # The loser of the race waits briefly for the lock, and must not take over afterwards.
        wait_until(
            lambda: (
                sum(
                    "serve" in c.cmdline()
                    for c in psutil.Process().children()
                    if "--idle-minutes" in c.cmdline()
                )
                == 1
            )
        )
    finally:
        stop_default_backend()


def test_only_the_last_landscape_is_kept_and_a_running_run_takes_no_reference(connection):
    job = bend(connection, 4999)
    folder = first("folder", connection.events(job))["path"]
    next(e for e in connection.events(job) if e["type"] == "states" and e["samples"] > 3)
    comparing = connection.request("compare", run=folder, references=[CLOSED.to_message()])["job"]
    assert "still going" in first("finished", connection.events(comparing))["text"]
    connection.request("cancel", job=job)
    first("finished", connection.events(job))
    (landscape,) = (event for event in connection.events(job) if event["type"] == "landscape")
    assert len(landscape["samples"]) == len(foldstates.open_run(folder).samples)
