"""Parts of a chain, written as ranges of residue numbers: 118-155, or 30-60,120-160."""

import numpy as np
from jaxtyping import Bool

from foldstates_client.settings import region_ranges

from ..errors import FoldStatesError
from .chain import Chain

_FEWEST_RESIDUES = 5


def residues_in(chain: Chain, region: str) -> Bool[np.ndarray, " residues"]:
    numbers = np.array([number for number, _ in chain.residue_ids])
    inside = np.any(
        [(numbers >= low) & (numbers <= high) for low, high in region_ranges(region)], 0
    )
    if inside.sum() < _FEWEST_RESIDUES:
        raise FoldStatesError(
            f"A region needs {_FEWEST_RESIDUES} residues, and {region} holds {inside.sum()} of "
            f"{chain.name}, which is numbered {region_text(chain, np.ones(len(chain), bool))}."
        )
    return inside


def region_text(chain: Chain, inside: Bool[np.ndarray, " residues"]) -> str:
    numbers = np.unique([chain.residue_ids[index][0] for index in np.flatnonzero(inside).tolist()])
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if inside.any() else []
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


def stretches(inside: Bool[np.ndarray, " residues"]) -> list[slice]:
    """The unbroken runs of True."""
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    return [slice(start, end) for start, end in edges.reshape(-1, 2).tolist()]
