"""What a GPU would use, as far as a CPU can run it: kernels, batches, lanes, resting."""

import os
import subprocess
import sys
import threading
import time
from functools import partial

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldstates
from foldstates.engines.lanes import in_lanes
from foldstates.network import device, fused
from foldstates.network.chunks import Chunks
from foldstates.network.cost import batch_size, bytes_needed
from foldstates.network.kernels import Compute, plain_attention
from foldstates.network.model import Network
from foldstates.runs.worker import Worker
from foldstates.structures.reading import read_prediction

from .support.inputs import SMALL_MSA
from .test_network_agreement import recorded

PLAIN = Compute("bfloat16", 2**20)


def verdict(operation, kernel, length=21):
    return fused.verdict(operation, kernel, PLAIN, device.current_device(), length, 2)


def test_cuequivariance_is_called_rightly():
    assert verdict("biased_attention", fused.cuequivariance_attention).agrees
    assert verdict("triangle_update", fused.cuequivariance_triangle_update).agrees


def test_cudnn_is_refused_on_a_cpu_and_its_call_is_right(monkeypatch):
    refused = verdict("biased_attention", fused.cudnn_attention)
    assert not refused.agrees
    assert refused.failure
    real = jax.nn.dot_product_attention
    monkeypatch.setattr(
        jax.nn, "dot_product_attention", lambda *arrays, scale, **_: real(*arrays, scale=scale)
    )
    for operation in ("biased_attention", "column_attention"):
        assert verdict(operation, fused.cudnn_attention, length=13).agrees


def without_bias(query, key, value, bias, budget):
    return plain_attention(query, key, value, None, budget)


def one_nan(*arguments):
    return plain_attention(*arguments).at[0, 0, 0, 0].set(np.nan)


def wrong_on_small_heads(query, *others):
    return plain_attention(query * (0.9 if query.shape[-1] == 8 else 1), *others)


def test_a_kernel_that_disagrees_is_passed_over(monkeypatch):
    wrong = (without_bias, one_nan, wrong_on_small_heads)
    candidates = {"biased_attention": (*wrong, fused.cuequivariance_attention)}
    monkeypatch.setattr(fused, "CANDIDATES", candidates)
    chosen = fused.with_agreeing_kernels(PLAIN, device.current_device(), 21, 4, 2)
    assert chosen == PLAIN._replace(biased_attention=fused.cuequivariance_attention)


def test_the_network_on_fused_kernels_is_no_further_off_than_colabfolds(parameters, monkeypatch):
    monkeypatch.setattr(device, "wants_fused_kernels", lambda: True)
    case, _, features = recorded("masked")
    chosen = fused.with_agreeing_kernels(PLAIN, device.current_device(), 24, 32, 1)
    assert chosen.triangle_update is fused.cuequivariance_triangle_update
    (prediction,) = Network(parameters, "replace", "bfloat16").passes([features])
    misses = np.linalg.norm(prediction.positions[0] - case["positions_r0"], axis=-1)
    assert misses[case["atom_mask"]].mean() < 0.3
    assert misses[case["atom_mask"]].max() < 0.9


def test_xla_knows_the_gpu_options():
    assert jax.jit(lambda x: x + 1, compiler_options=device.GPU_COMPILER_OPTIONS)(1) == 2


@pytest.mark.parametrize("strategy", ["clustering", "dropout"])
def test_batches_give_the_samples_that_come_one_by_one(
    strategy, weights_file, tmp_path, monkeypatch
):
    options = {"weights": weights_file, "samples": 3, "recycles": 1, "strategy": strategy}
    alone = foldstates.sample(SMALL_MSA, tmp_path / "alone", depths=4, **options)
    sizes, real = [], Network.passes

    def passes(*arguments):
        for prediction in real(*arguments):
            sizes.append(len(prediction.plddt))
            yield prediction

    monkeypatch.setattr(Network, "passes", passes)
    monkeypatch.setattr(device, "gains_from_batches", lambda: True)
    monkeypatch.setattr("foldstates.network.cost._LARGEST_BATCH", 2)
    together = foldstates.sample(SMALL_MSA, tmp_path / "together", depths=4, **options)
    assert sizes == [2] * 4
    for paths in zip(alone.samples, together.samples, strict=True):
        np.testing.assert_allclose(*(read_prediction(p).positions for p in paths), atol=0.005)


ON_TWO_DEVICES = """
import sys, jax, foldstates
from foldstates.network import device
from foldstates.network.model import Network
device.lanes = lambda _: jax.devices()
real = Network.passes
def passes(*arguments):
    for prediction in real(*arguments):
        print(prediction.plddt.device.id)
        yield prediction
Network.passes = passes
foldstates.sample(*sys.argv[1:3], weights=sys.argv[3], samples=5, recycles=0, depths=4)
"""


def test_two_devices_share_a_run_and_give_the_same_samples(weights_file, tmp_path):
    command = [sys.executable, "-c", ON_TWO_DEVICES, SMALL_MSA, tmp_path / "two", weights_file]
    used = subprocess.check_output(
        command, text=True, env=os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    )
    assert set("".join(used.split())) == {"0", "1"}
    options = {"weights": weights_file, "samples": 5, "recycles": 0, "depths": 4}
    one = foldstates.sample(SMALL_MSA, tmp_path / "one", **options)
    two = foldstates.open_run(tmp_path / "two")
    assert [p.read_bytes() for p in one.samples] == [p.read_bytes() for p in two.samples]


@given(st.integers(5, 1200), st.integers(1, 5120), st.integers(1, 200), st.integers(4, 80))
def test_a_batch_fits_and_leaves_few_places_empty(residues, centres, samples, gigabytes):
    size = batch_size(residues, centres, 1024, samples=samples, memory=gigabytes * 10**9)
    assert 1 <= size <= samples
    assert size == 1 or size * bytes_needed(residues, centres, 1024) <= gigabytes * 10**9
    assert -samples % size < -(-samples // size)


@given(st.integers(1, 23), st.integers(1, 30), st.integers(0, 1))
@settings(max_examples=12)
def test_each_row_is_updated_once_whatever_the_chunks(rows, budget, axis):
    track = jax.numpy.arange(rows * 3.0).reshape(rows, 3).swapaxes(0, axis)
    chunks = Chunks.of(rows, 2, budget)
    np.testing.assert_array_equal(chunks.add_to(track, lambda part, _: part, axis), 2 * track)
    np.testing.assert_array_equal(chunks.stack(lambda take: take(track, axis), axis), track)


def test_the_next_task_is_prepared_while_every_lane_is_busy():
    third_prepared, busy = threading.Event(), set()

    def work(task, lane):
        assert lane not in busy
        busy.add(lane)
        assert third_prepared.wait(10)
        yield task
        busy.remove(lane)

    def prepare(task):
        if task == 3:
            third_prepared.set()
        return partial(work, task)

    assert sorted(in_lanes(range(1, 8), "ab", prepare)) == list(range(1, 8))


def test_after_an_error_the_task_under_way_finishes_and_no_other_starts():
    before, failing, third_prepared = threading.active_count(), threading.Event(), threading.Event()
    started, given = [], []

    def work(task, lane):
        started.append(task)
        if task == 2:
            assert third_prepared.wait(10)
            failing.set()
            raise ZeroDivisionError
        assert failing.wait(10)
        time.sleep(0.2)
        yield task

    def prepare(task):
        if task == 3:
            third_prepared.set()
        return partial(work, task)

    with pytest.raises(ZeroDivisionError):
        given.extend(in_lanes([1, 2, 3, 4], "ab", prepare))
    assert (sorted(started), given, threading.active_count()) == ([1, 2], [1], before)


def nothing(_argument, _report):
    pass


def test_an_idle_worker_gives_its_memory_back_but_a_used_one_stays_warm():
    worker = Worker("test")
    try:
        first = worker.pid
        worker.rest_after(0.3)
        worker.execute(nothing, None, print)
        time.sleep(0.6)
        assert worker.pid == first
        worker.rest_after(0.0)
        deadline = time.monotonic() + 10
        while worker.pid in (first, None) and time.monotonic() < deadline:
            time.sleep(0.01)
        worker.execute(nothing, None, print)
        assert worker.pid != first
    finally:
        worker.close()
