"""Seconds per sample, ours against ColabFold's network at its defaults, in turn on one machine.

Both get the same stand-in weights and features. Our time is the whole engine's, with the draw and
the features; the peer's is its network alone. Compiling is left out on both sides.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from foldstates.engines.network import NetworkEngine
from foldstates.engines.plan import plan_samples
from foldstates.runs.job import job_from_files
from foldstates_client.settings import Settings
from tests.support.colabfold_network import ColabFoldNetwork
from tests.support.standin import standin_parameters, write_pickle


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("msa", help="an A3M file")
    parser.add_argument("--depth", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    parameters = standin_parameters()
    with tempfile.TemporaryDirectory() as folder:
        weights = write_pickle(parameters, Path(folder) / "standin.npy")
        options = {"weights": weights, "depths": arguments.depth, "samples": arguments.rounds + 1}
        job = job_from_files(arguments.msa, None, [], Settings.parse(options))
        engine = NetworkEngine(job.chain, job.msa, job.settings, print)
    peer = ColabFoldNetwork(parameters)
    print(f"{len(job.chain)} residues, depth {arguments.depth}, on the {engine.setup.device}")

    rounds = []
    for planned in plan_samples(job.settings):
        features = list(engine.features_by_pass(planned))
        ours = seconds(engine.sample, planned, lambda share: None)
        theirs = seconds(list, peer.passes(features))
        rounds.append((ours, theirs, theirs / ours))
        label = "warm-up" if planned.number == 1 else f"round {planned.number - 1}"
        print(
            f"{label:8} FoldStates {ours:5.1f} s   ColabFold {theirs:5.1f} s   {theirs / ours:.2f}x"
        )
    ours, theirs, ratio = map(statistics.median, zip(*rounds[1:], strict=True))
    print(f"{'median':8} FoldStates {ours:5.1f} s   ColabFold {theirs:5.1f} s   {ratio:.2f}x")


if __name__ == "__main__":
    main()
