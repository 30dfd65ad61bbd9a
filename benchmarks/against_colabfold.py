"""FoldStates against ColabFold's network on a CPU, in turn, on the same weights and MSA.

Our time is the whole engine's, with the draw and the features; the peer's is its network alone.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

from foldstates.network import device
from foldstates.network.cost import operations_per_pass

from .problems import EXTRA_ROWS, timed, write_problem

SIZES = [f"{residues}x{depth}" for residues in (60, 150, 330) for depth in (16, 128, 512)]
HAND_TUNED = {
    "float32, 32": {"bfloat16": False, "subbatch_size": 32},
    "float32, 1024": {"bfloat16": False, "subbatch_size": 1024},
    "bfloat16, 32": {"subbatch_size": 32},
}
OPERATIONS_PER_SAMPLE = 7e11  # Some two seconds.


@cache
def best_rate():
    """One short measurement can come out low, which would flatter our share."""
    return max(device.matrix_product_rate.__wrapped__("float32") for _ in range(100))


def row(folder, residues, depth, whole):
    per_block = operations_per_pass(residues, depth, EXTRA_ROWS) / 48
    affordable = [n for n in (2, 3, 4, 6, 12, 24, 48) if n * per_block <= OPERATIONS_PER_SAMPLE]
    blocks, recycles = (48, 3) if whole else (max(affordable, default=2), 0)
    problem = write_problem(folder, residues, depth, blocks=blocks, recycles=recycles, rounds=2)
    ours, default = timed(problem), timed(problem, "newest")
    tuned = {name: timed(problem, "newest", **how)["warm"] for name, how in HAND_TUNED.items()}
    best = min(tuned, key=tuned.get)
    work = operations_per_pass(residues, depth, problem["extra_rows"], problem["blocks"])
    share = (recycles + 1) * work / ours["warm"] / best_rate()
    return [
        residues,
        depth,
        blocks,
        f"{ours['warm']:.2f}",
        f"{default['warm']:.2f} ({default['warm'] / ours['warm']:.1f}×)",
        f"{tuned[best]:.2f} ({tuned[best] / ours['warm']:.2f}×; {best})",
        f"{share:.0%}",
        f"{ours['first']:.0f} / {default['first']:.0f}",
        f"{ours['bytes'] / 1e9:.1f} / {default['bytes'] / 1e9:.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, metavar="RESIDUESxDEPTH")
    parser.add_argument("--whole", action="store_true", help="all 48 blocks, and 3 recycles")
    arguments = parser.parse_args()
    print(f"Matrix products: {best_rate() / 1e9:.0f} GFLOP/s\n")
    print(
        "| Residues | Depth | Blocks | FoldStates, s | ColabFold, s | ColabFold tuned, s "
        "| Share of the rate | First sample, s | Peak GB |\n" + "|---" * 9 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for size in arguments.sizes:
            cells = row(Path(folder), *map(int, size.split("x")), arguments.whole)
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
