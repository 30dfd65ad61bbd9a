"""Reading and drawing from a large MSA, and the network's peak memory on large problems.

Memory is measured over two passes of two blocks in each stack. More blocks reuse the same buffers.
"""

import multiprocessing
import resource
import statistics
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

from foldstates.files import read_text
from foldstates.msa.reading import parse_msa
from foldstates.network import blocks, device
from foldstates.network.cost import bytes_needed
from tests.support.network import EXACT, folding
from tests.support.standin import standin_parameters, with_fewer_blocks

from .problems import EXTRA_ROWS, family, features

BLOCKS = 2


def time_a_large_msa():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "large.a3m")).write_bytes(family(100_000, 500))
        start = time.perf_counter()
        msa = parse_msa(read_text(path), path.name)
        _ = msa.deletions, msa.profile, msa.bit_planes
    print(f"Reading 100,000 rows of 500 residues: {time.perf_counter() - start:.2f} s")
    for depth in (16, 128, 512, 5120):
        seconds = timeit.repeat(partial(features, msa, depth), number=1, repeat=5)
        print(f"A draw with its features at depth {depth}: {statistics.median(seconds):.2f} s")


def peak_memory(residues, depth):
    blocks.BLOCKS.update(dict.fromkeys(blocks.BLOCKS, BLOCKS))
    whole = standin_parameters()  # It stays, to weigh as much as the whole network does.
    parameters = with_fewer_blocks(whole, BLOCKS, BLOCKS)
    inputs = features(parse_msa(family(depth + EXTRA_ROWS, residues), "family"), depth)
    passes = folding(parameters, inputs, EXACT._replace(dtype=device.default_precision()))
    for _ in range(2):
        passes.next_pass({0: inputs})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    estimate = bytes_needed(residues, depth, EXTRA_ROWS)
    print(
        f"{residues} residues, depth {depth}: {peak / 1e9:.1f} GB (estimate {estimate / 1e9:.1f})"
    )


if __name__ == "__main__":
    time_a_large_msa()
    for size in ((250, 512), (500, 512), (1000, 512), (330, 5120)):
        process = multiprocessing.get_context("spawn").Process(target=peak_memory, args=size)
        process.start()
        process.join()
