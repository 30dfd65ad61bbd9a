"""Inputs that many tests share."""

import csv
from pathlib import Path

import numpy as np

from foldstates.msa.reading import parse_msa
from foldstates.structures.bonds import bonds
from foldstates.structures.residues import LETTERS

from .standin import CASES

ROOT = Path(__file__).parents[2]
OPEN_KINASE, CLOSED_KINASE = ROOT / "examples/4ake.pdb", ROOT / "examples/1ake.pdb"
SMALL_MSA = CASES / "query_only.a3m"


def read_msa(path):
    return parse_msa(path.read_bytes(), str(path))


def read_tsv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def mutant_a3m(sequence, rows, seed=0):
    """`sequence`, then random relatives with substitutions, gaps and insertions."""
    random = np.random.default_rng(seed)
    choices = [*LETTERS[:20], "-", "-", "-", "aG", "wkP"]
    relatives = (
        "".join(random.choice(choices) if random.random() < 0.4 else code for code in sequence)
        for _ in range(rows - 1)
    )
    return "".join(f">row{n}\n{row}\n" for n, row in enumerate([sequence, *relatives])).encode()


def bond_lengths(chain, pairs=None):
    pairs = bonds([chain]) if pairs is None else pairs
    atoms = chain.positions[chain.present]
    return np.linalg.norm(atoms[pairs[:, 0]] - atoms[pairs[:, 1]], axis=1)
