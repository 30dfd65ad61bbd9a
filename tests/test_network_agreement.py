"""The network against the Cfold authors' recorded outputs, and against ColabFold's code."""

import jax
import numpy as np
import pytest

import foldstates
from foldstates.cli.main import main
from foldstates.engines.network import NetworkEngine
from foldstates.engines.plan import plan_samples
from foldstates.network.embedding import target_features
from foldstates.runs.job import job_from_files
from foldstates.structures.reading import read_prediction
from foldstates.structures.residues import HAS_ATOM
from foldstates_client.settings import Settings

from .support.colabfold_network import ColabFoldNetwork
from .support.inputs import mutant_a3m
from .support.network import EXACT, folding, recorded
from .support.standin import CASES, flattened, standin_parameters

TOLERANCE = 0.005


def worst_miss(positions, expected, mask):
    return np.linalg.norm(np.asarray(positions) - expected, axis=-1)[mask].max()


@pytest.mark.parametrize("name", ["masked", "no_extra", "one_centre", "query_only"])
def test_reference_case(name, parameters):
    case, msa, features = recorded(name)
    np.testing.assert_array_equal(msa.tokens, case["msa"])
    np.testing.assert_array_equal(msa.deletions, case["deletions"])
    np.testing.assert_allclose(features.centres, case["msa_feat"], atol=1e-6)
    types = jax.numpy.asarray(features.residue_types)
    np.testing.assert_array_equal(target_features(types), case["target_feat"])

    passes = folding(parameters, features)
    for recycles in range(4):
        (ours,), suffix = passes.next_pass({0: features}).values(), f"_r{recycles}"
        if recycles in (0, 3):
            expected = case["positions" + suffix]
            assert worst_miss(ours.positions, expected, case["atom_mask"]) < TOLERANCE
            np.testing.assert_allclose(ours.plddt, case["plddt" + suffix], atol=0.01)
            single, pair = passes.representations(0)
            np.testing.assert_allclose(single[:, :32], case["single" + suffix], atol=0.002)
            np.testing.assert_allclose(pair[..., :4], case["pair" + suffix], atol=0.002)
            logits = passes.distogram_logits(0)[0]
            np.testing.assert_allclose(logits, case["distogram" + suffix], atol=0.002)


@pytest.mark.parametrize("recycles", [0, 3])
@pytest.mark.parametrize("name", ["no_extra", "one_centre", "query_only"])
def test_reference_case_through_the_command_line(name, recycles, weights_file, tmp_path):
    case = np.load(CASES / f"{name}.npz")
    options = f"--depths {case['clusters']} --samples 1 --mask-fraction 0 --recycles {recycles}"
    options += " --precision float32"
    files = [CASES / f"{name}.a3m", "--weights", weights_file, "--out", tmp_path]
    assert main(["sample", *map(str, files), *options.split()]) == 0
    (written,) = (tmp_path / "samples").iterdir()
    sample = read_prediction(written)
    assert (
        worst_miss(sample.positions, case[f"positions_r{recycles}"], case["atom_mask"]) < TOLERANCE
    )
    np.testing.assert_allclose(sample.plddt, case[f"plddt_r{recycles}"], atol=0.01)


@pytest.mark.parametrize("how", [{"budget": 5_000}, {"padded": True}], ids=["chunks", "padding"])
@pytest.mark.parametrize("name", ["masked", "query_only"])
def test_the_way_of_computing_does_not_change_the_result(name, how, parameters):
    case, _, features = recorded(name)
    passes = folding(parameters, features, EXACT._replace(**how))
    (prediction,) = passes.next_pass({0: features}).values()
    assert worst_miss(prediction.positions, case["positions_r0"], case["atom_mask"]) < TOLERANCE


def test_bfloat16_is_less_far_off_than_colabfolds(parameters):
    case, _, features = recorded("masked")
    passes = folding(parameters, features, EXACT._replace(dtype="bfloat16"))
    (prediction,) = passes.next_pass({0: features}).values()
    misses = np.linalg.norm(prediction.positions - case["positions_r0"], axis=-1)[case["atom_mask"]]
    # ColabFold's bfloat16 misses this case by 0.3 Å on average and 0.9 Å at most.
    assert misses.mean() < 0.3
    assert misses.max() < 0.9


def test_alphafold2_engine_agrees_with_colabfold_over_six_recycles(tmp_path):
    other_parameters = standin_parameters(salt="another set")
    np.savez(tmp_path / "weights.npz", **flattened(other_parameters))
    # Every residue type, and a length that is no multiple of a vector's.
    (tmp_path / "msa.a3m").write_bytes(mutant_a3m("MARNDCQEGHILKXMFPSTWYVGSAKLEDPW", rows=90))
    options = {"engine": "alphafold2", "weights": tmp_path / "weights.npz", "depths": 7}
    options |= {"samples": 1, "recycles": 6, "precision": "float32"}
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
