"""A network of few blocks, in this process and in its children, whose kernels may be spoilt."""

import os
from dataclasses import replace
from pathlib import Path

from foldstates.network.blocks import BLOCKS
from foldstates_weights import CATALOGUE

EVOFORMER_BLOCKS, EXTRA_BLOCKS, EXTRA_ROWS = 2, 1, 64


def shrink(setitem=dict.__setitem__):
    setitem(BLOCKS, "evoformer_iteration", EVOFORMER_BLOCKS)
    setitem(BLOCKS, "extra_msa_stack", EXTRA_BLOCKS)
    setitem(CATALOGUE, "cfold", replace(CATALOGUE["cfold"], extra_rows=EXTRA_ROWS))


def rig(monkeypatch, folder, fault=None):
    """`fault` is one of the functions below."""
    shrink(monkeypatch.setitem)
    folder.mkdir(exist_ok=True)
    calls = ["shrink", fault.__name__] if fault else ["shrink"]
    lines = ["from tests.support import rigged", *(f"rigged.{call}()" for call in calls)]
    (folder / "sitecustomize.py").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(Path(__file__).parents[2])]))
    monkeypatch.setenv("FOLDSTATES_KERNELS", "interpreted")


def fatal_kernel():
    from foldstates.network.fused import outer_product

    outer_product._kernel = lambda *_, **__: os.abort()


def kernel_that_forgets_padding():
    """It is right for a sample that fills its bucket."""
    from foldstates.network.fused import check, layers

    real = layers.add_global_attention
    layers.add_global_attention = lambda msa, weights, rows: real(msa, weights, rows * 0 + len(msa))
    check._SMALL = [check.Case("extra_msa_stack", 16, 16, False)]


def _at_the_second_batch(happen):
    from foldstates.network.model import Folding

    real, batches = Folding.next_pass, iter(range(1000))

    def next_pass(folding, features):
        made = real(folding, features)
        return happen(made) if folding._network.compute.padded and next(batches) else made

    Folding.next_pass = next_pass


def death_in_a_run():
    import time

    _at_the_second_batch(lambda _: time.sleep(1) or os.abort())  # The first is on disk by then.


def nans_in_a_run():
    _at_the_second_batch(
        lambda made: {seed: p._replace(plddt=p.plddt * float("nan")) for seed, p in made.items()}
    )
