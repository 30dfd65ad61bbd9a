"""Runs on the GPU's path, interpreted: what they compile, and how they survive bad kernels."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foldstates
from foldstates.network.buckets import depth_bucket, length_bucket
from foldstates.places import cache_folder
from foldstates.structures.reading import read_chain, read_prediction

from .support import rigged
from .support.inputs import OPEN_KINASE, mutant_a3m
from .support.standin import with_fewer_blocks, write_pickle

PIECE = read_chain(OPEN_KINASE).sequence[:21]


@pytest.fixture(scope="module")
def few_blocks(parameters, tmp_path_factory):
    few = with_fewer_blocks(parameters, rigged.EVOFORMER_BLOCKS, rigged.EXTRA_BLOCKS)
    return write_pickle(few, tmp_path_factory.mktemp("weights") / "few.npy")


@pytest.fixture
def sample(few_blocks, tmp_path, monkeypatch):
    def run(name, a3m=None, fault=None, **options):
        rigged.rig(monkeypatch, tmp_path / f"{name}-site", fault)
        (msa := tmp_path / f"{name}.a3m").write_bytes(a3m or mutant_a3m(PIECE, 30))
        options = {"depths": 16, "samples": 5, "recycles": 0, "weights": few_blocks} | options
        events = []
        made = foldstates.sample(msa, tmp_path / name, on_event=events.append, **options)
        return made, " ".join(event["text"] for event in events if event["type"] == "notice")

    return run


def assert_same_samples(run, exact):
    for paths in zip(run.samples, exact.samples, strict=True):
        ours, theirs = (read_prediction(path).alpha_carbons for path in paths)
        assert np.linalg.norm(ours - theirs, axis=-1).mean() < 0.3


def doctor_on_kernels():
    said = subprocess.check_output([sys.executable, "-m", "foldstates", "doctor", "--json"])
    return next(one["text"] for one in json.loads(said)["checks"] if one["name"] == "Kernels")


def test_a_run_names_its_kernels_and_its_relatives_compile_nothing(sample):
    run, said = sample("first")
    assert (run.record["kernels"], run.record["precision"]) == ("interpreted", "bfloat16")
    assert "not used" not in said
    assert doctor_on_kernels() == "Interpreted, and they agree with plain XLA."
    exact, _ = sample("exact", precision="float32")
    assert exact.record["kernels"] == "plain"
    assert_same_samples(run, exact)

    compiled = set(cache_folder().glob("compiled/*.program"))
    random = np.random.default_rng(0)
    founders = ["".join(random.permutation(list(PIECE))) for _ in range(3)]
    kin = [f[:n] + "W" + f[n + 1 :] for size, f in enumerate(founders, 5) for n in range(size)]
    in_families = "".join(f">{n}\n{row}\n" for n, row in enumerate([PIECE, *kin])).encode()
    for name, a3m, options in (
        ("mutant", mutant_a3m(PIECE.replace("K", "A"), 33), {}),
        ("trimmed", mutant_a3m(PIECE[:15], 30), {}),  # It belongs to the bucket below.
        ("families", in_families, {"strategy": "families", "depths": None, "samples": None}),
    ):
        relative, said = sample(name, a3m, **{"samples": 2} | options)
        assert relative.record["kernels"] == "interpreted"
        assert len(relative.samples) > 1
        assert "Checking" not in said
        assert set(cache_folder().glob("compiled/*.program")) == compiled, name


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (rigged.fatal_kernel, "their check ended early"),
        (rigged.kernel_that_forgets_padding, "they give wrong numbers in columns."),
    ],
)
def test_a_bad_kernel_fails_its_check_once_and_plain_xla_makes_the_run(
    fault, reason, sample, tmp_path, monkeypatch
):
    monkeypatch.setenv("FOLDSTATES_HOME", str(tmp_path / "home"))
    run, said = sample("run", fault=fault)
    assert f"The fast kernels are not used: {reason}" in said
    assert (run.record["kernels"], len(run.samples)) == ("plain", 5)
    _, said = sample("again", samples=1)
    assert reason in said
    assert "Checking" not in said
    assert reason in doctor_on_kernels()


@pytest.mark.parametrize("fault", [rigged.death_in_a_run, rigged.nans_in_a_run])
def test_a_run_that_crashes_on_the_kernels_finishes_on_plain_xla(fault, sample):
    run, said = sample("run", fault=fault)
    assert "The fast kernels are not used: this run crashed on them" in said
    assert run.record["kernels"] == "interpreted+plain"
    assert_same_samples(run, sample("exact", precision="float32")[0])


def test_lengths_need_few_buckets_and_little_padding():
    lengths = range(50, 1001)
    assert len(set(map(length_bucket, lengths))) <= 30
    assert all(0 <= length_bucket(n) - n < 0.09 * n + 8 for n in lengths)


@given(st.integers(1, 5120))
def test_a_depth_fits_its_bucket_and_a_familys_is_a_standard_one(depth):
    assert depth <= depth_bucket(depth) <= max(16, 2 * depth)
    assert depth > 512 or depth_bucket(depth) in (16, 32, 64, 128, 256, 512)
