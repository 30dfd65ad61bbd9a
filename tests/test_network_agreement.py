"""The network against the Cfold authors' recorded outputs, and against ColabFold's code."""

import jax
import numpy as np
import pytest

import foldstates
from foldstates.cli.main import main
from foldstates.engines.network import NetworkEngine
from foldstates.engines.plan import plan_samples
from foldstates.msa.draw import Draw
from foldstates.network import device
from foldstates.network.embedding import target_features
from foldstates.network.features import Features, make_features
from foldstates.network.model import Network
from foldstates.runs.job import job_from_files
from foldstates.structures.reading import read_prediction
from foldstates.structures.residues import HAS_ATOM
from foldstates_client.settings import Settings

from .support.colabfold_network import ColabFoldNetwork
from .support.inputs import mutant_a3m, read_msa
from .support.standin import CASES, flattened, standin_parameters

TOLERANCE = 0.005


def worst_miss(positions, expected, mask):
    return np.linalg.norm(np.asarray(positions) - expected, axis=-1)[mask].max()


def recorded(name):
    case = np.load(CASES / f"{name}.npz")
    msa = read_msa(CASES / f"{name}.a3m")
    draw = Draw(case["centre_rows"], case["masked_centres"], case["extra_rows"])
    return case, msa, Features.stacked([make_features(msa, draw)])


@pytest.fixture(scope="module")
def cfold(parameters):
    return Network(parameters, "replace", "float32")


@pytest.mark.parametrize("name", ["masked", "no_extra", "one_centre", "query_only"])
def test_reference_case(name, cfold):
    case, msa, features = recorded(name)
    np.testing.assert_array_equal(msa.tokens, case["msa"])
    np.testing.assert_array_equal(msa.deletions, case["deletions"])
    np.testing.assert_allclose(features.centres[0], case["msa_feat"], atol=1e-6)
    types = jax.numpy.asarray(features.residue_types[0])
    np.testing.assert_array_equal(target_features(types), case["target_feat"])

    predictions = list(cfold.passes([features] * 4))
    for recycles in (0, 3):
        ours, suffix = predictions[recycles], f"_r{recycles}"
        assert (
            worst_miss(ours.positions[0], case["positions" + suffix], case["atom_mask"]) < TOLERANCE
        )
        np.testing.assert_allclose(ours.plddt[0], case["plddt" + suffix], atol=0.01)
        np.testing.assert_allclose(ours.single[0, :, :32], case["single" + suffix], atol=0.002)
        np.testing.assert_allclose(ours.pair[0, ..., :4], case["pair" + suffix], atol=0.002)
        logits = cfold.distogram_logits(ours)[0, 0]
        np.testing.assert_allclose(logits, case["distogram" + suffix], atol=0.002)


@pytest.mark.parametrize("recycles", [0, 3])
@pytest.mark.parametrize("name", ["no_extra", "one_centre", "query_only"])
def test_reference_case_through_the_command_line(name, recycles, weights_file, tmp_path):
    case = np.load(CASES / f"{name}.npz")
    options = f"--depths {case['clusters']} --samples 1 --mask-fraction 0 --recycles {recycles}"
    files = [CASES / f"{name}.a3m", "--weights", weights_file, "--out", tmp_path]
    assert main(["sample", *map(str, files), *options.split()]) == 0
    (written,) = (tmp_path / "samples").iterdir()
    sample = read_prediction(written)
    assert (
        worst_miss(sample.positions, case[f"positions_r{recycles}"], case["atom_mask"]) < TOLERANCE
    )
    np.testing.assert_allclose(sample.plddt, case[f"plddt_r{recycles}"], atol=0.01)


def test_chunks_do_not_change_the_result(parameters, monkeypatch):
    monkeypatch.setattr(device, "chunk_budget", lambda _: 5_000)
    case, _, features = recorded("masked")
    (prediction,) = Network(parameters, "replace", "float32").passes([features])
    assert worst_miss(prediction.positions[0], case["positions_r0"], case["atom_mask"]) < TOLERANCE


def test_bfloat16_is_no_further_off_than_colabfolds(parameters):
    case, _, features = recorded("masked")
    with jax.numpy_rank_promotion("raise"):
        (prediction,) = Network(parameters, "replace", "bfloat16").passes([features])
    assert prediction.pair.dtype == "bfloat16"
    misses = np.linalg.norm(prediction.positions[0] - case["positions_r0"], axis=-1)[
        case["atom_mask"]
    ]
    # ColabFold's bfloat16 misses this case by 0.3 Å on average and 0.9 Å at most.
    assert misses.mean() < 0.3
    assert misses.max() < 0.9


def test_alphafold2_engine_agrees_with_colabfold_over_six_recycles(tmp_path):
    other_parameters = standin_parameters(salt="another set")
    np.savez(tmp_path / "weights.npz", **flattened(other_parameters))
    # Every residue type, and a length that is no multiple of a vector's.
    (tmp_path / "msa.a3m").write_bytes(mutant_a3m("MARNDCQEGHILKXMFPSTWYVGSAKLEDPW", rows=90))
    options = {"engine": "alphafold2", "weights": tmp_path / "weights.npz", "depths": 7}
    options |= {"samples": 1, "recycles": 6}
    run = foldstates.sample(tmp_path / "msa.a3m", tmp_path / "run", **options)

    job = job_from_files(tmp_path / "msa.a3m", None, [], Settings.parse(options))
    engine = NetworkEngine(job.chain, job.msa, job.settings, print)
    features = list(engine.features_by_pass(plan_samples(job.settings)[0]))
    assert len(features) == 7
    assert not np.array_equal(features[0].centres, features[1].centres), "AlphaFold2 draws anew"
    *_, last = ColabFoldNetwork(other_parameters, bfloat16=False, subbatch_size=128).passes(
        features
    )

    sample = read_prediction(run.samples[0])
    known = HAS_ATOM[job.chain.types] & (job.chain.types < 20)[:, None]
    expected = np.asarray(last["structure_module"]["final_atom_positions"])
    assert worst_miss(sample.positions, expected, known) < TOLERANCE
    np.testing.assert_allclose(sample.plddt, last["plddt"], atol=0.01)
    (tmp_path / "weights.npz").unlink()
