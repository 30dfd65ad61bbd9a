"""On a GPU: which fused kernels agree, the error of bfloat16, and the speed beside ColabFold's.

It tunes nothing and needs no network. To keep it short, the `standard` preset is timed at its
least and greatest depth, and the depths between are interpolated for each program alike.
"""

import argparse
import pickle
import tempfile
from pathlib import Path

import numpy as np

from foldstates.engines.plan import plan_samples
from foldstates.msa.draw import Draw
from foldstates.network import device, fused
from foldstates.network.features import Features, make_features
from foldstates.network.kernels import Compute
from foldstates.network.model import Network
from foldstates_client.settings import Settings
from tests.support.inputs import read_msa
from tests.support.standin import CASES

from .problems import timed, whole_network, write_problem

PEERS = ("1.6.3", "newest")


def print_kernels(residues):
    on = device.current_device()
    plain = Compute("bfloat16", device.chunk_budget(on))
    print("| Operation | Kernel | Error over plain XLA's | |\n|---|---|---|---|")
    for operation, kernels in fused.CANDIDATES.items():
        for kernel in kernels:
            found = fused.verdict(operation, kernel, plain, on, residues, 1)
            outcome = "agrees" if found.agrees else found.failure[:90] or "disagrees"
            print(f"| {operation} | {kernel.__name__} | {found.error_ratio:.2f} | {outcome} |")


def print_errors(folder, peer_options):
    case = np.load(CASES / "masked.npz")
    draw = Draw(case["centre_rows"], case["masked_centres"], case["extra_rows"])
    features = make_features(read_msa(CASES / "masked.a3m"), draw)

    def ours(rule, precision):
        (last,) = Network(whole_network(), rule, precision).passes([Features.stacked([features])])
        return np.asarray(last.positions[0])

    def print_miss(name, positions, exact):
        misses = np.linalg.norm(np.asarray(positions) - exact, axis=-1)[case["atom_mask"]]
        print(f"| {name} | {misses.mean():.4f} | {misses.max():.4f} |", flush=True)

    print("\n| One pass of the `masked` case | Mean miss, Å | Largest |\n|---|---|---|")
    print_miss("float32 against the reference", ours("replace", "float32"), case["positions_r0"])
    exact = ours("add", "float32")  # ColabFold has only AlphaFold2's recycling rule.
    print_miss("FoldStates, bfloat16", ours("add", "bfloat16"), exact)
    problem = write_problem(folder, 24, 32, blocks=48, recycles=0, rounds=0)
    Path(problem["features"]).write_bytes(pickle.dumps(features._asdict()))
    for peer in PEERS:
        positions = timed(problem, peer, **peer_options)["positions"]
        print_miss(f"ColabFold {peer}, bfloat16", positions, exact)


def print_speeds(folder, lengths, blocks, peer_options):
    depths = [planned.depth for planned in plan_samples(Settings.parse({}))]
    ends = min(depths), max(depths)
    print("\n| Residues | Program | `standard`, s | Over ours | First sample, s | Peak GB |")
    print("|---" * 6 + "|")
    for residues in lengths:
        results = {peer: [] for peer in (None, *PEERS)}
        for depth in ends:
            problem = write_problem(folder, residues, depth, blocks=blocks, recycles=3, rounds=1)
            for peer, found in results.items():
                found.append(timed(problem, peer, **(peer_options if peer else {})))
        totals = {
            peer: np.interp(depths, ends, [result["warm"] for result in found]).sum()
            for peer, found in results.items()
        }
        for peer, (shallow, deep) in results.items():
            print(
                f"| {residues} | {f'ColabFold {peer}' if peer else 'FoldStates'} "
                f"| {totals[peer]:.1f} | {totals[peer] / totals[None]:.2f} "
                f"| {shallow['first']:.0f} | {deep['bytes'] / 1e9:.1f} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="a tiny table, to try it on a CPU")
    rehearse = parser.parse_args().rehearse
    if device.on_cpu() and not rehearse:
        parser.exit(1, "JAX finds no GPU. See `foldstates doctor`.\n")
    print(f"{device.device_name()}\n")
    peer_options = {} if device.on_cpu() else {"use_pallas": True}
    print_kernels(20 if rehearse else 260)
    with tempfile.TemporaryDirectory() as folder:
        print_errors(Path(folder), peer_options)
        lengths, blocks = ([12], 2) if rehearse else ([100, 260, 500], 48)
        print_speeds(Path(folder), lengths, blocks, peer_options)


if __name__ == "__main__":
    main()
