"""What a GPU would use, as far as a CPU can run it: batches, compiling, lanes, resting."""

import os
import subprocess
import sys
import threading
import time
from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldstates
from foldstates.engines.lanes import in_lanes
from foldstates.engines.pace import Pace
from foldstates.network import compiled, device
from foldstates.network.cost import filling_batch, smaller_batch
from foldstates.network.features import NearestCentres
from foldstates.network.model import Folding
from foldstates.network.plain.chunks import Chunks
from foldstates.network.stages import Stage, planned_bytes
from foldstates.structures.reading import read_prediction
from foldstates.worker import Worker

from .support import rigged
from .support.inputs import SMALL_MSA
from .support.network import EXACT
from .support.standin import CASES, with_fewer_blocks, write_pickle

PADDED = EXACT._replace(padded=True)


@pytest.fixture
def sample(parameters, tmp_path, monkeypatch):
    """A run of a few blocks in float32. `batched`, it is made as on an old card."""
    rigged.shrink(monkeypatch.setitem)
    few = with_fewer_blocks(parameters, rigged.EVOFORMER_BLOCKS, rigged.EXTRA_BLOCKS)
    weights = write_pickle(few, tmp_path / "few.npy")

    def run(name, batched, **options):
        compute = PADDED if batched else EXACT
        monkeypatch.setattr("foldstates.engines.network.chosen_compute", lambda *_, **__: compute)
        options = {"weights": weights, "samples": 5, "recycles": 1, "depths": 4} | options
        return foldstates.sample(CASES / "masked.a3m", tmp_path / name, **options)

    return run


def watch_batches(monkeypatch, most=99):
    """The size of each pass's batch. Memory runs out for more than `most`."""
    sizes, real = [], Folding.next_pass

    def next_pass(folding, features):
        if len(features) > most:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        sizes.append(len(features))
        return real(folding, features)

    monkeypatch.setattr(Folding, "next_pass", next_pass)
    return sizes


def assert_same_samples(first, second):
    for paths in zip(first.samples, second.samples, strict=True):
        np.testing.assert_allclose(*(read_prediction(p).positions for p in paths), atol=0.005)


@pytest.mark.parametrize("strategy", ["clustering", "shallow+dropout"])
def test_batches_give_the_samples_that_come_one_by_one(strategy, sample, monkeypatch):
    alone, sizes = sample("alone", False, strategy=strategy), watch_batches(monkeypatch)
    assert_same_samples(alone, sample("together", True, strategy=strategy))
    assert sizes == [4, 4, 1, 1]


def test_running_out_of_memory_halves_the_batch(sample, monkeypatch):
    whole, sizes, events = sample("whole", True), watch_batches(monkeypatch, most=3), []
    assert_same_samples(whole, sample("halved", True, on_event=events.append))
    assert sizes == [2, 2, 2, 2, 1, 1]
    assert any("Memory ran out" in event.get("text", "") for event in events)


def test_a_depth_that_is_compiled_does_not_wait_for_one_that_is_not(sample, monkeypatch):
    real, sampled, order = compiled._load_or_compile, threading.Event(), []

    def slowly(recipe, *rest):
        assert getattr(recipe, "rows", 0) != 16 or sampled.wait(100)
        return real(recipe, *rest)

    def note(event):
        if event["type"] == "sample":
            order.append(event["number"])
            sampled.set()

    monkeypatch.setattr(compiled, "_load_or_compile", slowly)
    monkeypatch.setattr(compiled, "_loaded", type(compiled._loaded)())
    sample("run", True, depths="4,20", samples=2, on_event=note)
    assert order == [2, 1]


def test_a_batch_shrinks_until_the_compilers_plan_fits(monkeypatch):
    rigged.shrink(monkeypatch.setitem)
    stage, on = Stage("distogram", PADDED, 64, batch=13, memory=10**10), device.current_device()
    whole = stage.compiled(on)
    memory = planned_bytes(whole.run) // 3
    smaller = stage._replace(memory=memory).compiled(on)
    assert (whole.batch, smaller.batch) == (13, 4)
    assert planned_bytes(smaller.run) <= memory


def test_a_stored_program_is_not_traced_again_unless_it_is_damaged(monkeypatch):
    recipe, on, traced, real = NearestCentres(11), device.host(), [], NearestCentres.compiled
    monkeypatch.setattr(NearestCentres, "compiled", lambda *a: traced.append(1) or real(*a))
    for times, damaged in ((1, False), (1, True), (2, False), (2, False)):
        compiled._loaded.clear()
        compiled.requested(recipe, on).result()
        assert len(traced) == times
        if damaged:
            compiled._file(recipe, on).write_bytes(b"cut short")


def test_the_estimate_follows_the_pace_of_the_nearest_length(monkeypatch):
    compute, clock = EXACT._replace(budget=1), map(float, [0, 2, 10, 12, 20, 21])
    monkeypatch.setattr("foldstates.engines.pace.time", SimpleNamespace(monotonic=clock.__next__))
    short, long = Pace(compute, 50, cards=1), Pace(compute, 400, cards=1)
    with short.working(10.0), short.working(10.0):  # Two lanes at once, and later one.
        pass
    with short.working(20.0):
        pass
    with long.working(70.0):
        pass
    short.keep()
    long.keep()
    assert [Pace(compute, n, 1).operations_per_second() for n in (90, 250)] == [10, 70]


ON_TWO_DEVICES = """
import sys, jax, foldstates
from foldstates.network import device
from foldstates.network.model import Folding
device.lanes = lambda _: jax.devices()
real = Folding.next_pass
def next_pass(folding, features):
    made = real(folding, features)
    print(*(folded.plddt.device.id for folded in folding._folded.values()))
    return made
Folding.next_pass = next_pass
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


@given(st.integers(8, 1200), st.integers(1, 5120), st.integers(1, 150), st.floats(0, 0.999))
def test_a_batch_leaves_few_places_empty_and_can_always_shrink(residues, rows, cores, share):
    size = filling_batch(residues, rows, cores)
    assert -13 % size < -(-13 // size)
    assert size <= filling_batch(residues, rows, 2 * cores) <= 13
    assert size == 1 or 1 <= smaller_batch(size, share) < size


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
