"""Folding from a distogram, and mending models."""

from dataclasses import replace

import numpy as np
import pytest
from Bio.PDB import MMCIFParser, PPBuilder

import foldstates
from foldstates.cli.main import main
from foldstates.states.comparison import score
from foldstates.structures.bonds import bonds, disulfides
from foldstates.structures.reading import read_chain, read_prediction
from foldstates.structures.residues import CB
from foldstates.structures.writing import to_mmcif
from foldstates.torsion.distogram import read_distogram
from foldstates.torsion.repair import repair

from .support.ensembles import OPEN, unpacked
from .support.geometry import clashes, noisy_distogram, peptide_errors, with_noise
from .support.inputs import SMALL_MSA, bond_lengths, read_tsv
from .support.standin import CASES
from .test_torsion import handedness


def assert_mended(given, mended):
    assert peptide_errors(mended).max() < 0.05
    assert clashes(mended) <= clashes(given) / 10
    assert np.sqrt(np.nanmean(np.square(mended.alpha_carbons - given.alpha_carbons)) * 3) < 1
    assert (handedness(mended) == handedness(OPEN)[0])[mended.present[:, CB]].all()


def test_adenylate_kinase_folds_from_noisy_distances_with_the_right_hand(tmp_path):
    np.savez(tmp_path / "adk.npz", **noisy_distogram(OPEN))
    assert (
        main(["fold", str(tmp_path / "adk.npz"), "--starts", "2", "--out", str(tmp_path / "x.cif")])
        == 0
    )
    folded = read_chain(tmp_path / "x.cif")
    assert score(folded, OPEN).tm_score > 0.95
    assert clashes(folded) == 0
    assert 1.2 < bond_lengths(folded).min() < bond_lengths(folded).max() < 1.85
    (peptide,) = PPBuilder().build_peptides(
        MMCIFParser(QUIET=True).get_structure("", tmp_path / "x.cif")
    )
    assert np.mean([phi < 0 for phi, _ in peptide.get_phi_psi_list()[1:]]) > 0.85


@pytest.mark.parametrize("file", ["kaib/2qkeE.pdb", "mbp/1omp.pdb"])
def test_real_proteins_fold(file, real_data, tmp_path):
    crystal = read_chain(real_data / "pairs" / file)
    np.savez(tmp_path / "x.npz", **noisy_distogram(crystal, seed=1))
    folded = read_chain(foldstates.fold(tmp_path / "x.npz", tmp_path / "x.pdb", starts=1))
    assert score(folded, crystal).tm_score > 0.95


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda d: {**d, "probabilities": np.log(d["probabilities"] + 1e-9)}, "logits"),
        (lambda d: {**d, "edges": d["edges"][::-1]}, "rising distances"),
        (lambda d: {**d, "edges": d["edges"][1:]}, r"shape \(12, 12, 64\)"),
        (lambda d: {"sequence": d["sequence"]}, "lacks edges, probabilities"),
        (lambda d: {**d, "sequence": np.array([{}])}, "plain arrays"),
        (lambda d: {**d, "probabilities": np.zeros((12, 12, 64))}, "holds no fold"),
    ],
)
def test_a_bad_distogram_is_refused_with_the_cause(change, problem, tmp_path):
    np.savez(tmp_path / "x.npz", **change(noisy_distogram(OPEN.select(np.arange(12)))))
    with pytest.raises(foldstates.FoldStatesError, match=problem):
        foldstates.fold(tmp_path / "x.npz", tmp_path / "x.cif")


def test_the_network_saves_its_distogram(weights_file, tmp_path):
    options = [
        "--depths",
        "16",
        "--samples",
        "1",
        "--mask-fraction",
        "0",
        "--recycles",
        "0",
        "--save-distograms",
    ]
    assert (
        main(
            [
                "sample",
                str(SMALL_MSA),
                "--weights",
                str(weights_file),
                "--out",
                str(tmp_path),
                *options,
            ]
        )
        == 0
    )
    saved = read_distogram(tmp_path / "distograms/sample_001.npz")
    expected = np.exp(np.load(CASES / "query_only.npz")["distogram_r0"])
    np.testing.assert_allclose(
        saved.probabilities[0], expected / expected.sum(-1, keepdims=True), atol=1e-3
    )
    assert (
        len(read_chain(foldstates.fold(tmp_path / "distograms/sample_001.npz", tmp_path / "x.cif")))
        == 21
    )


def test_a_noisy_state_is_repaired_and_its_sample_is_not(tmp_path):
    (tmp_path / "noisy.cif").write_bytes(to_mmcif([with_noise(OPEN, 0.5)]))
    run = foldstates.cluster(tmp_path / "noisy.cif", tmp_path / "run")
    raw, state = read_chain(run.samples[0]), read_chain(run.states[0].file)
    np.testing.assert_array_equal(raw.positions, read_chain(tmp_path / "noisy.cif").positions)
    assert_mended(raw, state)
    np.testing.assert_allclose(bond_lengths(state, bonds([OPEN])), bond_lengths(OPEN), atol=0.15)
    (row,) = read_tsv(run.folder / "states.tsv")
    assert (row["repair"], row["bad_peptides_after"], row["clashes_after"]) == (
        "repaired",
        "0",
        "0",
    )
    assert float(row["worst_peptide_before"]) == pytest.approx(peptide_errors(raw).max(), abs=0.01)


def test_a_distogram_guides_the_repair_and_a_gap_stays_open(tmp_path, capsys):
    piece = OPEN.select(np.arange(90))
    noisy = with_noise(piece, 0.5)
    noisy.positions[40:45] = np.nan
    (tmp_path / "noisy.cif").write_bytes(to_mmcif([noisy]))
    np.savez(tmp_path / "x.npz", **noisy_distogram(piece))
    misses = []
    for guide in ([], ["--distogram", str(tmp_path / "x.npz")]):
        assert (
            main(["repair", str(tmp_path / "noisy.cif"), "--out", str(tmp_path / "x.cif"), *guide])
            == 0
        )
        assert_mended(noisy, mended := read_chain(tmp_path / "x.cif"))
        misses.append(score(mended, piece).rmsd)
    assert misses[1] < misses[0] < score(noisy, piece).rmsd
    assert "Clashes under" in capsys.readouterr().out


def test_a_sound_model_is_left_alone_and_a_blob_is_declined():
    mended = repair(with_noise(OPEN.select(np.arange(40)), 0.2)).chain
    assert repair(mended).chain is mended
    with pytest.raises(foldstates.FoldStatesError, match="too far from a protein"):
        repair(replace(OPEN, positions=OPEN.positions / 4))


def test_the_worst_real_predictions_and_a_noisy_lysozyme_are_mended(real_data, tmp_path):
    rows = [
        row
        for name in ("kaib_afcluster", "rfah_cfrandom")
        for row in unpacked(real_data, name, tmp_path)
    ]
    models = [read_prediction(row["path"]) for row in rows]
    worst = [
        *sorted(models, key=clashes)[-3:],
        *sorted(models, key=lambda m: peptide_errors(m).max())[-3:],
    ]
    for model in worst:
        assert_mended(model, repair(model).chain)
    lysozyme = with_noise(read_chain(real_data / "awkward/4lzt_NoNO3.pdb"), 0.3)
    assert len(disulfides([repair(lysozyme).chain])) == 4
