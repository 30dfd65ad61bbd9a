"""Many proteins: `batch`, here and on a real Dask cluster, and `evaluate`."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import gemmi
import numpy as np
import pytest

from foldstates.batches.proteins import read_proteins
from foldstates.cli.main import main
from foldstates.structures.writing import to_mmcif

from .support.backend import wait_until
from .support.ensembles import CLOSED, OPEN, predictions
from .support.inputs import CLOSED_KINASE, OPEN_KINASE, mutant_a3m, read_tsv
from .test_importing import PLDDT, pdb_text, write_models


def command(*arguments):
    return main(list(map(str, arguments)))


def samples_in(folder):
    files = folder.glob("runs/*/samples/sample_*")  # A killed worker may leave a scratch file.
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_lists_of_proteins_as_people_save_them(tmp_path):
    (tmp_path / "all.fasta").write_text(">sp|P1|A one\nMKV\nLL\n>../b\nGG\n>../b\nAA\n")
    (tmp_path / "b.a3m").write_text(">b\nGG\n")
    found = read_proteins(tmp_path / "all.fasta", str(tmp_path))
    assert [(one.name, bool(one.msa)) for one in found] == [
        ("sp_P1_A", False),
        ("b", True),
        ("b_2", False),
    ]

    (tmp_path / "accents.fasta").write_bytes(">prote\u0301ine\nGG\n".encode())
    assert read_proteins(tmp_path / "accents.fasta", None)[0].name == "prot\xe9ine"

    clean = "name\tmsa\treference_1\treference_2\nx\tb.a3m\tp.pdb:A\tq.pdb\n"
    excel = (
        '\ufeffName;MSA;Reference 1;Reference 2;Notes\r\n x ;"b.a3m";p.pdb:A;q.pdb;hm\r\n;;;;\r\n'
    )
    tables = []
    titled = f"Protein\nRun\t3 May, by Jo\n\n{clean}"
    for name, text in (("clean.tsv", clean), ("excel.csv", excel), ("titled.tsv", titled)):
        (tmp_path / name).write_bytes(text.encode())
        tables.append(read_proteins(tmp_path / name, None))
    assert tables[0] == tables[1] == tables[2]
    assert tables[0][0].references == [f"{tmp_path}/p.pdb:A", f"{tmp_path}/q.pdb"]


def test_a_batch_goes_on_past_a_bad_protein_and_resumes(weights_file, tmp_path, capsys):
    (inputs := tmp_path / "in").mkdir()
    for name in ("a", "c"):
        (inputs / f"{name}.a3m").write_bytes(mutant_a3m(OPEN.sequence[:21], rows=5, seed=ord(name)))
    (inputs / "a.cif").write_bytes(to_mmcif([OPEN.select(np.arange(21))]))
    (inputs / "b.a3m").write_text("not an alignment")
    batch = ["batch", inputs, "--out", tmp_path / "out", "--weights", weights_file]
    batch += ["--samples", 2, "--recycles", 0]
    assert command(*batch) == 1
    assert "1 of 3 proteins failed" in capsys.readouterr().err
    rows = read_tsv(tmp_path / "out/ranking.tsv")
    assert [(row["name"], row["status"][:6]) for row in rows] == [
        ("a", "unreli"),
        ("c", "unreli"),
        ("b", "failed"),
    ]
    assert (tmp_path / "out/runs/a/inputs/chain.cif").exists()

    before, kept = samples_in(tmp_path / "out"), tmp_path / "out/runs/a/report.html"
    written = kept.stat().st_mtime_ns
    (tmp_path / "out/runs/c/samples/sample_002.cif").unlink()
    (inputs / "b.a3m").unlink()
    assert command(*batch) == 0
    assert (samples_in(tmp_path / "out"), kept.stat().st_mtime_ns) == (before, written)
    assert command("batch", inputs, "--out", inputs) == 1


def test_proteins_are_ranked_by_their_evidence_for_a_second_state(tmp_path):
    for name, plddt, closed in (
        ("single", PLDDT, 0),
        ("unsure", PLDDT - 25, 5),
        ("sure", PLDDT, 5),
    ):
        (tmp_path / name).mkdir()
        for number, model in enumerate(
            predictions(OPEN, 6, plddt) + predictions(CLOSED, closed, plddt)
        ):
            (tmp_path / name / f"{number}.pdb").write_text(pdb_text(model))
    (tmp_path / "list.tsv").write_text("run\nsingle\nunsure\nsure\n")
    assert command("batch", tmp_path / "list.tsv", "--out", tmp_path / "out") == 0
    rows = read_tsv(tmp_path / "out/ranking.tsv")
    assert [(row["name"], row["motion"]) for row in rows] == [
        ("sure", "hinge"),
        ("unsure", "hinge"),
        ("single", ""),
    ]


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_samples(weights_file, tmp_path):
    (inputs := tmp_path / "in").mkdir()
    for seed in range(3):
        (inputs / f"p{seed}.a3m").write_bytes(mutant_a3m(OPEN.sequence[:21], rows=5, seed=seed))
    batch = ["batch", inputs, "--weights", weights_file, "--samples", "4", "--recycles", "1"]
    assert command(*batch, "--out", tmp_path / "local") == 0

    programs, file = Path(sys.executable).parent, tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(program, *arguments):
            process = stack.enter_context(
                subprocess.Popen([programs / program, *arguments], cwd=tmp_path)
            )
            stack.callback(process.kill)
            return process

        shared = [
            "--host",
            "127.0.0.1",
            "--scheduler-file",
            file,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        start("dask", "scheduler", "--port", "0", *shared)
        wait_until(file.exists)
        workers = [
            start("dask", "worker", "--no-nanny", "--nthreads", "1", *shared) for _ in range(2)
        ]
        running = start("foldstates", *batch, "--out", tmp_path / "dask", "--scheduler", file)
        wait_until(lambda: len({path.parts[1] for path in samples_in(tmp_path / "dask")}) == 2, 120)
        assert len(samples_in(tmp_path / "dask")) < 8, "both are in mid-protein"
        workers[0].kill()
        assert running.wait(180) == 0
    assert len(samples_in(tmp_path / "local")) == 12
    assert samples_in(tmp_path / "dask") == samples_in(tmp_path / "local")


def figures(folder):
    return {row["figure"]: row["here"] for row in read_tsv(folder / "summary.tsv")}


def test_existing_models_are_evaluated_with_their_states(tmp_path, capsys):
    write_models(tmp_path / "models", [f"{number}.pdb" for number in range(5)])
    table = f"name,run,ref1,ref2\nadk,models,{OPEN_KINASE},{CLOSED_KINASE}\n"
    table += f"lost,models,{OPEN_KINASE},no.pdb\n"
    (tmp_path / "list.csv").write_text(table)
    assert command("evaluate", tmp_path / "list.csv", "--out", tmp_path / "out", "--tm-align") == 1
    assert "Published" in capsys.readouterr().out
    found = figures(tmp_path / "out")
    assert found["Proteins over 0.8 for both"] == "1 of 1"
    assert found["Proteins with a reported state over 0.8 for both"] == "1 of 1"
    assert [found[f"Samples near conformation {n}"] for n in "12"] == ["60%", "40%"]
    assert float(found["Mean gain over conformation 1 left as it is"]) == pytest.approx(
        0.318, abs=0.005
    )
    assert [row["name"] for row in read_tsv(tmp_path / "out/failures.tsv")] == ["lost"]
    assert ElementTree.parse(tmp_path / "out/plots/size_and_kind.svg")


def test_a_benchmarks_folder_is_run_with_modes_and_with_the_network(weights_file, tmp_path):
    (folder := tmp_path / "set/reference/P1").mkdir(parents=True)
    for name, chain in (("4AKE_A", OPEN), ("1AKE_A", CLOSED)):
        gemmi.read_structure_string(to_mmcif([chain.select(np.arange(21))])).write_pdb(
            str(folder / f"{name}.pdb")
        )
    (tmp_path / "set/references.csv").write_text(
        "pdbidchain_i,pdbidchain_j,test_case\n4ake_A,1ake_A,P1\n"
    )
    (tmp_path / "set/testcases.csv").write_text(f"test_case,sequence\nP1,{OPEN.sequence[:21]}\n")
    evaluate = ["evaluate", tmp_path / "set", "--samples", 4, "--out"]
    assert command(*evaluate, tmp_path / "bent", "--engine", "modes", "--both-ways") == 0
    assert [row["name"] for row in read_tsv(tmp_path / "bent/proteins.tsv")] == ["P1", "P1_back"]

    (tmp_path / "P1.a3m").write_bytes(mutant_a3m(OPEN.sequence[:21], rows=5))
    options = [
        "--msa",
        tmp_path,
        "--weights",
        weights_file,
        "--recycles",
        0,
        "--strategy",
        "clustering,dropout",
    ]
    assert command(*evaluate, tmp_path / "folded", *options) == 0
    *separate, both = read_tsv(tmp_path / "folded/proteins.tsv")
    assert [row["strategy"] for row in (*separate, both)] == ["clustering", "dropout", "all"]
    assert float(both["best_2"]) == max(float(row["best_2"]) for row in separate)
    is_one_sample = both["best_sample_1"] == both["best_sample_2"]
    assert (
        (float(both["pair_difference"]) == 0)
        == is_one_sample
        == (float(both["single_cosine"]) == 1)
    )
    published = {
        (r["strategy"], r["figure"]): r["published"]
        for r in read_tsv(tmp_path / "folded/summary.tsv")
    }
    assert published["dropout", "Proteins over 0.8 for both"] == "45 of 145"


def test_the_real_ensembles_have_their_recorded_scores(real_data, tmp_path):
    expected, lines = (
        read_tsv(real_data / "ensembles/models.tsv"),
        ["name\trun\treference_1\treference_2"],
    )
    for row in {row["ensemble"]: row for row in expected}.values():
        name = Path(row["ensemble"]).name.partition("_")[0]
        files = [next((real_data / "pairs" / name).glob(f"{row[f'ref{n}']}*")) for n in "12"]
        lines.append("\t".join(map(str, [name, real_data / row["ensemble"], *files])))
    (tmp_path / "list.tsv").write_text("\n".join(lines))
    assert command("evaluate", tmp_path / "list.tsv", "--out", tmp_path / "out") == 0
    found = read_tsv(tmp_path / "out/samples.tsv")
    for row in expected:
        (ours,) = (
            one
            for one in found
            if row["ensemble"] in one["source"] and one["source"].endswith(f"/{row['model']}")
        )
        for side in "12":
            assert float(ours[f"tm_score_{side}"]) == pytest.approx(
                float(row[f"tm_fixed{side}"]), abs=0.005
            )
            assert float(ours[f"rmsd_{side}"]) == pytest.approx(float(row[f"rmsd{side}"]), abs=0.02)
    shutil.rmtree(tmp_path / "out")
