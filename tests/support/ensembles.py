"""Made-up ensembles, and the real ones with their scores."""

import tarfile
from dataclasses import replace

import numpy as np

from foldstates.structures.reading import read_chain

from .inputs import CLOSED_KINASE, OPEN_KINASE, read_tsv

OPEN, CLOSED = read_chain(OPEN_KINASE), read_chain(CLOSED_KINASE)


def predictions(chain, count, plddt=80.0, noise=0.1):
    random = np.random.default_rng(count)
    return [
        replace(
            chain,
            positions=chain.positions + random.normal(0, noise, (len(chain), 1, 3)),
            plddt=np.broadcast_to(plddt, len(chain)),
        )
        for _ in range(count)
    ]


def unpacked(real_data, name, folder):
    """The rows of models.tsv, each with the `path` of its file."""
    with tarfile.open(real_data / f"ensembles/{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    rows = [row for row in read_tsv(real_data / "ensembles/models.tsv") if name in row["ensemble"]]
    return [{**row, "path": next(folder.rglob(row["model"]))} for row in rows]
