"""Interruptions and failures. None may cost a finished sample."""

import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import psutil
import pytest

import foldstates
from foldstates import FoldStatesError
from foldstates.network import device
from foldstates.network.model import Folding
from foldstates.runs.pipeline import sole_use
from foldstates.structures.models import model_from_frames
from foldstates.structures.reading import read_chain
from foldstates.structures.writing import to_mmcif
from foldstates_client.connection import Connection
from foldstates_client.requests import sampling_request

from .support.backend import start_backend, wait_until
from .support.inputs import OPEN_KINASE, SMALL_MSA, read_tsv

FOLLOW_A_JOB = """
import sys, pathlib
from foldstates_client.connection import Connection
for event in Connection(pathlib.Path(sys.argv[1])).events(sys.argv[2]):
    print(flush=True)
"""


@pytest.fixture
def piece(tmp_path):
    (tmp_path / "piece.cif").write_bytes(
        to_mmcif([read_chain(OPEN_KINASE).select(np.arange(100, 175))])
    )
    return tmp_path / "piece.cif"


def sample_command(source, out, samples):
    options = ["--engine", "modes", "--samples", str(samples), "--out", out]
    return [sys.executable, "-m", "foldstates", "sample", source, *options]


def results(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "run.json")
    return {path.relative_to(folder): path.read_bytes() for path in files}


class Ledger:
    """Every sample that has been seen finished must stay, and must not be made again."""

    def __init__(self, folder):
        self.folder, self.seen = folder, {}

    def check(self):
        now = {path: path.stat().st_mtime_ns for path in self.folder.glob("*/samples/*.cif")}
        assert self.seen.items() <= now.items()
        self.seen = now
        return len(now)


def test_fifty_kills_lose_nothing_and_the_resumed_runs_equal_an_unbroken_one(
    piece, tmp_path, monkeypatch
):
    samples, moments = 400, random.Random(4)
    monkeypatch.setenv("FOLDSTATES_HOME", str(tmp_path))
    connection_file, ledger = tmp_path / "connection.json", Ledger(tmp_path / "runs")
    options = {"engine": "modes", "samples": samples}
    request = sampling_request(model_from_frames([read_chain(piece)]), [], None, options)

    def after_a_new_sample():
        before = ledger.check()
        wait_until(lambda: ledger.check() > before)
        time.sleep(moments.uniform(0, 0.05))

    kills = 0
    for last_round in [False] * 8 + [True]:
        server = start_backend(connection_file)
        with Connection(connection_file) as connection:
            job = connection.request(**request)["job"]
            if last_round:
                *events, finished = connection.events(job)
                connection.shut_down()
                break
            follower = [sys.executable, "-c", FOLLOW_A_JOB, connection_file, job]
            with subprocess.Popen(follower, stdout=subprocess.PIPE) as client:
                client.stdout.readline()
                for victim in moments.sample(["sampling", "sampling", "analysis", "client"], 4):
                    after_a_new_sample()
                    pids = {**connection.request("ping")["workers"], "client": client.pid}
                    psutil.Process(pids[victim]).kill()
            after_a_new_sample()
        workers = psutil.Process(server.pid).children()
        server.kill()
        server.wait()
        psutil.wait_procs(workers, 0.3)
        connection_file.unlink()
        kills += 5
    assert (server.wait(20), finished["status"], ledger.check()) == (0, "done", samples)

    command = sample_command(piece, tmp_path / "command/run", samples)
    ledger = Ledger(tmp_path / "command")
    while kills < 50:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            after_a_new_sample() if kills % 3 else time.sleep(moments.uniform(0.3, 0.8))
            process.kill()
        kills += 1
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    assert ledger.check() == samples

    unbroken = results(foldstates.sample(piece, tmp_path / "unbroken", **options).folder)
    served = Path(next(event["path"] for event in events if event["type"] == "folder"))
    assert results(served) == unbroken
    assert results(tmp_path / "command/run") == unbroken


def fold(out, weights_file, events, samples=4):
    options = {"weights": weights_file, "samples": samples, "recycles": 0}
    return foldstates.sample(SMALL_MSA, out, on_event=events.append, **options)


def spoil_passes(monkeypatch, spoil):
    """`spoil` gets the number of the call, from 1, and the real prediction."""
    real, calls = Folding.next_pass, iter(range(1, 100))

    def next_pass(*arguments):
        return {seed: spoil(next(calls), made) for seed, made in real(*arguments).items()}

    monkeypatch.setattr(Folding, "next_pass", next_pass)
    monkeypatch.setattr(device, "lanes", lambda _: [device.current_device()])  # Calls in order.


def notices(events):
    return "\n".join(event["text"] for event in events if event["type"] == "notice")


def test_a_sample_with_nans_is_reported_left_out_and_tried_again(
    weights_file, tmp_path, monkeypatch
):
    events = []
    whole = fold(tmp_path / "whole", weights_file, [])
    spoil_passes(
        monkeypatch,
        lambda call, p: p._replace(positions=p.positions * (np.nan if call == 2 else 1)),
    )
    run = fold(tmp_path / "run", weights_file, events)
    assert "Sample 2 failed, and is left out. Its coordinates are not numbers" in notices(events)
    assert sum(len(state.samples) for state in run.states) == len(run.samples) == 3
    row = next(row for row in read_tsv(run.folder / "samples.tsv") if row["sample"] == "sample_002")
    assert (row["state"], row["set_aside"][:8]) == ("", "failed: ")

    resumed = fold(tmp_path / "run", weights_file, events)
    assert [p.read_bytes() for p in resumed.samples] == [p.read_bytes() for p in whole.samples]
    assert not list(run.folder.glob("samples/*.failed"))


def test_running_out_of_memory_is_retried_and_then_ends_with_what_there_is(
    weights_file, tmp_path, monkeypatch
):
    def exhaust(call, prediction):
        if call == 2 or call > 3:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        return prediction

    events = []
    spoil_passes(monkeypatch, exhaust)
    with pytest.raises(FoldStatesError, match=r"stops at sample 5.* ran out of memory .* smaller"):
        fold(tmp_path, weights_file, events, samples=9)
    assert "Starting it again" in notices(events)
    run = foldstates.open_run(tmp_path)
    assert sum(len(state.samples) for state in run.states) == len(run.samples) == 2


def test_a_disk_that_takes_no_more_gives_a_message_and_the_run_resumes(piece, tmp_path):
    command = sample_command(piece, tmp_path / "run", 3)
    limited = ["bash", "-c", 'ulimit -f 100 && exec "$@"', "-", *command]  # Samples fit; no morph.
    ended = subprocess.run(limited, capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr.startswith(f"Error: Could not write {tmp_path / 'run/morph.cif'}: File too")
    assert len(foldstates.open_run(tmp_path / "run").samples) == 3
    assert not list(tmp_path.rglob("*.part"))
    assert "Resuming: 3 of 3" in subprocess.check_output(command, text=True)


def test_a_folder_that_is_in_use_is_left_alone(piece, tmp_path):
    with sole_use(tmp_path / "run"), pytest.raises(FoldStatesError, match="still going"):
        foldstates.sample(piece, tmp_path / "run", engine="modes", samples=1)
    assert not (tmp_path / "run").exists()


SAMPLE_IN_A_SCRIPT = """
import sys, foldstates
try:
    foldstates.sample(sys.argv[1], out=sys.argv[3], weights=sys.argv[5], samples=50)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize("program", [["-m", "foldstates", "sample"], ["-c", SAMPLE_IN_A_SCRIPT]])
def test_ctrl_c_ends_the_network_without_a_crash(program, weights_file, tmp_path):
    arguments = [SMALL_MSA, "--out", tmp_path / "run", "--weights", weights_file, "--samples", "50"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    command = [sys.executable, *program, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: any(tmp_path.glob("run/samples/*.cif")))
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert 0 < len(foldstates.open_run(tmp_path / "run").samples) < 50
