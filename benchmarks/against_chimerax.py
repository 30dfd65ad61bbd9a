"""Morphs of 30 frames, ours against ChimeraX's `morph` at its defaults, judged by the same code.

Its argument is a table with the columns protein, file1, chain1, file2 and chain2. Our time is a
warm backend's, from request to answer, for a length that it has not seen.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from foldstates.structures.models import frames_from_model, model_from_frames
from foldstates.structures.reading import read_chain
from foldstates.structures.residues import SLOT
from foldstates.structures.writing import to_mmcif
from foldstates.torsion.route import crossings
from foldstates_client.connection import Connection
from foldstates_client.model import Model
from foldstates_client.requests import morph_request
from tests.support.backend import start_backend
from tests.support.geometry import morph_faults
from tests.support.inputs import OPEN_KINASE, ROOT, read_tsv

IN_CHIMERAX = """
import sys, time, numpy
from pathlib import Path
from tests.viewers.chimerax_driver import Driver
folder = Path(sys.argv[1])
session = Driver(folder).session
from chimerax.core.commands import run
for start in folder.glob("*.start.cif"):
    run(session, f"close; open {start}; open {str(start).replace('.start.', '.end.')}")
    began = time.perf_counter()
    run(session, "morph #1,2 frames 29 play false slider false")
    seconds, (made,) = time.perf_counter() - began, session.models.list(model_id=(3,))
    frames = [made.coordset(number).xyzs for number in made.coordset_ids]
    labels = [f"{atom.residue.number}{atom.residue.insertion_code}" for atom in made.atoms]
    names = made.atoms.names.astype(str)
    arrays = dict(frames=frames, labels=labels, names=names, seconds=seconds)
    numpy.savez(start.with_suffix(".npz"), **arrays)
"""


def ours(connection, start, end):
    request = morph_request(model_from_frames([start]), model_from_frames([end]), 30)
    began = time.perf_counter()
    events = list(connection.events(connection.request(**request)["job"]))
    return frames_from_model(Model.from_message(events[0]["model"])), time.perf_counter() - began


def theirs(path, like):
    made, frames = np.load(path), []
    residues = [like.labels.index(label) for label in made["labels"]]
    for atoms in made["frames"]:
        frames.append(replace(like, positions=np.full_like(like.positions, np.nan)))
        frames[-1].positions[residues, [SLOT[name] for name in made["names"]]] = atoms
    return frames, float(made["seconds"])


def cells(frames, seconds):
    faults = morph_faults(frames)
    through = crossings(np.array([frame.alpha_carbons for frame in frames]), frames[0].steps < 4.5)
    figures = f"{faults['bond']:.2f}", f"{faults['angle']:.1f}", f"{faults['step']:.1f}"
    return [*figures, faults["clashes"], len(through), f"{seconds:.2f}"]


def main(table, folder):
    os.environ["FOLDSTATES_HOME"] = str(folder)
    server, made = start_backend(folder / "connection.json"), []
    with Connection(folder / "connection.json") as connection:
        ours(connection, *[read_chain(OPEN_KINASE).select(np.arange(20))] * 2)
        for number, row in enumerate(read_tsv(table)):
            ends = (
                read_chain(f"{table.parent / row[f'file{n}']}:{row[f'chain{n}']}") for n in "12"
            )
            made.append((row["protein"], *ours(connection, *ends)))
            for name, frame in (("start", 0), ("end", -1)):  # Both programs get the same atoms.
                (folder / f"{number}.{name}.cif").write_bytes(to_mmcif([made[-1][1][frame]]))
    server.terminate()
    command = [ROOT / ".venv/chimerax/bin/python", "-c", IN_CHIMERAX, folder]
    variables = os.environ | {"PYTHONPATH": "client"}
    subprocess.run(command, cwd=ROOT, env=variables, stdout=subprocess.DEVNULL, check=True)
    print(
        "| Pair | Bond, Å | Angle, ° | Step, Å | Clashes | Crossings | Seconds |\n"
        + "|---" * 7
        + "|"
    )
    for number, (name, frames, seconds) in enumerate(made):
        other = theirs(folder / f"{number}.start.npz", frames[0])
        both = zip(cells(frames, seconds), cells(*other), strict=True)
        print(f"| {name} ({len(frames[0])}) |", " | ".join(f"{a} / {b}" for a, b in both), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
