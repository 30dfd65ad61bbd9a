"""Running the network on given features, below the engine."""

from dataclasses import replace

import numpy as np

from foldstates.msa.draw import Draw
from foldstates.network import device
from foldstates.network.features import make_features
from foldstates.network.model import Folding, Network
from foldstates.network.packing import packed
from foldstates.network.seam import Compute
from foldstates_weights import CATALOGUE

from .inputs import read_msa
from .standin import CASES

EXACT = Compute("plain", "float32", 2**20, padded=False)
INTERPRETED = Compute("interpreted", "bfloat16", 0, padded=True)


def recorded(name):
    case = np.load(CASES / f"{name}.npz")
    msa = read_msa(CASES / f"{name}.a3m")
    draw = Draw(case["centre_rows"], case["masked_centres"], case["extra_rows"])
    return case, msa, make_features(msa, draw)


def folding(parameters, features, compute=EXACT, dropout=False, **checkpoint):
    """For samples no larger than `features`. `checkpoint` overrides Cfold's."""
    on, checkpoint = device.current_device(), replace(CATALOGUE["cfold"], **checkpoint)
    network = Network(len(features.residue_types), checkpoint, compute)
    form = network.form(len(features.centres), len(features.extra_tokens), dropout)
    return Folding(network, form, packed(parameters, compute.dtype, on), on)
