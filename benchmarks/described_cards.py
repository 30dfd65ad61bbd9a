"""Compile every stage for cards that are only described, and check what the compiler plans.

It needs JAX's CUDA packages and no GPU. It catches kernels that do not compile, and growth in
memory and in traffic. It gives no time on a card.
"""

import argparse
import math
import os
import re
import tempfile
import time

import jax
from jax.experimental import topologies

from foldstates.network import device
from foldstates.network.fused.cards import CARDS, posing_as
from foldstates.network.model import Network
from foldstates.network.seam import Compute
from foldstates.network.stages import Stage, planned_bytes
from foldstates_weights import CATALOGUE

FUSED = Compute("fused", "bfloat16", 0, padded=True)
USABLE_SHARE = 0.75  # Of a card's memory, as JAX has it.
MOST_BYTES_AT_1000 = 8e9
# The most MB that a block may write for a sample, by card and padded length: those of a bare
# sequence of the library's kernels, with no masks. The extra stack's 1,024 rows come first.
ROWS = 1024, 16, 128, 512
MOST_MB_WRITTEN = {
    ("A100", 112): (287, 117, 210, 693),
    ("A100", 264): (987, 501, 892, 1944),
    ("A100", 512): (2881, 1694, 2713, 4752),
    ("A100", 1056): (10401, 6826, 10054, 14260),
    ("H100", 112): (287, 117, 210, 693),
    ("H100", 264): (987, 501, 892, 1944),
    ("H100", 512): (2896, 1694, 2712, 4752),
    ("H100", 1056): (10401, 6826, 10054, 14260),
    ("RTX 4090", 112): (287, 117, 210, 546),
    ("RTX 4090", 264): (987, 501, 806, 1598),
    ("RTX 4090", 512): (2881, 1694, 2543, 4080),
    ("RTX 4090", 1056): (10401, 6781, 9707, 12875),
}
ITEM_BYTES = {"f32": 4, "s32": 4, "u32": 4, "bf16": 2, "f16": 2, "s16": 2, "pred": 1, "s8": 1}


def described(name):
    card = CARDS[name]
    major, minor = divmod(card.compute_capability, 10)
    facts = {
        "core_count": card.multiprocessor_count,
        "shared_memory_per_block_optin": card.shared_memory_limit,
        "shared_memory_per_core": card.shared_memory_limit + 1024,
        "shared_memory_per_block": 48 << 10,
        "l2_cache_size": card.l2_cache_size,
        "device_memory_size": card.memory,
        "threads_per_block_limit": 1024,
        "threads_per_warp": 32,
        "threads_per_core_limit": 2048,
        "fpus_per_core": 128,
        "block_dim_limit_x": 2**31 - 1,
        "block_dim_limit_y": 65535,
        "block_dim_limit_z": 65535,
        "registers_per_core_limit": 65536,
        "registers_per_block_limit": 65536,
        "memory_bandwidth": 2 * 10**12,
        "clock_rate_ghz": 1.7,
    }
    text = (
        f'platform_name: "CUDA" device_description_str: "{name}" '
        "dnn_version_info { major: 9 minor: 10 } gpu_device_info { "
        f"cuda_compute_capability {{ major: {major} minor: {minor} }} "
        + " ".join(f"{fact}: {value}" for fact, value in facts.items())
        + " }"
    )
    return topologies.get_topology_desc(name, "cuda", target_config=text, topology="1x1x1").devices[
        0
    ]


def bytes_written_by_a_block(program):
    """The results of all that is launched in the loop over blocks. cuBLAS's scratch is not one."""
    bodies = re.split(r"\n}\n", program.as_text())
    loop = max(bodies, key=lambda body: body.count("custom_call_target"))
    total = 0
    for results in re.findall(r"= (.+?) (?:fusion|custom-call|copy|transpose)\(", loop):
        for kind, sizes in re.findall(r"(\w+)\[([\d,]+)\]", re.sub(r", s8\[\d+\]", "", results)):
            total += ITEM_BYTES[kind] * math.prod(map(int, sizes.split(",")))
    return total


def stages_to_try(name, residues):
    card, network = CARDS[name], Network(residues, CATALOGUE["cfold"], FUSED)
    room = device.Room.of(card.multiprocessor_count, int(USABLE_SHARE * card.memory))
    forms = [network.form(depth, 0, dropout=False) for depth in (16, 128, 512)]
    forms += [network.form(128, 0, dropout=True)] * (residues == 260)
    stages = [stage for form in forms for stage in network.stages(form, room)]
    return [*dict.fromkeys(stages), Stage("distogram", FUSED, network.length)]


def faults_of(name, residues):
    on = described(name)
    for stage in stages_to_try(name, residues):
        start = time.perf_counter()
        with posing_as(CARDS[name]):
            program, batch = stage.compiled(on)
        seconds, memory = time.perf_counter() - start, planned_bytes(program)
        written = bytes_written_by_a_block(program) / batch if stage.rows else 0
        title = stage.name + " with dropout" * stage.dropout
        print(
            f"| {name} | {residues} ({stage.residues}) | {title} | {stage.rows or ''} | {batch} "
            f"| {seconds:.1f} | {memory / 1e9:.2f} | {f'{written / 1e6:.1f}' if written else ''} |",
            flush=True,
        )
        where = f"{name}, {residues} residues, {title}, {stage.rows} rows"
        if residues == 1000 and memory > MOST_BYTES_AT_1000:
            yield f"{where}: it needs {memory / 1e9:.1f} GB"
        limits = dict(zip(ROWS, MOST_MB_WRITTEN.get((name, stage.residues), ()), strict=False))
        if not stage.dropout and written / 1e6 > limits.get(stage.rows, math.inf):
            yield f"{where}: a block writes {written / 1e6:.1f} MB, over {limits[stage.rows]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", nargs="+", default=list(CARDS), choices=list(CARDS))
    parser.add_argument("--lengths", nargs="+", type=int, default=[100, 260, 500, 1000])
    arguments = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    print(
        "| Card | Residues (padded) | Stage | Rows | Batch | Compiling, s | Memory, GB "
        "| A block writes, MB a sample |\n" + "|---" * 8 + "|"
    )
    with tempfile.TemporaryDirectory() as os.environ["FOLDSTATES_HOME"]:
        faults = [
            fault
            for name in arguments.cards
            for residues in arguments.lengths
            for fault in faults_of(name, residues)
        ]
    parser.exit(bool(faults), "".join(f"{fault}\n" for fault in faults))


if __name__ == "__main__":
    main()
