"""Regrouping, models made elsewhere, what moved, distances and the report."""

import shutil

import gemmi
import numpy as np
import pytest

from .driver import CLOSED_KINASE, OPEN_KINASE, Refused, file_atoms, folder_of, table


def test_a_run_is_regrouped_without_sampling(viewer, run):
    samples = {path: path.stat().st_mtime_ns for path in folder_of(run).glob("samples/*")}
    assert len(viewer.present("state")) > 1
    viewer.command("recluster", cutoff=15)
    assert viewer.present("state") == viewer.shown() == ["state_1"]
    viewer.command("recluster", selection=viewer.residues(viewer.closed, 30, 60), cutoff=0.3)
    assert run.record["provenance"]["settings"]["region"] == "30-60"
    assert len(viewer.present("state")) == len(table(folder_of(run) / "states.tsv")) > 1
    with pytest.raises(Refused, match="A region needs"):
        viewer.command("recluster", region="900-950")
    assert len(viewer.present("state")) > 1
    viewer.command("recluster", region="30-60,120-160")
    assert run.record["provenance"]["settings"]["region"] == "30-60,120-160"
    viewer.command("recluster", region="all")
    assert run.record["provenance"]["settings"]["region"] is None
    assert samples == {path: path.stat().st_mtime_ns for path in samples}


def test_a_folder_of_models_becomes_a_run(viewer, tmp_path):
    for number, source in enumerate([OPEN_KINASE] * 3 + [CLOSED_KINASE] * 2):
        shutil.copy(source, tmp_path / f"model_{number}.pdb")
    viewer.command("cluster", path=str(tmp_path), compare=[viewer.closed])
    assert [state["samples"] for state in viewer.run.states] == [3, 2]
    assert "5 models read from files" in viewer.log()
    on_screen = viewer.trace(viewer.model("state_2")), viewer.trace(viewer.closed)
    np.testing.assert_allclose(*on_screen, atol=0.01)
    assert viewer.helices(viewer.model("state_1")) != viewer.helices(viewer.model("state_2"))


def test_domains_and_axes_are_drawn_saved_and_exported(viewer, run, tmp_path):
    viewer.shift(viewer.open)
    viewer.command("motion", start="crystal_1", end="crystal_2")
    assert "Domain 3" in viewer.log()
    assert viewer.shown() == ["domains"]
    viewer.save_session(tmp_path / f"saved{viewer.session_suffix}")
    viewer.open_session(tmp_path / f"saved{viewer.session_suffix}")
    colours = viewer.colours(viewer.model("domains"))
    assert colours[9] == colours[199]
    assert len({colours[9], colours[44], colours[139]}) == 3

    viewer.command("export", folder=str(tmp_path / "out"))
    axes = gemmi.read_structure(str(tmp_path / "out/domains.pdb"))[0]["z"]
    tails, heads = ([axis[end][0].pos.tolist() for axis in axes] for end in ("TAIL", "HEAD"))
    domains = viewer.run.record["motion"]["comparison"]["domains"][1:]
    assert len(tails) == len(heads) == len(domains) == 2
    for tail, head, domain in zip(tails, heads, domains, strict=True):
        middle = np.add(tail, head) / 2
        np.testing.assert_allclose(middle, domain["axis_point"], atol=0.01)
        assert np.linalg.norm(viewer.trace(viewer.open) - middle, axis=1).min() < 8


def test_two_loaded_chains_need_no_run(viewer):
    viewer.command("motion", start=viewer.open, end=viewer.closed)
    assert "hinge" in viewer.log()
    assert [group.contents() for group in viewer.workspace.viewer.groups()] == [["domains"]]


def test_a_picked_pair_is_measured_in_every_sample(viewer, run):
    viewer.command("distance", selection=viewer.residues(viewer.closed, 55, 56))
    assert run.record["distances"]["residues"] == ["55", "56"]
    viewer.command("distance", residues=["55", "169"])
    atoms = file_atoms(folder_of(run) / "samples/sample_007.cif")
    one, other = (
        at for key, at in atoms.items() if key[-1] == "CA" and str(key[0]) in ("55", "169")
    )
    expected = np.linalg.norm(np.subtract(one, other))
    assert dict(run.record["distances"]["samples"])[7] == pytest.approx(expected, abs=0.01)
    with pytest.raises(Refused, match="exactly two"):
        viewer.command("distance", selection=viewer.open)


def test_the_report_is_saved_and_overwrites_nothing(viewer, run, tmp_path):
    viewer.command("report", file=str(tmp_path / "my report.html"))
    saved = (tmp_path / "my report.html").read_text("utf-8")
    assert all(part in saved for part in ("<h2>What moved", "elastic network", "1ake"))
    with pytest.raises(Refused, match="already exists"):
        viewer.command("report", file=str(tmp_path / "my report.html"))
