"""The first protein chain of a file, for tests in viewers whose Python has no backend."""

import json
import re
import sys
from pathlib import Path

import numpy as np

from foldstates import FoldStatesError
from foldstates.structures.reading import read_chain


def first_chain(path):
    try:
        return read_chain(path)
    except FoldStatesError as error:
        return read_chain(re.fullmatch(r".*different protein chains.* as in (.*)", str(error))[1])


def print_chains():
    chains = {Path(file).name: first_chain(file) for file in sys.argv[1:]}
    described = {
        name: {
            "sequence": chain.sequence,
            "labels": chain.labels,
            "unresolved": np.flatnonzero(~chain.resolved).tolist(),
        }
        for name, chain in chains.items()
    }
    print(json.dumps(described))
