"""Grouping samples into states."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from foldstates.states.clustering import Clusterer
from foldstates.states.comparison import region_score
from foldstates.states.differences import Differences
from foldstates.structures.reading import read_chain, read_prediction
from foldstates.structures.region import residues_in
from foldstates.structures.superposition import superposed

from .support.ensembles import CLOSED, OPEN, predictions, unpacked

WHOLE = np.ones(len(OPEN), bool)


def grouped(samples, region=None, cutoff=None):
    first = samples[0]
    compared = residues_in(first, region) if region else np.ones(len(first), bool)
    clusterer = Clusterer(compared, cutoff)
    for sample in samples:
        clusterer.add(sample, streaming=False)
    return clusterer.group(final=True)


def memberships(samples, **options):
    return sorted(state.members for state in grouped(samples, **options).states.values())


def test_one_state_is_a_valid_answer():
    assert memberships(predictions(OPEN, 5)) == [[0, 1, 2, 3, 4]]


@settings(max_examples=10)
@given(st.permutations(range(9)))
def test_two_states_keep_their_numbers_in_any_order_of_arrival(order):
    samples = predictions(OPEN, 6, 90.0) + predictions(CLOSED, 3, 90.0)
    clusterer, numbers = Clusterer(WHOLE), {True: set(), False: set()}
    for index in order:
        clusterer.add(samples[index])
        for number, state in clusterer.group().states.items():
            assert state.representative in state.members
            (is_open,) = {order[member] < 6 for member in state.members}
            numbers[is_open].add(number)
    assert (numbers[order[0] < 6], numbers[order[0] >= 6]) == ({1}, {2})


def test_a_floppy_tail_splits_nothing():
    samples = predictions(OPEN, 6, plddt=np.where(np.arange(214) < 190, 90.0, 30.0))
    for sample, swing in zip(samples, range(0, 60, 10), strict=True):
        sample.positions[190:, :, 0] += swing
    assert memberships(samples) == [list(range(6))]


def test_unsound_and_rare_samples_are_set_aside_with_the_reason():
    odd = [*predictions(OPEN, 1, plddt=30.0), *predictions(OPEN, 1, noise=2.0)]
    grouping = grouped([*odd, *predictions(CLOSED, 1), *predictions(OPEN, 40)])
    assert grouping.set_aside == {0: "low confidence", 1: "broken chain", 2: "rare"}


def test_a_rare_but_confident_sample_is_a_state():
    assert [0] in memberships(predictions(CLOSED, 1, plddt=92.0) + predictions(OPEN, 40))


def test_unsound_samples_alone_are_shown_as_unreliable():
    states = grouped(predictions(OPEN, 2, plddt=30.0) + predictions(CLOSED, 2, plddt=30.0)).states
    assert [state.reliable for state in states.values()] == [False, False]


def test_a_domain_that_swings_on_a_floppy_linker_splits_nothing():
    residues = np.arange(214)
    samples = predictions(OPEN, 8, plddt=np.where((residues > 105) & (residues < 116), 35.0, 90.0))
    for sample, turn in zip(samples, Rotation.random(8, random_state=0), strict=True):
        part = sample.positions[111:] - sample.alpha_carbons[111]
        sample.positions[111:] = (part + 45) @ turn.as_matrix() + sample.alpha_carbons[111] + 150
    assert memberships(samples) == [list(range(8))]


def test_a_region_that_only_some_samples_are_sure_of_counts():
    unsure = predictions(CLOSED, 4, plddt=np.where(residues_in(OPEN, "30-60,120-160"), 35.0, 90.0))
    assert memberships(predictions(OPEN, 5) + unsure) == [[0, 1, 2, 3, 4], [5, 6, 7, 8]]


def partly_closed(share):
    closed = superposed(CLOSED, OPEN)
    return replace(OPEN, positions=(1 - share) * OPEN.positions + share * closed.positions)


def test_precise_samples_show_states_that_are_closer_than_the_cutoff():
    near = partly_closed(0.25)
    assert np.sqrt(np.mean((pdist(near.alpha_carbons) - pdist(OPEN.alpha_carbons)) ** 2)) < 2
    samples = predictions(OPEN, 6) + predictions(near, 5)
    assert list(map(len, memberships(samples))) == [6, 5]
    assert len(memberships(samples, cutoff=5.0)) == 1
    assert len(memberships(samples, region="1-28,80-110")) == 1


@given(st.integers(0, 10**6))
@settings(max_examples=10)
def test_differences_equal_those_summed_pair_by_pair(seed):
    random = np.random.default_rng(seed)
    pair = [
        replace(chain.select(np.arange(60)), plddt=random.uniform(56, 80, 60))
        for chain in (OPEN, CLOSED)
    ]
    pair[0].positions[random.integers(60)] = np.nan
    differences = Differences(np.ones(60, bool))
    for sample in pair:
        differences.add(sample)
    trusts = [np.interp(sample.plddt, (40, 70), (0.01, 1)) for sample in pair]
    weights = sum(np.outer(trust, trust)[np.triu_indices(60, 1)] for trust in trusts)
    squares = (pdist(pair[0].alpha_carbons) - pdist(pair[1].alpha_carbons)) ** 2
    known = np.isfinite(squares)
    expected = np.sqrt(np.average(squares[known], weights=weights[known]))
    assert differences.matrix[0, 1] == pytest.approx(expected, abs=1e-3)


def test_kaibs_two_folds_are_found_among_real_predictions_in_any_order(real_data, tmp_path):
    rows = unpacked(real_data, "kaib_afcluster", tmp_path)
    scores = np.array([[float(row["tm_fixed1"]), float(row["tm_fixed2"])] for row in rows])
    kinds = np.where(scores.max(axis=1) >= 0.65, scores.argmax(axis=1), 2)
    samples = [read_prediction(row["path"]) for row in rows]
    states = memberships(samples)
    counts = np.array([np.bincount(kinds[members], minlength=3) for members in states])
    assert len(states) <= 6
    for kind, least in ((0, 75), (1, 90)):
        main = counts[counts[:, kind].argmax()]
        assert main[kind] >= max(least, 0.8 * main.sum())
    assert not (counts[:, 0] * counts[:, 1]).any()
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(len(samples))
        shuffled = memberships([samples[index] for index in order])
        assert sorted(sorted(order[members].tolist()) for members in shuffled) == states


def test_real_predictions_of_closed_adenylate_kinase_are_one_state(real_data, tmp_path):
    rows = unpacked(real_data, "adk_speach", tmp_path)
    assert memberships([read_prediction(row["path"]) for row in rows]) == [list(range(15))]


def test_rfahs_barrel_is_one_state_of_its_region(real_data, tmp_path):
    samples = [read_prediction(r["path"]) for r in unpacked(real_data, "rfah_cfrandom", tmp_path)]
    barrel, inside = (
        read_chain(real_data / "pairs/rfah/6c6s_D.pdb"),
        residues_in(samples[0], "118-155"),
    )
    near = np.array([region_score(sample, barrel, inside).rmsd < 3 for sample in samples])
    best = max(memberships(samples, region="118-155"), key=lambda members: near[members].sum())
    assert (near.sum(), near[best].sum() >= 22, (~near[best]).sum() <= 2) == (24, True, True)
