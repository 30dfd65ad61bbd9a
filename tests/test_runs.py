"""The command line, the Python API and the run folder."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import gemmi
import numpy as np
import pytest

import foldstates
from foldstates import FoldStatesError
from foldstates.cli.main import main
from foldstates.runs.folder import RunFolder
from foldstates.runs.review import add_references
from foldstates.states.comparison import score
from foldstates.structures.reading import read_chain

from .support.inputs import CLOSED_KINASE, OPEN_KINASE, ROOT, SMALL_MSA, read_msa, read_tsv


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def bend(out, **options):
    return foldstates.sample(OPEN_KINASE, out, **{"engine": "modes", "samples": 3, **options})


def test_the_command_writes_a_whole_run(tmp_path):
    options = ["--engine", "modes", "--preset", "quick", "--compare", f"{CLOSED_KINASE}:A"]
    command = [sys.executable, "-m", "foldstates", "sample", OPEN_KINASE, *options, "--out", "run"]
    printed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert "Making 12 samples of 214 residues with modes on the CPU: about" in printed.stdout
    assert "TM-score to 1ake:A" in printed.stdout
    assert printed.stderr == ""

    run = foldstates.open_run(tmp_path / "run")
    assert run.record["sequence"] == read_chain(OPEN_KINASE).sequence
    assert len(run.samples) == len(read_tsv(run.folder / "samples.tsv")) == 12
    assert [state.number for state in run.states] == list(range(1, len(run.states) + 1))
    assert sorted((run.folder / "states").iterdir()) == sorted(state.file for state in run.states)
    start = read_chain(OPEN_KINASE)
    for state in run.states:
        model = read_chain(state.file)
        assert state.scores["1ake:A"] == pytest.approx(
            score(model, read_chain(CLOSED_KINASE)), abs=0.002
        )
        assert np.median(np.linalg.norm(model.alpha_carbons - start.alpha_carbons, axis=1)) < 4
        assert gemmi.cif.read(str(state.file))[0].find_value("_foldstates.engine") == "modes"
    assert read_chain(run.folder / "morph.cif").sequence == start.sequence


def test_an_interrupted_run_resumes_to_the_same_samples(tmp_path):
    def interrupt(event):
        if event == {"type": "sample", "number": 2}:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bend(tmp_path / "broken", on_event=interrupt)
    assert len(foldstates.open_run(tmp_path / "broken").samples) == 2
    resumed, whole = bend(tmp_path / "broken"), bend(tmp_path / "whole")
    assert contents(resumed.folder) == contents(whole.folder)


def test_references_can_be_added_and_same_names_stay_apart(tmp_path):
    shutil.copy(OPEN_KINASE, tmp_path / "1ake.pdb")
    bend(tmp_path / "run", compare=CLOSED_KINASE)
    run = bend(tmp_path / "run", compare=[tmp_path / "1ake.pdb", CLOSED_KINASE])
    assert list(run.states[0].scores) == ["1ake", "1ake (2)"]


def test_nothing_is_overwritten(tmp_path):
    bend(tmp_path / "run")
    shutil.rmtree(tmp_path / "run/samples")
    before = contents(tmp_path)
    with pytest.raises(FoldStatesError, match=r"different run \(it differs in: seed\)"):
        bend(tmp_path / "run", seed=1)
    for occupied in (tmp_path, tmp_path / "run/states.tsv"):
        with pytest.raises(FoldStatesError, match="already holds other files"):
            bend(occupied)
    assert contents(tmp_path) == before


def test_a_failed_start_can_be_retried_in_place(weights_file, tmp_path):
    query = read_msa(SMALL_MSA).query
    (tmp_path / "q.fasta").write_text(f">q\n1 {query[:10].lower()} \n11 {query[10:]}*\n")
    options = {"out": tmp_path / "run", "msa": SMALL_MSA, "samples": 1, "recycles": 0}
    with pytest.raises(FoldStatesError, match="Could not download the cfold weights"):
        foldstates.sample(tmp_path / "q.fasta", **options)
    run = foldstates.sample(tmp_path / "q.fasta", weights=weights_file, seed=5, **options)
    assert (run.record["sequence"], len(run.samples)) == (query, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{open}", "--msa FILE"),
        ("q.fasta", "--msa FILE"),
        ("q.fasta --engine modes", "bends a structure"),
        ("absent.pdb --engine modes", "no file absent.pdb"),
        ("notes.pdb --engine modes", "notes.pdb"),
        ("empty.pdb --engine modes", "empty.pdb"),
        ("{open} --msa {msa}", "The MSA is not for 4ake"),
        ("{msa} --compare {open}", "not the same protein"),
        ("{msa} --samples 0", "samples must be a whole number from 1"),
        ("{msa} --mask-fraction nan", "mask_fraction must be"),
        ("{msa} --depths 16,x", "depths must be"),
        ("{msa} --engine boltz", "cfold or alphafold2 or modes"),
        ("{msa} --model 3", "belongs to the alphafold2 engine"),
        ("long.fasta --msa {msa}", "from 8 to 3,000"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(
    arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q.fasta").write_text(">q\nMKVLATGGSAEEL\n")
    (tmp_path / "long.fasta").write_text(">q\n" + "A" * 3001)
    (tmp_path / "empty.pdb").touch()
    (tmp_path / "notes.pdb").write_text("These are my notes.\n")
    words = [word.format(open=OPEN_KINASE, msa=SMALL_MSA) for word in arguments.split()]
    assert main(["sample", *words, "--out", "run"]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_stored_run_of_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored_runs/format_1", tmp_path / "run")
    run = foldstates.open_run(folder)
    assert len(run.samples) == sum(len(state.samples) for state in run.states) == 2
    for state in run.states:
        model, reference = read_chain(state.file), read_chain(folder / "inputs/reference_1.cif")
        assert state.scores["closed"] == pytest.approx(score(model, reference), abs=0.002)

    (folder / "run.json").write_text(json.dumps({**run.record, "format_version": 99}))
    with pytest.raises(FoldStatesError, match="newer FoldStates"):
        foldstates.open_run(folder)


def test_a_reference_with_the_start_chains_name_gets_scores_of_its_own(tmp_path):
    namesake = replace(read_chain(CLOSED_KINASE), name="4ake")
    run = bend(tmp_path / "later")
    add_references(RunFolder(run.folder), [namesake], lambda event: None)
    at_once = bend(tmp_path / "at_once", compare=shutil.copy(CLOSED_KINASE, tmp_path / "4ake.pdb"))
    later, early = (read_tsv(folder / "states.tsv")[0] for folder in (run.folder, at_once.folder))
    assert later["rmsd_4ake (2)"] == early["rmsd_4ake"] != later["rmsd_4ake"]
    assert later["rmsd_4ake"] == early["rmsd_4ake (start)"]
