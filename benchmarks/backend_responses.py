"""How soon the backend answers during a compile, how soon its death is seen, and its memory."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from foldstates.structures.models import model_from_frames
from foldstates.structures.reading import read_chain
from foldstates_client.connection import Connection, NoAnswer
from foldstates_client.requests import sampling_request
from tests.support.backend import start_backend
from tests.support.inputs import OPEN_KINASE, mutant_a3m
from tests.support.standin import standin_parameters, write_pickle


def main(folder):
    os.environ["FOLDSTATES_HOME"] = str(folder)
    weights = write_pickle(standin_parameters(), folder / "standin.npy")
    server = start_backend(folder / "connection.json")
    connection = Connection(folder / "connection.json")

    def submit(residues, seed=0):
        chain = read_chain(OPEN_KINASE).select(np.arange(residues))
        (folder / "msa.a3m").write_bytes(mutant_a3m(chain.sequence, rows=4))
        options = {"weights": weights, "samples": 1, "recycles": 0, "seed": seed}
        request = sampling_request(model_from_frames([chain]), [], str(folder / "msa.a3m"), options)
        return connection.request(**request)["job"]

    def wait_for(kind, job):
        next(event for event in connection.events(job) if event["type"] == kind)

    def seconds(work):
        start = time.perf_counter()
        with suppress(NoAnswer):
            work()
        return time.perf_counter() - start

    wait_for("started", job := submit(200))
    pings = [
        seconds(lambda: connection.request("ping")) + (time.sleep(0.02) or 0) for _ in range(50)
    ]
    print(f"Slowest of 50 pings during a compile: {1000 * max(pings):.0f} ms")
    answered = seconds(lambda: connection.request("cancel", job=job))
    ended = answered + seconds(lambda: wait_for("finished", job))
    print(f"Cancel during a compile: answered in {1000 * answered:.0f} ms, ended in {ended:.2f} s")

    for number in range(1, 201):
        wait_for("finished", submit(10 + number // 10, seed=number))  # A new length now and then.
        if number % 50 == 0:
            processes = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
            megabytes = sum(process.memory_info().rss for process in processes) / 1e6
            print(f"Memory after {number} network jobs: {megabytes:.0f} MB", flush=True)

    wait_for("started", job := submit(200))
    server.kill()
    print(f"A killed backend is noticed in {seconds(lambda: wait_for('finished', job)):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
