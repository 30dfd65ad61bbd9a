"""Reading and checking weight files."""

import os
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldstates import FoldStatesError
from foldstates.network.checkpoint import checked, read_checkpoint
from foldstates.network.packing import parameter_shapes

from .support.inputs import read_tsv
from .support.standin import CASES

FORMS = sorted((CASES / "checkpoint-forms").iterdir())
MODULE = "alphafold/alphafold_iteration/evoformer/left_single"


@pytest.mark.parametrize("path", FORMS, ids=lambda path: path.stem)
def test_each_form_gives_what_numpy_reads_from_the_plain_one(path):
    with warnings.catch_warnings(action="ignore"):
        expected = np.load(CASES / "checkpoint-forms/numpy_leaves.npy", allow_pickle=True)
    np.testing.assert_equal(read_checkpoint(path), expected)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_byte_order_and_memory_order_survive(protocol, tmp_path):
    values = np.arange(6, dtype="<f4").reshape(2, 3)
    saved = {"m": {"c": values, "fortran": np.asfortranarray(values), "big": values.astype(">f4")}}
    (tmp_path / "w").write_bytes(pickle.dumps(saved, protocol))
    np.testing.assert_equal(read_checkpoint(tmp_path / "w"), saved)


@pytest.mark.parametrize("save", [pickle.dump, lambda content, file: np.save(file, content)])
def test_another_callable_is_refused_and_not_run(save, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with open(tmp_path / "w", "wb") as file:
        save({MODULE: {"bias": MakesAFolder()}}, file)
    with pytest.raises(FoldStatesError, match=r"asks to run \w+\.mkdir"):
        read_checkpoint(tmp_path / "w")
    assert not (tmp_path / "ran").exists()


@given(st.sampled_from(FORMS), st.floats(0, 0.99))
def test_a_cut_file_gives_a_message(tmp_path_factory, form, share):
    path = tmp_path_factory.getbasetemp() / "cut.npy"
    path.write_bytes(form.read_bytes()[: int(share * form.stat().st_size)])
    with pytest.raises(FoldStatesError, match="not a usable checkpoint"):
        read_checkpoint(path)


def test_the_network_reads_the_published_layout():
    published = {
        (row["module"], row["name"]): tuple(map(int, row["shape"].split("x")))
        for row in read_tsv(CASES / "parameters.tsv")
        if "masked_msa_head" not in row["module"]
    }
    assert parameter_shapes() == published


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "m/w is missing"),
        ({"w": np.ones(3)}, r"shape \(3,\), not \(2,\)"),
        ({"w": np.array([1, np.nan])}, "not finite"),
        ({"w": np.array([1, np.inf])}, "not finite"),
        ({"w": np.array(["a", "b"])}, "floating-point"),
        ({"w": np.ones(2), "v": np.ones(2)}, "m/v is not part of"),
    ],
)
def test_a_wrong_parameter_is_named(arrays, message, tmp_path):
    with pytest.raises(FoldStatesError, match=message):
        checked({"m": arrays}, {("m", "w"): (2,)}, tmp_path)
