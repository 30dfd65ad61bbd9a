"""The GPU's kernels, interpreted, and the CPU's bfloat16: against float32, beside ColabFold."""

import jax
import numpy as np
import pytest

from foldstates.msa.draw import draw_rows
from foldstates.msa.reading import parse_msa
from foldstates.network.blocks import BLOCKS
from foldstates.network.features import make_features
from foldstates.structures.residues import HAS_ATOM

from .support.colabfold_network import ColabFoldNetwork
from .support.inputs import mutant_a3m
from .support.network import EXACT, INTERPRETED, folding
from .support.standin import with_fewer_blocks

FEW_BLOCKS = 8, 2
CHECKPOINT = {"recycling": "add", "extra_rows": 64}  # ColabFold has only this recycling rule.


@pytest.fixture(scope="module")
def weights(parameters):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BLOCKS, "evoformer_iteration", FEW_BLOCKS[0])
        patch.setitem(BLOCKS, "extra_msa_stack", FEW_BLOCKS[1])
        yield with_fewer_blocks(parameters, *FEW_BLOCKS)


@pytest.fixture(scope="module")
def batch():
    """By seed. All have an odd length and are padded every way, and some have no extra rows."""
    msa, random = parse_msa(mutant_a3m("MRIILLGAPGAGKGTQAQFIM", 70), "x"), np.random.default_rng(0)
    draws = (
        draw_rows(msa, depth=depth, extra_depth=extra, mask_fraction=0.15, random=random)
        for depth, extra in ((13, 41), (5, 0)) * 3
    )
    return {seed: make_features(msa, draw) for seed, draw in enumerate(draws)}


def misses(features, found, exact):
    """The atoms' mean, in Å, and those of the single and the pair representation, as shares."""
    distances = np.linalg.norm(found[0] - exact[0], axis=-1)[HAS_ATOM[features.residue_types]]
    both = zip(found[1:], exact[1:], strict=True)
    return [distances.mean(), *(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in both)]


def folded(weights, samples, compute, dropout):
    passes = folding(weights, next(iter(samples.values())), compute, dropout, **CHECKPOINT)
    made = passes.next_pass(samples)
    return {seed: (made[seed].positions, *passes.representations(seed)) for seed in samples}


@pytest.fixture(scope="module")
def colabfold_misses(weights, batch):
    peer, found = ColabFoldNetwork(weights, FEW_BLOCKS), []
    to_single = weights["alphafold/alphafold_iteration/evoformer/single_activations"]
    for features in batch.values():
        (outputs,) = jax.device_get(list(peer.passes([features])))
        row, pair = (np.float32(outputs["prev"][f"prev_{n}"]) for n in ("msa_first_row", "pair"))
        single = row @ to_single["weights"] + to_single["bias"]
        theirs = outputs["structure_module"]["final_atom_positions"], single, pair
        found.append(misses(features, theirs, folded(weights, {0: features}, EXACT, False)[0]))
    return np.mean(found, axis=0)


def errors_over_colabfolds(weights, batch, found, dropout, colabfold_misses):
    ours = [
        misses(features, found[seed], folded(weights, {seed: features}, EXACT, dropout)[seed])
        for seed, features in batch.items()
    ]
    atoms, single, pair = np.mean(ours, axis=0) / colabfold_misses
    print(f"Over ColabFold's {colabfold_misses}: {atoms:.2f}, {single:.2f}, {pair:.2f}")
    return atoms, single, pair


def test_plain_bfloat16_is_well_within_colabfolds_error(weights, batch, colabfold_misses):
    compute = EXACT._replace(dtype="bfloat16")
    found = {
        seed: folded(weights, {seed: one}, compute, False)[seed] for seed, one in batch.items()
    }
    assert max(errors_over_colabfolds(weights, batch, found, False, colabfold_misses)) < 0.7


@pytest.mark.parametrize("dropout", [False, True])
def test_a_padded_batch_is_no_further_off_than_colabfold(dropout, weights, batch, colabfold_misses):
    found = folded(weights, batch, INTERPRETED, dropout)
    atoms, single, pair = errors_over_colabfolds(weights, batch, found, dropout, colabfold_misses)
    assert max(single, pair) <= 1
    assert atoms <= 1.25  # The structure module amplifies the same error by a factor that varies.
