"""Each strategy's draws, on a made-up MSA and on KaiB's real one."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

import foldstates
from foldstates.engines.network import NetworkEngine
from foldstates.engines.plan import plan_samples
from foldstates.msa.reading import parse_msa
from foldstates.msa.tokens import GAP
from foldstates.runs.job import job_from_files
from foldstates.structures.residues import LETTERS, UNKNOWN
from foldstates_client.settings import Settings

from .support.inputs import read_tsv


def clustered_a3m(seed=0):
    """Six families of random size round distant founders, strays, and some gappy rows."""
    random, letters = np.random.default_rng(seed), np.array(list(LETTERS[:20]))

    def varied(row, share):
        return np.where(random.random(30) < share, random.choice(letters, 30), row)

    query = random.choice(letters, 30)
    founders = [varied(query, 0.7) for _ in range(6)]
    rows = [varied(one, 0.08) for one in founders for _ in range(random.integers(5, 40))]
    rows += [varied(query, 0.8) for _ in range(60)]
    rows += [np.where(np.arange(30) < 9, "-", varied(founders[0], 0.05)) for _ in range(8)]
    return "".join(f">{n}\n{''.join(row)}\n" for n, row in enumerate([query, *rows])).encode()


@pytest.fixture(params=["made up", "KaiB"])
def draws(request, weights_file, tmp_path):
    """Gives the MSA, and each planned sample with the features of its first pass."""
    if request.param == "KaiB":
        path = request.getfixturevalue("real_data") / "msas/kaib_2qkeE.a3m.gz"
    else:
        (path := tmp_path / "x.a3m").write_bytes(clustered_a3m())

    def make(**options):
        chosen = Settings.parse({"weights": weights_file, "mask_fraction": 0, **options})
        job = job_from_files(path, None, [], chosen)
        engine = NetworkEngine(job.chain, job.msa, chosen, print)
        return job.msa, [
            (p, next(engine.features_by_pass(p))) for p in plan_samples(chosen, job.msa)
        ]

    return make


def rows_of(features):
    return np.concatenate([features.centres[..., :23].argmax(axis=-1), features.extra_tokens])


def test_columns_masks_a_fifth_of_the_columns_in_every_row_but_the_query(draws):
    msa, made = draws(strategy="columns", samples=3, depths=32)
    chosen = set()
    for _, features in made:
        query, *others = rows_of(features)
        np.testing.assert_array_equal(query, msa.tokens[0])
        masked = (np.array(others) == UNKNOWN).all(axis=0)
        assert masked.sum() == round(len(query) / 5)
        assert {row[~masked].tobytes() for row in np.array(others, np.int8)} <= {
            row[~masked].tobytes() for row in msa.tokens
        }
        assert (
            features.centres[1:, masked, 25 + UNKNOWN].min() > 0.999
        )  # The profiles hide them too.
        chosen.add(masked.tobytes())
    assert len(chosen) == 3


def test_shallow_draws_from_1_2_to_64_128(draws):
    _, made = draws(strategy="shallow", samples=14)
    sizes = [(len(features.centres), len(features.extra_tokens)) for _, features in made]
    assert sizes == [(depth, 2 * depth) for depth in (1, 2, 4, 8, 16, 32, 64)] * 2
    assert not np.array_equal(made[0][1].extra_tokens, made[7][1].extra_tokens)


def assert_dbscans_clusters(msa):
    kept = 1 + np.flatnonzero((msa.tokens[1:] == GAP).mean(axis=1) <= 0.25)
    one_hot = np.eye(22, dtype=np.float32)[msa.tokens[kept]].reshape(len(kept), -1)
    apart = np.sqrt(2 * (msa.tokens.shape[1] - one_hot @ one_hot.T))
    fits = (
        DBSCAN(eps=eps + 1e-4, min_samples=3, metric="precomputed").fit(apart)
        for eps in np.arange(3, 10.5, 0.5)
    )
    best = max(fits, key=lambda fit: fit.labels_.max())
    assert {row for family in msa.families for row in family} == set(kept[best.labels_ >= 0])
    # A border row may belong to either of two clusters. The cores are never in doubt.
    cores = set(kept[best.core_sample_indices_])
    theirs = {frozenset(kept[best.labels_ == n]) & cores for n in range(best.labels_.max() + 1)}
    assert {frozenset(family) & cores for family in msa.families} == theirs


def test_families_draws_each_of_dbscans_clusters_once(draws):
    msa, made = draws(strategy="families")
    assert_dbscans_clusters(msa)
    assert sorted(planned.turn for planned, _ in made) == list(range(len(msa.families)))
    for planned, features in made:
        rows = rows_of(features)
        np.testing.assert_array_equal(rows[0], msa.tokens[0])
        assert sorted(rows[1:].tolist()) == sorted(msa.tokens[msa.families[planned.turn]].tolist())
        assert (rows == GAP).mean(axis=1).max() <= 0.25


@given(st.integers(0, 10**6))
@settings(max_examples=10)
def test_families_equal_scikit_learns(seed):
    assert_dbscans_clusters(parse_msa(clustered_a3m(seed), "x"))


def test_strategies_as_people_write_them():
    for text in ("clustering,shallow+dropout", "Clustering dropout + shallow", ["clu", "sh+d"]):
        assert Settings.parse({"strategy": text}).strategy == "clustering,shallow+dropout"
    for text in ("c", "shallow+columns", "random", ""):
        with pytest.raises(foldstates.FoldStatesError, match="strategy must be"):
            Settings.parse({"strategy": text})
    plan = plan_samples(Settings.parse({"strategy": "shallow,columns,dropout", "samples": 10}))
    assert Counter(planned.strategy for planned in plan) == {
        "shallow": 4,
        "columns": 3,
        "dropout": 3,
    }


def test_a_run_shows_which_strategy_found_what_and_dropout_combines(weights_file, tmp_path):
    (tmp_path / "x.a3m").write_bytes(clustered_a3m())
    options = {"weights": weights_file, "recycles": 0, "depths": 2}
    run = foldstates.sample(
        tmp_path / "x.a3m",
        tmp_path / "a",
        strategy="shallow+dropout,families",
        samples=4,
        **options,
    )
    sources = [row["source"] for row in read_tsv(run.folder / "samples.tsv")]
    assert sources == ["shallow+dropout", "families"] * 2
    for state, row in zip(run.states, read_tsv(run.folder / "states.tsv"), strict=True):
        counts = Counter(sources[run.samples.index(path)] for path in state.samples)
        assert set(row["found_by"].split(", ")) == {f"{name} {n}" for name, n in counts.items()}
    assert "shallow+dropout" in (run.folder / "report/landscape.svg").read_text()
    assert "Wayment-Steele" in (run.folder / "report.html").read_text()
    assert (run.folder / "report/msa_coverage.svg").exists()
    plain = foldstates.sample(
        tmp_path / "x.a3m", tmp_path / "b", strategy="shallow", samples=1, **options
    )
    assert plain.samples[0].read_bytes() != run.samples[0].read_bytes()
