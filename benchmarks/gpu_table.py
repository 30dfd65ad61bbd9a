"""On a GPU: a `standard` run of a new protein, beside ColabFold's network making the same samples.

Ours is a real run, from a new process to the report, with nothing compiled. To keep it short,
ColabFold is timed at the least and the greatest depth, and the depths between are interpolated.
It compiles once for each depth, and is charged for no features, files or clustering.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from foldstates.engines.plan import plan_samples
from foldstates.network import device
from foldstates.network.choice import chosen_compute
from foldstates_client.settings import Settings

from .problems import figures, started, write_problem

PEERS = ("1.6.3", "newest")
DEPTHS = [planned.depth for planned in plan_samples(Settings())]
ENDS = min(DEPTHS), max(DEPTHS)


def print_rows(home, residues, blocks, peer_options):
    problems = []
    for depth in ENDS:
        (folder := home / str(depth)).mkdir(exist_ok=True)
        problems.append(write_problem(folder, residues, depth, blocks=blocks, recycles=3, rounds=1))
    ours = figures(started(problems[-1], "foldstates_run", home))
    print(
        f"| {residues} | FoldStates, {ours['kernels']} | {ours['first']:.0f} "
        f"| {ours['whole']:.0f} | {ours['warm']:.1f} |",
        flush=True,
    )
    processes = {peer: [started(p, peer, home, **peer_options) for p in problems] for peer in PEERS}
    for process in (process for both in processes.values() for process in both):
        process.stdout.readline()
    for peer, both in processes.items():
        shallow, deep = map(figures, both)
        warm = np.interp(DEPTHS, ENDS, [shallow["warm"], deep["warm"]]).sum()
        compiling = len(set(DEPTHS)) * min(shallow["compiling"], deep["compiling"])
        whole = shallow["loading"] + compiling + warm
        print(
            f"| {residues} | ColabFold {peer} | {shallow['first']:.0f} "
            f"| {whole:.0f} ({whole / ours['whole']:.1f}×) "
            f"| {warm:.1f} ({warm / ours['warm']:.2f}×) |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="a tiny table, to try it on a CPU")
    rehearse = parser.parse_args().rehearse
    if device.on_cpu() and not rehearse:
        parser.exit(1, "JAX finds no GPU. See `foldstates doctor`.\n")
    print(device.device_name())
    with tempfile.TemporaryDirectory() as home:
        os.environ["FOLDSTATES_HOME"] = home
        chosen_compute(None, lambda event: print(event["text"]))  # Once for a card, not a protein.
        print("\n| Residues | Program | First sample, s | To the end, s | Warm, s |")
        print("|---" * 5 + "|")
        peer_options = {} if device.on_cpu() else {"use_pallas": True}
        for residues in [12] if rehearse else [100, 260, 500]:
            print_rows(Path(home), residues, 2 if rehearse else 48, peer_options)


if __name__ == "__main__":
    main()
