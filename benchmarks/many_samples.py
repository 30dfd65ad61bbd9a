"""Grouping many samples of 500 residues: one update while they stream in, and 1,000 at once."""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np

from foldstates.states.clustering import Clusterer
from foldstates.structures.chain import Chain
from foldstates.structures.writing import to_mmcif
from tests.support.ensembles import CLOSED, OPEN

RESIDUES = 500


def samples(count):
    """Kinase domains side by side, open or closed, with noise."""
    random = np.random.default_rng(0)
    chain = Chain.from_sequence("long", (OPEN.sequence * 3)[:RESIDUES])
    for _ in range(count):
        shapes = [(OPEN, CLOSED)[choice] for choice in (*random.integers(2, size=2), 0)]
        parts = [one.positions - one.alpha_carbons[0] + 45 * n for n, one in enumerate(shapes)]
        positions = np.concatenate(parts)[:RESIDUES] + random.normal(0, 0.1, (RESIDUES, 1, 3))
        yield replace(chain, positions=positions, plddt=random.uniform(70, 95, RESIDUES))


def time_the_clustering():
    clusterer, seconds = Clusterer(np.ones(RESIDUES, bool)), []
    for sample in samples(104):
        start = time.perf_counter()
        clusterer.add(sample)
        clusterer.group()
        seconds.append(time.perf_counter() - start)
    print(f"Slowest update up to 104 samples: {1000 * max(seconds):.0f} ms")
    clusterer, many = Clusterer(np.ones(RESIDUES, bool)), list(samples(1000))
    start = time.perf_counter()
    for sample in many:
        clusterer.add(sample, streaming=False)
    states = clusterer.group(final=True).states
    print(f"1,000 samples into {len(states)} states: {time.perf_counter() - start:.1f} s")


def time_the_command(folder):
    for number, sample in enumerate(samples(1000)):
        gemmi.read_structure_string(to_mmcif([sample])).write_pdb(str(folder / f"{number}.pdb"))
    start, program = time.perf_counter(), Path(sys.executable).with_name("foldstates")
    command = [program, "cluster", folder, "--out", folder / "run"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (folder / "run/states.tsv").exists():
            time.sleep(0.02)
        tables = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(
        f"foldstates cluster on 1,000 PDB files: states after {tables:.1f} s, morph and report "
        f"after {time.perf_counter() - start:.1f} s, {peak:.1f} GB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_the_command(Path(scratch))
    time_the_clustering()
