"""The best TM-score of 100 `modes` samples to a protein's other structure, which it never sees.

Its argument is a set's folder from the bioemu-benchmarks wheel, such as .../domainmotion.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import permutations
from pathlib import Path

import numpy as np

from foldstates.engines.modes import ModesEngine
from foldstates.engines.plan import plan_samples
from foldstates.states.comparison import score
from foldstates.structures.bonds import bonds
from foldstates.structures.reading import read_chain
from foldstates_client.settings import Settings
from tests.support.geometry import close_alpha_carbons
from tests.support.inputs import bond_lengths


def reach(paths):
    (start, target), began = map(read_chain, paths), time.perf_counter()
    engine = ModesEngine(start, seed=0)
    samples = [engine.sample(one) for one in plan_samples(Settings(engine="modes", samples=100))]
    seconds, pairs = time.perf_counter() - began, bonds([start])
    stretch = max(np.abs(bond_lengths(s, pairs) - bond_lengths(start)).max() for s in samples)
    close = [close_alpha_carbons(one.alpha_carbons[one.resolved]) for one in (start, *samples)]
    best = max(score(sample, target).tm_score for sample in samples)
    figures = score(start, target).tm_score, best, stretch, max(close) - close[0], seconds
    print(f"{start.name:8} {len(start):4}", *(f"{figure:7.3f}" for figure in figures), flush=True)
    return figures


if __name__ == "__main__":
    proteins = [
        sorted(folder.glob("*.pdb"))[:2] for folder in Path(sys.argv[1]).glob("reference/*")
    ]
    print("Start, residues, its TM-score, the best, worst bond change, new Cα clashes, seconds")
    with ProcessPoolExecutor() as pool:
        rows = list(
            pool.map(reach, [way for pair in sorted(proteins) for way in permutations(pair)])
        )
    print("Mean", np.mean(rows, axis=0).round(3), "Largest", np.max(rows, axis=0).round(3))
