"""Problems of any size on the stand-in weights, and running a program on one."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from foldstates.msa.draw import draw_rows
from foldstates.msa.reading import parse_msa
from foldstates.network.features import make_features
from tests.support.standin import standin_parameters, with_fewer_blocks, write_pickle

ROOT = Path(__file__).parent.parent
EXTRA_ROWS = 1024
whole_network = cache(standin_parameters)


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


def write_problem(folder, residues, depth, *, blocks, recycles, rounds):
    """With fewer than 48 blocks, the extra stack shrinks so that its share of the work stays."""
    extra_blocks = max(1, blocks // 12)
    extra_rows = min(EXTRA_ROWS, EXTRA_ROWS * blocks // (12 * extra_blocks))
    (folder / "msa.a3m").write_bytes(text := family(depth + extra_rows, residues))
    drawn = features(parse_msa(text, "family"), depth)
    (folder / "features").write_bytes(pickle.dumps(drawn._asdict()))
    write_pickle(with_fewer_blocks(whole_network(), blocks, extra_blocks), folder / "weights")
    return {
        **{name: str(folder / name) for name in ("features", "weights")},
        "msa": str(folder / "msa.a3m"),
        "blocks": (blocks, extra_blocks),
        "extra_rows": extra_rows,
        "depths": depth,
        "recycles": recycles,
        "rounds": rounds,
    }


def started(problem, side, home, **options):
    """A side of `timed_side`, or the ColabFold in .venv/colabfold-SIDE. It compiles, and waits."""
    ours = side.startswith("foldstates")
    python = sys.executable if ours else ROOT / f".venv/colabfold-{side}/bin/python"
    arguments = side if ours else "colabfold", *map(json.dumps, (problem, options))
    return subprocess.Popen(
        [python, "-m", "benchmarks.timed_side", *arguments],
        cwd=ROOT,
        env=os.environ | {"FOLDSTATES_HOME": str(home), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def figures(process):
    output, _ = process.communicate(b"go\n")
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return json.loads(output.splitlines()[-1])


def timed(problem, side="foldstates", **options):
    """With nothing compiled beforehand."""
    with tempfile.TemporaryDirectory() as home:
        return figures(started(problem, side, home, **options))
