"""FoldStates against ColabFold's network on a CPU, in turn, on the same weights and MSA.

Our time is the whole engine's, with the draw and the features; the peer's is its network alone.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

from foldstates.network import device
from foldstates.network.blocks import BLOCKS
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
def best_rates():
    """One short measurement can come out low, which would flatter our share."""
    return device.measured_product_rates(rounds=200)


def best_tuned(problem, ours):
    tuned = {name: timed(problem, "newest", **how)["warm"] for name, how in HAND_TUNED.items()}
    best = min(tuned, key=tuned.get)
    return f"{tuned[best]:.2f} ({tuned[best] / ours:.1f}×; {best})"


def row(folder, residues, depth, whole, tuned):
    BLOCKS.update(extra_msa_stack=4, evoformer_iteration=48)
    per_block = operations_per_pass(residues, depth, EXTRA_ROWS) / 48
    affordable = [n for n in (2, 3, 4, 6, 12, 24, 48) if n * per_block <= OPERATIONS_PER_SAMPLE]
    blocks, recycles = (48, 3) if whole else (max(affordable, default=2), 0)
    problem = write_problem(folder, residues, depth, blocks=blocks, recycles=recycles, rounds=2)
    ours, default = timed(problem), timed(problem, "newest")
    exact = timed(problem, precision="float32")
    BLOCKS["evoformer_iteration"], BLOCKS["extra_msa_stack"] = problem["blocks"]
    work = operations_per_pass(residues, depth, problem["extra_rows"])
    share = (recycles + 1) * work / ours["warm"] / best_rates()[ours["precision"]]
    return [
        residues,
        depth,
        blocks,
        f"{ours['warm']:.2f}",
        f"{exact['warm']:.2f}",
        f"{default['warm']:.2f} ({default['warm'] / ours['warm']:.1f}×)",
        f"{share:.0%}",
        f"{ours['first']:.0f} / {default['first']:.0f}",
        f"{ours['bytes'] / 1e9:.1f} / {default['bytes'] / 1e9:.1f}",
        *([best_tuned(problem, ours["warm"])] if tuned else []),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, metavar="RESIDUESxDEPTH")
    parser.add_argument("--whole", action="store_true", help="all 48 blocks, and 3 recycles")
    parser.add_argument("--tuned", action="store_true", help="also ColabFold's best other setting")
    arguments = parser.parse_args()
    rates = (f"{rate / 1e9:.0f} in {dtype}" for dtype, rate in best_rates().items())
    print(f"Matrix products, GFLOP/s: {', '.join(rates)}\n")
    print(
        "| Residues | Depth | Blocks | FoldStates, s | In float32, s | ColabFold, s "
        "| Share of the rate | First sample, s | Peak GB |"
        + " ColabFold tuned, s |" * arguments.tuned
        + "\n"
        + "|---" * (9 + arguments.tuned)
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for size in arguments.sizes:
            residues, depth = map(int, size.split("x"))
            cells = row(Path(folder), residues, depth, arguments.whole, arguments.tuned)
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
