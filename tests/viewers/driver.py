"""What the drivers share. They look at a viewer through its own API, not through the plugin."""

import csv
import time
from importlib import import_module
from pathlib import Path

import gemmi
import numpy as np

ROOT = Path(__file__).parents[2]
OPEN_KINASE, CLOSED_KINASE = ROOT / "examples/4ake.pdb", ROOT / "examples/1ake.pdb"


class Refused(Exception):
    """The viewer showed an error message, with no traceback."""


class BaseDriver:
    def plugin(self, module):
        return import_module(f"{self.package}.{module}")

    def begin(self, capture):
        self.capture = capture
        self.clear()
        self.open, self.closed = self.load(OPEN_KINASE), self.load(CLOSED_KINASE)
        self.logged = ""

    def end(self):
        self.clear()
        self.until(lambda: not self.workspace.tasks)
        assert "Traceback" not in self.log()

    def command(self, name, wait=True, **arguments):
        """Type it, in the form that the plugin logs for the panel's actions."""
        line = self.plugin("commands").command_line(name, {**arguments, "wait": wait})
        self.type(line)

    def until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"timed out:\n{self.log()}"
            self.redraw()
            time.sleep(0.003)

    @property
    def run(self):
        return self.workspace.runs()[-1]

    def present(self, prefix=""):
        runs = self.workspace.runs()
        return sorted(k for k in runs[-1].group.contents() if k.startswith(prefix)) if runs else []

    def shown(self):
        return sorted(key for key in self.present() if self.is_displayed(self.model(key)))

    def model(self, key):
        return self.run.group.selection(key)

    def trace(self, selection, frame=1):
        atoms = self.atoms(selection, frame)
        return np.array([at for (_, name), at in atoms.items() if name == "CA"])


def file_atoms(path, frame=1):
    chain = gemmi.read_structure(str(path))[frame - 1][0]
    return {(str(r.seqid), atom.name): atom.pos.tolist() for r in chain for atom in r}


def assert_same_atoms(shown, expected, tolerance=0.002):
    assert shown.keys() == expected.keys()
    np.testing.assert_allclose([shown[k] for k in expected], [*expected.values()], atol=tolerance)


def fitted_rmsd(first, second):
    pairs = ([gemmi.Position(*point) for point in points] for points in (first, second))
    return gemmi.superpose_positions(*pairs).rmsd


def placed_rmsd(first, second):
    return np.sqrt(np.square(first - second).sum(axis=1).mean())


def table(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def write_piece(path, kept, *, seqres=0, source=OPEN_KINASE):
    """Some residues of the kinase as a PDB file, whose SEQRES lists its first `seqres`."""
    lines = [line for line in source.read_text().splitlines() if line.startswith("ATOM")]
    names = [line[17:20] for line in lines if line[12:16] == " CA "][:seqres]
    header = [
        f"SEQRES {row + 1:3} A {seqres:4}  {' '.join(names[13 * row : 13 * row + 13])}".ljust(80)
        for row in range(-(-seqres // 13))
    ]
    atoms = [line for line in lines if int(line[22:26]) in kept]
    path.write_text("\n".join([*header, *atoms, "END", ""]))
    return path


KINASE = "".join(
    gemmi.one_letter_code([r.name]) for r in gemmi.read_structure(str(OPEN_KINASE))[0][0]
)


def small_msa(sequence):
    rows = [sequence, *(sequence[:i] + "A" + sequence[i + 1 :] for i in range(1, 9))]
    return "".join(f">{number}\n{row}\n" for number, row in enumerate(rows)).encode()


def folder_of(run):
    return Path(run.record["folder"])
