"""Stand-in weights: seeded noise in the real checkpoint's layout. They fold nothing."""

import csv
import pickle
import zlib
from pathlib import Path

import numpy as np

CASES = Path(__file__).parent.parent / "reference_cases"


def standin_parameters(salt=""):
    """The weights behind the reference cases; any `salt` gives another set."""
    parameters = {}
    with open(CASES / "parameters.tsv") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            noise = np.random.RandomState(
                zlib.crc32(f"{row['module']}//{row['name']}{salt}".encode())
            )
            shape = [int(size) for size in row["shape"].split("x")]
            values = float(row["mean"]) + float(row["std"]) * noise.standard_normal(shape)
            parameters.setdefault(row["module"], {})[row["name"]] = values.astype(np.float32)
    return parameters


def flattened(parameters):
    """The keys of DeepMind's .npz files."""
    return {
        f"{module}//{name}": values
        for module, arrays in parameters.items()
        for name, values in arrays.items()
    }


def write_pickle(parameters, path):
    with open(path, "wb") as file:
        pickle.dump(parameters, file)
    return path


def with_fewer_blocks(parameters, evoformer_blocks, extra_blocks):
    def count(module):
        stacks = {"evoformer_iteration": evoformer_blocks, "extra_msa_stack": extra_blocks}
        return next((blocks for stack, blocks in stacks.items() if stack in module), None)

    return {
        module: {name: values[: count(module)] for name, values in arrays.items()}
        for module, arrays in parameters.items()
    }
