"""What the backend adds to a first sample: warm, and cold with a filled compile cache."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from foldstates.structures.models import model_from_frames
from foldstates.structures.reading import read_chain
from foldstates_client.connection import Connection
from foldstates_client.requests import sampling_request
from tests.support.backend import start_backend
from tests.support.inputs import OPEN_KINASE, mutant_a3m
from tests.support.standin import standin_parameters, write_pickle

PASSES = 4


def main(folder):
    os.environ["FOLDSTATES_HOME"] = str(folder)
    weights = write_pickle(standin_parameters(), folder / "standin.npy")
    chain = read_chain(OPEN_KINASE).select(np.arange(40))
    (folder / "msa.a3m").write_bytes(mutant_a3m(chain.sequence, rows=8000))
    model, seeds = model_from_frames([chain]), iter(range(100))

    def first_sample(start):
        """Seconds until it is announced, and the network's own, judged by the later passes."""
        options = {"weights": weights, "samples": 1, "depths": 16, "seed": next(seeds)}
        with Connection(folder / "connection.json") as connection:
            request = sampling_request(model, [], str(folder / "msa.a3m"), options)
            events = connection.events(connection.request(**request)["job"])
            times = [(event["type"], time.perf_counter() - start) for event in events]
        marks = [seconds for kind, seconds in times if kind == "progress"]
        return dict(times)["sample"], PASSES * (marks[-2] - marks[0]) / (PASSES - 2)

    cold, warm = [], []
    for _ in range(4):
        start = time.perf_counter()
        server = start_backend(folder / "connection.json")
        cold.append(first_sample(start))
        warm.append(first_sample(time.perf_counter()))
        server.terminate()
        server.wait()
    for name, runs in (("Nothing compiled", cold[:1]), ("Cold", cold[1:]), ("Warm", warm)):
        added = statistics.median(total - own for total, own in runs)
        print(f"{name}: {added:.2f} s on top of the sample's own {warm[-1][1]:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
