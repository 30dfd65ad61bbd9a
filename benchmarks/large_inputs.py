"""Reading and drawing from a large MSA, and the network's peak memory on large problems.

Memory is measured over two passes of two blocks in each stack. More blocks reuse the same buffers.
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from foldstates.files import read_text
from foldstates.msa.draw import draw_rows
from foldstates.msa.reading import parse_msa
from foldstates.network import evoformer
from foldstates.network.cost import bytes_needed
from foldstates.network.features import make_features
from foldstates.network.model import Network
from tests.support.standin import standin_parameters

EXTRA_ROWS, BLOCKS = 1024, 2


def family(rows, residues):
    """A3M text: relatives that are 40% identical to the query, each with an insertion."""
    random, letters = np.random.default_rng(0), np.frombuffer(b"ARNDCQEGHILKMFPSTWYV-", np.uint8)
    query = random.choice(letters[:20], residues)
    changed = random.random((rows - 1, residues)) < 0.6
    relatives = np.where(changed, random.choice(letters, changed.shape), query)
    lines = [bytes(query), *(bytes(row[:200]) + b"akg" + bytes(row[200:]) for row in relatives)]
    return b"".join(b">row%d\n%s\n" % numbered for numbered in enumerate(lines))


def features(msa, depth):
    random = np.random.default_rng(0)
    draw = draw_rows(msa, depth=depth, extra_depth=EXTRA_ROWS, mask_fraction=0.15, random=random)
    return make_features(msa, draw)


def time_a_large_msa():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "large.a3m")).write_bytes(family(100_000, 500))
        start = time.perf_counter()
        msa = parse_msa(read_text(path), path.name)
        _ = msa.deletions, msa.profile, msa.bit_planes
    print(f"Reading 100,000 rows of 500 residues: {time.perf_counter() - start:.2f} s")
    for depth in (16, 128, 512, 5120):
        features(msa, depth)  # Compiles.
        start = time.perf_counter()
        features(msa, depth)
        print(f"A draw with its features at depth {depth}: {time.perf_counter() - start:.2f} s")


def peak_memory(residues, depth):
    evoformer.EVOFORMER_BLOCKS = evoformer.EXTRA_BLOCKS = BLOCKS
    whole = standin_parameters()  # It stays, to weigh as much as the whole network does.
    parameters = {
        module: {name: values[:BLOCKS] for name, values in arrays.items()}
        if "evoformer_iteration" in module or "extra_msa_stack" in module
        else arrays
        for module, arrays in whole.items()
    }
    inputs = features(parse_msa(family(depth + EXTRA_ROWS, residues), "family"), depth)
    for _ in Network(parameters, "replace", "float32").passes([inputs] * 2):
        pass
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    estimate = bytes_needed(residues, depth, EXTRA_ROWS)
    print(
        f"{residues} residues, depth {depth}: {peak / 1e9:.1f} GB (estimate {estimate / 1e9:.1f})"
    )


if __name__ == "__main__":
    time_a_large_msa()
    for size in ((250, 512), (500, 512), (1000, 512)):
        process = multiprocessing.get_context("spawn").Process(target=peak_memory, args=size)
        process.start()
        process.join()
