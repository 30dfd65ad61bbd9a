"""Grouping samples into states."""

import tarfile
from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from foldstates.states.clustering import Clusterer
from foldstates.structures.reading import read_chain, read_prediction

from .support.inputs import CLOSED_KINASE, OPEN_KINASE, read_tsv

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


def grouped(samples):
    clusterer = Clusterer()
    for sample in samples:
        clusterer.add(sample)
    return clusterer.group(final=True)


def memberships(samples):
    return sorted(state.members for state in grouped(samples).states.values())


def test_one_state_is_a_valid_answer():
    assert memberships(predictions(OPEN, 5)) == [[0, 1, 2, 3, 4]]


@settings(max_examples=10)
@given(st.permutations(range(9)))
def test_two_states_keep_their_numbers_in_any_order_of_arrival(order):
    samples = predictions(OPEN, 6) + predictions(CLOSED, 3)
    clusterer, numbers = Clusterer(), {True: set(), False: set()}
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


def test_kaibs_two_folds_are_found_among_real_predictions(real_data, tmp_path):
    with tarfile.open(real_data / "ensembles/kaib_afcluster.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    files = {path.name: path for path in tmp_path.rglob("*.pdb")}
    rows = [row for row in read_tsv(real_data / "ensembles/models.tsv") if row["model"] in files]
    scores = np.array([[float(row["tm_fixed1"]), float(row["tm_fixed2"])] for row in rows])
    kinds = np.where(scores.max(axis=1) >= 0.65, scores.argmax(axis=1), 2)
    states = memberships([read_prediction(files[row["model"]]) for row in rows])
    counts = np.array([np.bincount(kinds[members], minlength=3) for members in states])
    assert len(states) <= 6
    assert counts[:, 0].max() >= 75
    assert counts[:, 1].max() >= 90
    assert not (counts[:, 0] * counts[:, 1]).any()
