"""States from models that were made elsewhere, regrouping a run, and the report."""

import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import gemmi
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import foldstates
from foldstates import FoldStatesError
from foldstates.cli.main import main
from foldstates.structures.ensembles import files_at, read_ensemble, read_model
from foldstates.structures.writing import to_mmcif

from .support.ensembles import CLOSED, OPEN, predictions
from .support.inputs import CLOSED_KINASE, OPEN_KINASE, ROOT, read_tsv

BURIAL = (cdist(OPEN.alpha_carbons, OPEN.alpha_carbons) < 10).sum(axis=1)
PLDDT = 70 + 25 * BURIAL / BURIAL.max()


def pdb_text(chain, scale=1.0, jitter=0.0):
    structure, random = gemmi.read_structure_string(to_mmcif([chain])), np.random.default_rng(0)
    for atom in structure[0].all():
        atom.atom.b_iso = scale * atom.atom.b_iso + random.uniform(0, jitter)
    return structure.make_pdb_string()


def write_models(folder, names, scale=1.0):
    """Open models, and then two closed ones."""
    models = predictions(OPEN, len(names) - 2, PLDDT) + predictions(CLOSED, 2, PLDDT)
    for name, model in zip(names, models, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(pdb_text(model, scale))
    return folder


def sources(path):
    return [model.name.removeprefix(str(path)) for model in read_ensemble(files_at([path])).models]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    models = write_models(folder / "<b>&$x$", [f"m{n}.pdb" for n in range(8, 13)], scale=0.01)
    shutil.copy(CLOSED_KINASE, reference := folder / "<i>$closed$.pdb")
    return foldstates.cluster(models, folder / "run", compare=[OPEN_KINASE, reference])


def test_a_folder_with_plddt_from_0_to_1_gives_its_states(run):
    rows = read_tsv(run.folder / "samples.tsv")
    found = [(row["source"].rpartition("/")[2], row["state"]) for row in rows]
    assert found == [(f"m{n}.pdb", state) for n, state in zip(range(8, 13), "11122", strict=True)]
    assert float(rows[0]["mean_plddt"]) == pytest.approx(PLDDT.mean(), abs=0.2)
    first, second = read_tsv(run.folder / "states.tsv")
    assert (first["motion_4ake"], second["motion_4ake"]) == ("none", "hinge")
    assert float(second["tm_align_4ake"]) == pytest.approx(0.68, abs=0.01)


def test_a_distance_is_given_for_every_sample(run, capsys):
    assert main(["distance", str(run.folder), "55", "169"]) == 0
    _, *rows = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    true = [np.linalg.norm(c.alpha_carbons[54] - c.alpha_carbons[168]) for c in (OPEN, CLOSED)]
    assert [float(row[2]) for row in rows] == pytest.approx(np.repeat(true, [3, 2]), abs=0.5)
    assert main(["distance", str(run.folder), "55", "999"]) == 1


def test_a_run_is_regrouped_in_a_copy_or_in_place_and_its_samples_stay(run, tmp_path):
    before = {path: path.read_bytes() for path in run.folder.rglob("*.*")}
    coarse = foldstates.cluster(run.folder, tmp_path / "copy", cutoff=15)
    assert [len(state.samples) for state in coarse.states] == [5]
    assert before == {path: path.read_bytes() for path in run.folder.rglob("*.*")}
    assert not (coarse.folder / "states/state_2.cif").exists()
    assert not (coarse.folder / "morph.cif").exists()

    assert (
        main(["cluster", str(coarse.folder), "--out", str(coarse.folder), "--region", "122-159"])
        == 0
    )
    (state,) = read_tsv(coarse.folder / "states.tsv")
    assert float(state["region_rmsd_4ake"]) < 1
    again = foldstates.cluster(coarse.folder, coarse.folder)
    assert [len(state.samples) for state in again.states] == [3, 2]
    assert [p.read_bytes() for p in again.samples] == [p.read_bytes() for p in run.samples]
    with pytest.raises(FoldStatesError, match="A region needs"):
        foldstates.cluster(run.folder, tmp_path / "never", region="900-950")
    with pytest.raises(FoldStatesError, match="in use"):
        foldstates.cluster(run.folder, coarse.folder)
    assert not (tmp_path / "never").exists()


def test_a_run_of_the_first_release_is_regrouped(tmp_path):
    stored = ROOT / "tests/stored_runs/format_1"
    regrouped = foldstates.cluster(stored, tmp_path / "run", cutoff=20)
    assert sum(len(state.samples) for state in regrouped.states) == len(regrouped.samples)
    assert (regrouped.folder / "report.html").exists()


def test_second_copies_templates_and_clutter_are_not_models(tmp_path):
    wanted = [
        "af3/seed-1_sample-0/model.cif",
        "cf/x_relaxed_rank_1.pdb",
        "cf/x_unrelaxed_rank_2.pdb",
    ]
    others = [
        "af3/job_model.cif",
        "af3/templates/hit.cif",
        "cf/x_unrelaxed_rank_1.pdb",
        "cf/._x.pdb",
    ]
    folder = write_models(tmp_path / "out", wanted + others)
    assert sources(folder) == [f"/{name}" for name in wanted]
    for form in ("zip", "gztar"):
        archive = shutil.make_archive(tmp_path / "all", form, folder)
        assert sorted(name.replace("/./", "/") for name in sources(archive)) == sources(folder)


def test_many_models_in_one_file(tmp_path):
    models = predictions(OPEN, 2) + predictions(CLOSED, 1)
    (tmp_path / "joined.pdb").write_text("".join(map(pdb_text, models)))
    (tmp_path / "frames.cif").write_bytes(to_mmcif(models))
    gemmi.read_structure(str(tmp_path / "frames.cif")).write_pdb(str(tmp_path / "frames.pdb"))
    for path in tmp_path.iterdir():
        assert sources(path) == ["#1", "#2", "#3"]
        for read, model in zip(read_ensemble(files_at([path])).models, models, strict=True):
            np.testing.assert_allclose(read.alpha_carbons, model.alpha_carbons, atol=0.001)


def test_other_proteins_and_broken_files_are_left_out_with_a_word(tmp_path):
    folder = write_models(tmp_path / "in", ["a.pdb", "b.pdb", "c.pdb"])
    (folder / "empty.pdb").write_text("")
    (folder / "other.pdb").write_text(pdb_text(replace(OPEN, sequence="G" * 214)))
    shorter = replace(CLOSED.select(np.arange(5, 200)), residue_ids=[(n, "") for n in range(195)])
    (folder / "shorter.pdb").write_text(pdb_text(shorter))
    events = []
    made = foldstates.cluster(folder, tmp_path / "run", on_event=events.append)
    notes = " ".join(event["text"] for event in events if event["type"] == "notice")
    assert all(part in notes for part in ("empty.pdb", "other.pdb", "In 1 of 4 models"))
    assert [len(state.samples) for state in made.states] == [3, 1]
    with pytest.raises(FoldStatesError, match=r"empty\.pdb"):
        foldstates.cluster([folder / "a.pdb", folder / "empty.pdb"], tmp_path / "never")


def test_plddt_for_each_atom_is_taken_and_b_factors_are_not(tmp_path):
    def read(values, **options):
        (tmp_path / "x.pdb").write_text(pdb_text(replace(OPEN, plddt=values), **options))
        return read_model(tmp_path / "x.pdb").plddt

    np.testing.assert_allclose(read(PLDDT, jitter=2), PLDDT + 1, atol=1)
    assert read(150 - PLDDT, jitter=2) is None
    assert read(150 - PLDDT) is None
    assert read_model(OPEN_KINASE).plddt is None


def test_no_real_crystals_b_factors_are_taken_for_plddt(real_data):
    for row in read_tsv(real_data / "pairs.tsv"):
        for side in "12":
            name = f"{real_data / row[f'file{side}']}:{row[f'chain{side}']}"
            assert read_model(name).plddt is None, name


def test_the_reports_parts_are_files_too_and_names_stay_text(run):
    page = (run.folder / "report.html").read_text()
    assert "<b>&" not in page
    assert "<i>" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    for name in ("landscape", "along_the_chain", "difference_maps"):
        texts = "".join(ElementTree.parse(run.folder / f"report/{name}.svg").getroot().itertext())
        assert "state 2" in texts
        assert name != "landscape" or "TM-score to <i>$closed$" in texts
    assert [row["domain"] for row in read_tsv(run.folder / "report/domains.tsv")] == ["1", "2", "3"]
    assert float(read_tsv(run.folder / "report/residues.tsv")[148]["displacement_to_state 2"]) > 15


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_runs_in_a_browser_with_no_network_and_no_errors(run, tmp_path):
    probe = """<script>
      slider.value = 7; slider.oninput();
      const pixels = pen.getImageData(0, 0, canvas.width, canvas.height).data;
      document.title = `painted ${pixels.filter((x, i) => i % 4 == 3 && x).length}`;
      console.log("probe ran");
    </script>"""
    (page := tmp_path / "alone.html").write_text((run.folder / "report.html").read_text() + probe)
    options = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    command = [
        "chromium",
        *options.split(),
        "--enable-logging=stderr",
        f"--user-data-dir={tmp_path}",
    ]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=60)
    messages = [line for line in shown.stderr.splitlines() if "CONSOLE" in line]
    assert ["probe ran" in line for line in messages] == [True]
    assert int(re.search(r"<title>painted (\d+)", shown.stdout)[1]) > 20_000
    assert shown.stdout.count('href="blob:') == 3
