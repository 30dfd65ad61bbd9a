"""How close a model is to a reference structure."""

from typing import NamedTuple

import tmtools

from ..structures.chain import Chain
from ..structures.pairing import pair_resolved
from ..structures.superposition import rmsd


class Score(NamedTuple):
    tm_score: float
    rmsd: float
    paired_residues: int


def score(model: Chain, reference: Chain) -> Score:
    """TM-score and RMSD over all Cα atoms that pair by sequence, normalised by their number."""
    in_model, in_reference, _ = pair_resolved(model, reference)
    points, targets = model.alpha_carbons[in_model], reference.alpha_carbons[in_reference]
    letters = "A" * len(points)
    aligned = tmtools.tm_align(points, targets, letters, letters, alignment=[letters, letters])
    return Score(float(aligned.tm_norm_chain1), rmsd(points, targets), len(points))
