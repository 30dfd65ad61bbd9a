"""Plans, seeds and dropout."""

import re
from collections import Counter

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldstates
from foldstates import FoldStatesError
from foldstates.engines.plan import plan_samples
from foldstates.msa.draw import draw_rows
from foldstates.msa.reading import parse_msa
from foldstates.network import device
from foldstates.network.cost import bytes_needed
from foldstates.network.evoformer import dropout_factors
from foldstates.network.features import make_features
from foldstates.network.seam import Live
from foldstates.runs.pipeline import complete_run
from foldstates_client.settings import Settings

from .support.inputs import SMALL_MSA, mutant_a3m
from .support.standin import CASES


def depths(**options):
    return [planned.depth for planned in plan_samples(Settings.parse(options))]


def test_presets():
    assert Counter(depths(preset="paper")) == dict.fromkeys(
        (16, 32, 64, 128, 256, 512, 1024, 5120), 13
    )
    assert Counter(depths()) == dict.fromkeys((16, 32, 64, 128, 256, 512), 13)
    assert depths(preset="quick") == [16, 32, 64] * 4
    assert depths(preset="paper", strategy="dropout") == [128] * 100


def test_cheap_and_varied_samples_come_first():
    paper = depths(preset="paper")
    assert paper[:52] == [16, 32, 64, 128] * 13
    assert set(paper[-26:]) == {1024, 5120}


@given(st.sets(st.integers(1, 5120), min_size=1, max_size=9), st.integers(1, 200))
def test_any_number_of_samples_is_shared_evenly(chosen, total):
    made = depths(depths=sorted(chosen), samples=total)
    counts = [made.count(depth) for depth in chosen]
    assert sum(counts) == len(made) == total
    assert max(counts) - min(counts) <= 1


@pytest.mark.parametrize(
    ("msa", "options"),
    [
        (CASES / "no_extra.a3m", {"strategy": "clustering", "depths": 16}),
        (CASES / "no_extra.a3m", {"strategy": "clustering", "depths": 4, "mask_fraction": 0}),
        (SMALL_MSA, {"strategy": "dropout", "mask_fraction": 0}),
    ],
    ids=["masking alone", "choice of rows alone", "dropout alone"],
)
def test_one_seed_repeats_and_two_differ(msa, options, weights_file, tmp_path):
    def samples(name, **more):
        run = foldstates.sample(
            msa, tmp_path / name, weights=weights_file, recycles=0, **options, **more
        )
        return [path.read_text() for path in run.samples]

    first, second = samples("a", seed=1, samples=2)
    assert first != second
    assert samples("b", seed=1, samples=1) == [first]
    assert samples("c", seed=2, samples=1)[0] not in (first, second)


def test_seven_samples_are_seven(weights_file, tmp_path):
    run = foldstates.sample(SMALL_MSA, tmp_path, weights=weights_file, samples=7, recycles=0)
    assert len(list((tmp_path / "samples").iterdir())) == 7
    assert sum(len(state.samples) for state in run.states) == 7
    assert not any(state.reliable for state in run.states)


def test_dropout_has_the_papers_rates_keeps_the_mean_and_ignores_padding():
    factors, padded = (dropout_factors(jax.random.key(0), Live(3, 200), n, 256) for n in (200, 216))
    for rate, own, with_padding in zip([0.15, *[0.25] * 4], factors, padded, strict=True):
        assert (own == 0).mean() == pytest.approx(rate, abs=0.01)
        assert own.mean() == pytest.approx(1, abs=0.015)
        np.testing.assert_array_equal(with_padding[:200], own)
    assert len({own.tobytes() for own in factors}) == 5


def test_early_stop_leaves_off_after_the_pass_that_moved_little(weights_file, tmp_path):
    def made(name, **options):
        options |= {"weights": weights_file, "samples": 1}
        return foldstates.sample(SMALL_MSA, tmp_path / name, **options).samples[0].read_bytes()

    assert made("loose", early_stop=10) == made("two passes", recycles=1) != made("four passes")
    assert made("strict", early_stop=0.001) == made("four passes")


def test_a_run_resumes_in_its_own_precision_whatever_the_default(
    weights_file, tmp_path, monkeypatch
):
    def run(name, default):
        monkeypatch.setattr(device, "default_precision", lambda: default)
        options = {"weights": weights_file, "samples": 2, "recycles": 0}
        return foldstates.sample(SMALL_MSA, tmp_path / name, **options)

    last = run("stored", "float32").samples[-1]
    content = last.read_bytes()
    last.unlink()
    assert run("stored", "bfloat16").record["precision"] == "float32"
    assert last.read_bytes() == content != run("new", "bfloat16").samples[-1].read_bytes()


def test_a_job_that_cannot_fit_is_refused_with_what_would(tmp_path, monkeypatch):
    monkeypatch.setattr(device, "memory_bytes", lambda: 2 * 10**9)
    (tmp_path / "x.a3m").write_bytes(mutant_a3m("ACDEFGHIKL" * 20, rows=1100))
    with pytest.raises(FoldStatesError, match="200 residues at depth 1,024 need about") as refusal:
        foldstates.sample(tmp_path / "x.a3m", tmp_path / "run", depths="16,1024")
    length, depth = map(int, re.findall(r"up to (\d+)", str(refusal.value)))
    assert bytes_needed(length, 1024, 76) <= 2e9 < bytes_needed(length + 1, 1024, 76)
    assert bytes_needed(200, depth, 76) <= 2e9 < bytes_needed(200, depth + 1, 76)


@given(st.integers(0, 10**6), st.integers(1, 70), st.sampled_from([1, 2, 7, 12, 530]))
@settings(max_examples=10)
def test_profiles_equal_those_counted_one_row_at_a_time(seed, length, depth):
    random = np.random.default_rng(seed)
    query = "".join(random.choice(list("ACDX"), length))
    msa = parse_msa(mutant_a3m(query, rows=depth + 28, seed=seed), "x")
    draw = draw_rows(msa, depth=depth, extra_depth=5, mask_fraction=0.3, random=random)
    centres = draw.masked_centres
    counts = np.eye(23)[centres]
    for row in set(range(msa.depth)) - set(draw.centre_rows.tolist()):
        shared = ((centres == msa.tokens[row]) & (centres < 21)).sum(axis=1)
        counts[shared.argmax()] += np.eye(23)[msa.tokens[row]]
    expected = counts / counts.sum(axis=-1, keepdims=True)
    np.testing.assert_allclose(make_features(msa, draw).centres[..., 25:48], expected, atol=1e-5)


@pytest.mark.parametrize(("seconds_each", "updated_at"), [(5, [1, 2, 3, 4, 5]), (0.2, [1, 3, 5])])
def test_states_follow_each_slow_sample_and_every_few_quick_ones(
    seconds_each, updated_at, tmp_path
):
    made, updates = [], []

    def sampler(_step, _path, report):
        for number in range(1, 6):
            made.append(number)
            left = seconds_each * (5 - number)
            report({"type": "progress", "done": number, "total": 5, "seconds_left": left})
            report({"type": "sample", "number": number})

    def analyst(_step, _path, report):
        updates.append(len(made))
        report({"type": "states", "samples": len(made)})

    complete_run(tmp_path, lambda event: None, sampler=sampler, analyst=analyst)
    assert updates[1:-2] == updated_at  # One step comes before the samples, and two after.
