"""Limits, malformed messages, memory, and connections. All on backends that are started here."""

import copy
import gzip
import json
import os
import random
import re
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest
import zmq

from foldstates import FoldStatesError
from foldstates.places import cached_weights
from foldstates.structures.models import model_from_frames
from foldstates.structures.reading import read_chain
from foldstates_client import limits, protocol
from foldstates_client.connection import Connection
from foldstates_client.requests import morph_request, sampling_request
from foldstates_weights import CATALOGUE

from .support.backend import start_backend, wait_until
from .support.inputs import CLOSED_KINASE, OPEN_KINASE

OPEN, CLOSED = (
    model_from_frames([read_chain(path).select(np.arange(20, 34))])
    for path in (OPEN_KINASE, CLOSED_KINASE)
)
BEND = sampling_request(OPEN, [CLOSED], None, {"engine": "modes", "samples": 1})
ODD_VALUES = [
    None, True, -1, 0, 3, 2**70, 1e308, float("nan"), "", "x", "\0", "\ud800", "9" * 5000, [], {},
    [[]], [None], [-1], ["x", "y", "z"], {"$frame": 0}, {"$frame": 99}, b"", b"\xff", np.zeros(0),
    np.zeros((1, 3, 3)), np.full(5, np.inf), np.arange(-3, 3),
]  # fmt: skip


@pytest.fixture
def backend(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("FOLDSTATES_HOME", str(tmp_path))
    process = start_backend(tmp_path / "connection.json")
    with Connection(tmp_path / "connection.json") as connection:
        yield connection
        connection.shut_down()
    assert process.wait(20) == 0
    assert "Traceback" not in (printed := capfd.readouterr().err), printed[-3000:]


def outcome(connection, request):
    return list(connection.events(connection.request(**request)["job"]))


def spoiled(value, chance):
    """With one thing in it, at any depth, replaced or removed."""
    if not isinstance(value, dict | list | tuple) or not value or chance.random() < 0.15:
        if isinstance(value, np.ndarray) and chance.random() < 0.7:
            return chance.choice([value[:-1], value * 0, -value, value * 10**7, value[..., None]])
        return chance.choice(ODD_VALUES)
    value = copy.copy(value) if isinstance(value, dict) else list(value)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.15:
        del value[key]
    else:
        value[key] = spoiled(value[key], chance)
    return value


def test_ten_thousand_malformed_messages_crash_and_hang_nothing(backend):
    run = next(event["path"] for event in outcome(backend, BEND) if event["type"] == "folder")
    chain = OPEN.to_message()
    # None has `search`, and spoiling adds no field, so no job can ask an MSA server.
    requests = [
        {**BEND, "sequence": "MEKYGIPQISTGD"},
        {**BEND, "settings": {"engine": "cfold"}, "msa": {"name": "x.a3m", "content": b">q\nMKV"}},
        morph_request(OPEN, CLOSED, 2),
        {
            "kind": "inspect",
            "chain": {**chain, "deposited": ["ALA"], "selected": [1, 9]},
            "candidates": ["MKV"],
        },
        {
            "kind": "models",
            "run": run,
            "models": [{"key": "a", "sample": 1}],
            "onto": chain,
            "region": ["22"],
        },
        {
            "kind": "superpose",
            "onto": chain,
            "models": [{"key": "a", "model": chain, "stops": [1]}],
        },
        {"kind": "open", "run": run},
        {"kind": "compare", "run": f"{run}/absent", "references": [chain]},
        {"kind": "events", "job": "x", "after": 0},
        {"kind": "cancel", "job": "x"},
    ]
    chance, socket, jobs = random.Random(0), backend._socket, 0
    workers = backend.request("ping")["workers"]
    for number in range(10_000):
        request = dict(chance.choice(requests))
        message = {"type": request.pop("kind"), "id": number, **request}
        frames = protocol.encode(message)
        if number % 4 == 0:
            changed = spoiled(message, chance)
            frames = (
                protocol.encode(changed) if isinstance(changed, dict) else [repr(changed).encode()]
            )
        elif number % 4 == 1:
            frames = [chance.randbytes(chance.randrange(40)) for _ in range(chance.randint(1, 3))]
        elif number % 4 == 2:
            frames[0] = frames[0][: chance.randrange(len(frames[0]))]
        else:
            frames = [frames[0].replace(b'"protocol": 1', b'"protocol": []'), *frames[2:]]
        socket.send_multipart(frames)
        assert socket.poll(10_000), f"no answer to message {number}"
        reply = protocol.decode(socket.recv_multipart())
        if reply["type"] == "accepted":
            jobs += 1
            *_, finished = backend.events(reply["job"])
            assert "unexpectedly" not in finished.get("text", ""), (number, finished)
    assert jobs > 900
    assert backend.request("ping")["workers"] == workers


def test_memory_is_level_after_two_hundred_jobs(backend):
    def megabytes():
        pong = backend.request("ping")
        pids = (pong["pid"], *pong["workers"].values())
        return sum(psutil.Process(pid).memory_info().rss for pid in pids) / 1e6

    for number in range(200):
        request = {**BEND, "settings": {"engine": "modes", "samples": 1, "seed": number}}
        assert (
            outcome(backend, request if number % 2 else morph_request(OPEN, CLOSED, 9))[-1][
                "status"
            ]
            == "done"
        )
        if number == 50:
            settled = megabytes()
    assert megabytes() < settled + 5


def test_the_queue_and_a_message_have_limits(backend):
    endless = {**BEND, "settings": {"engine": "modes", "samples": 10_000}}
    for _ in range(limits.MOST_OPEN_JOBS):
        backend.request(**endless)
    with pytest.raises(FoldStatesError, match="already has 100 jobs"):
        backend.request(**endless)
    with pytest.raises(FoldStatesError, match="header is over 32 MB"):
        backend.request("ping", padding="x" * limits.MOST_HEADER_BYTES)
    with pytest.raises(FoldStatesError, match="320 MB at most"):
        backend.request("submit", padding=bytes(limits.MOST_MESSAGE_BYTES))


@pytest.mark.parametrize("mechanism", ["none", "password"])
def test_a_client_without_keys_gets_nothing(backend, tmp_path, mechanism):
    with zmq.Context.instance().socket(zmq.DEALER) as stranger:
        stranger.linger = 0
        if mechanism == "password":
            stranger.plain_username = stranger.plain_password = b"x"
        stranger.connect(json.loads((tmp_path / "connection.json").read_text())["address"])
        if stranger.poll(200, zmq.POLLOUT):
            stranger.send_multipart(protocol.encode({"type": "shutdown", "id": 1}), zmq.DONTWAIT)
        assert not stranger.poll(300)
    assert backend.request("ping")["type"] == "pong"


def sparse(path):
    with path.open("wb") as file:
        file.truncate(5 * 10**9)


OVERSIZED = {
    "huge.a3m": (sparse, "over 300 MB"),
    "huge.pdb": (sparse, "over 300 MB"),
    "bomb.a3m.gz": (
        lambda path: path.write_bytes(gzip.compress(b"A" * 10**7) * 500),
        "over 300 MB",
    ),
    "deep.a3m": (
        lambda path: path.write_bytes(b">a\nMKVLATGGS\n" * 1_000_001),
        "1,000,000 sequences",
    ),
    "long.fasta": (lambda path: path.write_bytes(b">a\n" + b"MKV" * 10**7), "30,000,000 residues"),
    "wide.a3m": (
        lambda path: path.write_bytes((b">a\n" + b"MKV" * 10**6 + b"\n") * 2),
        "3,000,000 residues",
    ),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_input_past_a_limit_is_refused_within_a_gigabyte(name, tmp_path):
    write, message = OVERSIZED[name]
    write(tmp_path / name)
    command = [sys.executable, "-m", "foldstates", "sample", tmp_path / name, "--out", tmp_path]
    ended = subprocess.run(
        ["bash", "-c", 'ulimit -v 976000 && exec "$@"', "-", *command],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # Each thread reserves address space.
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, ended.stderr[:7], message in ended.stderr) == (1, "Error: ", True)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_default_run_connects_to_nothing_beyond_loopback(weights_file, tmp_path, monkeypatch):
    """Through the server, and so through everything that the command line uses."""
    monkeypatch.setenv("FOLDSTATES_HOME", str(tmp_path))
    cached_weights(CATALOGUE["cfold"]).parent.mkdir(parents=True)
    cached_weights(CATALOGUE["cfold"]).symlink_to(weights_file)
    chain = read_chain(OPEN_KINASE).select(np.arange(12))
    (tmp_path / "x.a3m").write_text(f">q\n{chain.sequence}\n")
    request = sampling_request(
        model_from_frames([chain]), [], str(tmp_path / "x.a3m"), {"samples": 1}
    )
    tracer = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-o",
        tmp_path / "calls",
        "-e",
        "trace=connect,bind,sendto,sendmsg,sendmmsg",
    ]
    serve = [sys.executable, "-m", "foldstates", "serve", "--connection-file", tmp_path / "c.json"]
    with subprocess.Popen([*tracer, *serve]):
        wait_until((tmp_path / "c.json").exists)
        with Connection(tmp_path / "c.json") as connection:
            status = outcome(connection, request)[-1]["status"]
            connection.shut_down()
    calls = (tmp_path / "calls").read_text()
    assert status == "done"
    assert set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls)) == {"127.0.0.1"}
