"""One suite for both viewers: typed commands, a real socket, and a backend that they start."""

import json
import shutil
from xml.etree import ElementTree

import gemmi
import numpy as np
import pytest

from foldstates_client.home import default_connection_file

from ..support.backend import stop_default_backend
from .driver import (
    KINASE,
    OPEN_KINASE,
    ROOT,
    Refused,
    assert_same_atoms,
    file_atoms,
    fitted_rmsd,
    folder_of,
    placed_rmsd,
    small_msa,
    table,
    write_piece,
)

LID = slice(121, 159)
PLDDT_COLOURS = {90: "#0053d6", 70: "#65cbf3", 50: "#ffdb13", 0: "#ff7d45"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_states_stream_in_from_the_full_network(viewer, weights_file, tmp_path):
    kept = {*range(3, 16), *range(19, 29)}
    piece = viewer.load(write_piece(tmp_path / "piece.pdb", kept, seqres=30))
    (tmp_path / "my msa.a3m").write_bytes(small_msa(KINASE[:30]))
    files = {"msa": str(tmp_path / "my msa.a3m"), "weights": str(weights_file)}
    options = {"depths": "1,4", "samples": 4, "recycles": 1, "compare": [viewer.closed]}
    viewer.command("sample", wait=False, selection=piece, **files, **options)
    assert not viewer.present(), "the command returns at once"
    viewer.until(lambda: viewer.present("state"), 300)
    folder = folder_of(viewer.run)
    assert len(list(folder.glob("samples/*.cif"))) < 4
    viewer.command("wait")

    record = json.loads((folder / "run.json").read_bytes())
    assert (record["sequence"], record["depths"]) == (KINASE[:30], [1, 4, 1, 4])
    assert viewer.present("state") == sorted(path.stem for path in folder.glob("states/*"))
    assert "UNRELIABLE" in viewer.log()
    viewer.command("color", by="plddt")
    for key in viewer.present("state"):
        path = folder / f"states/{key}.cif"
        assert_same_atoms(viewer.atoms(viewer.model(key)), file_atoms(path))
        plddt = [residue[0].b_iso for residue in gemmi.read_structure(str(path))[0][0]]
        assert viewer.b_factors(viewer.model(key)) == pytest.approx(plddt, abs=0.01)
        bands = [next(c for least, c in PLDDT_COLOURS.items() if p >= least) for p in plddt]
        assert viewer.colours(viewer.model(key)) == bands


def test_states_lie_on_the_chain_as_it_is_seen_and_the_morph_visits_them(viewer):
    viewer.shift(viewer.open)
    closed_before = viewer.trace(viewer.closed)
    options = {"engine": "modes", "samples": 24, "compare": [viewer.closed]}
    viewer.command("sample", selection=viewer.open, **options)
    run, folder = viewer.run, folder_of(viewer.run)
    assert "to 1ake:A" in viewer.log()
    assert len(viewer.present("state")) == len(run.states) > 1
    np.testing.assert_allclose(viewer.trace(viewer.closed), closed_before)

    for state in run.states:
        model = viewer.model(f"state_{state['state']}")
        assert_same_atoms(
            viewer.atoms(model), file_atoms(folder / f"states/state_{state['state']}.cif")
        )
        offsets = np.linalg.norm(viewer.trace(model) - viewer.trace(viewer.open), axis=1)
        assert np.median(offsets) < 4
        assert sum(viewer.helices(model)) > 60
        for name, crystal in (("4ake:A", viewer.open), ("1ake:A", viewer.closed)):
            rmsd = fitted_rmsd(viewer.trace(model), viewer.trace(crystal))
            assert state["scores"][name]["rmsd"] == pytest.approx(rmsd, abs=0.005)
    assert len({viewer.colours(viewer.model(k))[0] for k in viewer.present("state")}) == len(
        run.states
    )
    for frame, title in run.record["stops"]:
        state = viewer.atoms(viewer.model(title.replace(" ", "_")))
        assert_same_atoms(viewer.atoms(viewer.model("morph"), frame), state)


def test_a_reference_added_later_keeps_the_states_and_scores_every_sample(viewer):
    viewer.command("sample", selection=viewer.open, engine="modes", samples=24)
    run, folder = viewer.run, folder_of(viewer.run)
    before = [row["state"] for row in table(folder / "samples.tsv")]
    viewer.shift(viewer.closed)
    viewer.command("compare", selection=viewer.closed, superpose=True)

    rows = table(folder / "samples.tsv")
    assert [row["state"] for row in rows] == before
    closed = viewer.trace(viewer.closed)
    assert np.median(np.linalg.norm(closed - viewer.trace(viewer.open), axis=1)) < 3
    for row, point in zip(rows, run.samples, strict=True):
        atoms = file_atoms(folder / f"samples/{row['sample']}.cif")
        rmsd = fitted_rmsd([at for (_, name), at in atoms.items() if name == "CA"], closed)
        assert float(row["rmsd_1ake:A"]) == pytest.approx(rmsd, abs=0.005)
        assert point["tm_scores"]["1ake:A"] == pytest.approx(float(row["tm_score_1ake:A"]))
    assert run.crystals == {"crystal_1": "4ake:A", "crystal_2": "1ake:A"}


def test_showing_samples_members_and_crystals(viewer, run):
    folder = folder_of(run)
    viewer.command("show", models=["sample_7"])
    assert viewer.shown() == ["sample_7"]
    on_disk = file_atoms(folder / "samples/sample_007.cif")
    shown = viewer.atoms(viewer.model("sample_7"))
    assert fitted_rmsd([shown[atom] for atom in on_disk], on_disk.values()) < 0.002

    largest = str(max(run.states, key=lambda state: state["samples"])["state"])
    members = [int(r["sample"][7:]) for r in table(folder / "samples.tsv") if r["state"] == largest]
    viewer.command("show", models=[f"members_{largest}", "state_1"])
    assert viewer.shown() == sorted(["state_1", *(f"sample_{number}" for number in members)])

    viewer.delete(viewer.closed)
    viewer.delete(viewer.model("state_1"))
    viewer.command("show", models=["crystals", "states"])
    assert viewer.shown() == ["crystal_2", *viewer.present("state")], "the open one needs no copy"
    assert "state_1" in viewer.present()
    with pytest.raises(Refused, match="no state_99"):
        viewer.command("show", models=["state_99"])


def test_superposing_on_a_selection_and_on_the_core(viewer, run):
    viewer.shift(viewer.closed)
    start = viewer.trace(viewer.open)
    viewer.command("superpose", selection=viewer.residues(viewer.open, 122, 159))
    viewer.command("show", models=["sample_3"])
    placed = [viewer.trace(s) for s in (viewer.closed, *map(viewer.model, viewer.present("s")))]
    for trace in (*placed, viewer.trace(viewer.model("morph"), 9)):
        best = fitted_rmsd(trace[LID], start[LID])
        assert placed_rmsd(trace[LID], start[LID]) == pytest.approx(best, abs=0.005)

    viewer.command("color", by="displacement")
    offsets = np.linalg.norm(viewer.trace(viewer.model("state_1")) - start, axis=1)
    redness = [int(c[1:3], 16) - int(c[5:], 16) for c in viewer.colours(viewer.model("state_1"))]
    assert redness[offsets.argmin()] < -100
    assert np.corrcoef(np.minimum(offsets, run.record["displacement_scale"]), redness)[0, 1] > 0.98

    viewer.command("superpose")
    np.testing.assert_allclose(viewer.trace(viewer.open), start, atol=0.002)
    expected = file_atoms(folder_of(run) / "states/state_1.cif")
    assert_same_atoms(viewer.atoms(viewer.model("state_1")), expected, 0.01)
    for frame, title in run.record["stops"]:
        state = viewer.atoms(viewer.model(title.replace(" ", "_")))
        assert_same_atoms(viewer.atoms(viewer.model("morph"), frame), state, 0.01)


def test_morphs_between_states_and_crystals(viewer, run):
    viewer.command("morph", start="state_2", end="crystal_2", frames=7)
    morph = viewer.model("morph")
    assert (viewer.frames(morph), viewer.shown()) == (7, ["morph"])
    assert_same_atoms(viewer.atoms(morph), viewer.atoms(viewer.model("state_2")))
    assert fitted_rmsd(viewer.trace(morph, 7), viewer.trace(viewer.closed)) < 0.002

    viewer.command("morph", start=viewer.open, end=viewer.closed, frames=4)
    alone = viewer.workspace.viewer.groups()[-1].selection("morph")
    assert (viewer.frames(alone), viewer.frames(morph)) == (4, 7)
    assert_same_atoms(viewer.atoms(alone), file_atoms(OPEN_KINASE))


def test_cancel_keeps_the_states_and_deleting_models_does_no_harm(viewer):
    viewer.command("sample", wait=False, selection=viewer.open, engine="modes", samples=5000)
    viewer.until(lambda: len(viewer.present("state")) > 1)
    with pytest.raises(Refused, match="still going"):
        viewer.command("compare", selection=viewer.closed)
    viewer.delete(viewer.model(viewer.present("state")[0]))  # State 1 may have merged by now.
    viewer.delete(viewer.open)
    viewer.command("cancel")
    viewer.command("wait")
    assert "Cancelled." in viewer.log()
    assert viewer.present("state")
    assert len(viewer.run.samples) == len(table(folder_of(viewer.run) / "samples.tsv")) < 5000


def test_closing_a_run_stops_it_on_the_backend(viewer):
    viewer.command("sample", wait=False, selection=viewer.open, engine="modes", samples=5000)
    viewer.until(lambda: viewer.present("state"))
    viewer.delete(viewer.run.group.name)
    viewer.command("sample", selection=viewer.open, engine="modes", samples=1)  # Next in the queue.
    assert len(viewer.workspace.runs()) == 1


def test_a_session_restores_with_no_backend_and_no_run_folder(viewer, run, tmp_path):
    viewer.command("superpose", selection=viewer.residues(viewer.open, 122, 159))
    viewer.command("show", models=["state_2", "sample_5"])
    record = json.loads(json.dumps(run.record))
    models = {key: viewer.atoms(viewer.model(key)) for key in viewer.present()}
    viewer.save_session(tmp_path / f"saved{viewer.session_suffix}")
    viewer.clear()
    stop_default_backend()
    shutil.rmtree(record["folder"])
    assert not viewer.workspace.runs()

    viewer.open_session(tmp_path / f"saved{viewer.session_suffix}")
    assert viewer.run.record == record
    assert viewer.shown() == ["sample_5", "state_2"]
    for key, atoms in models.items():
        assert_same_atoms(viewer.atoms(viewer.model(key)), atoms)
    start = len(viewer.log())
    viewer.command("table")
    logged = viewer.log()[start:]
    assert "12 samples of 4ake:A by modes" in " ".join(logged.split())
    assert f"{run.states[0]['scores']['1ake:A']['tm_score']:.3f}" in logged
    viewer.command("color", by="displacement")
    viewer.command("show", models=["states"])
    viewer.command("export", folder=str(tmp_path / "out"))
    assert not default_connection_file().exists()
    with pytest.raises(Refused, match="not a FoldStates run"):
        viewer.command("show", models=["sample_6"])


def test_a_stored_session_of_format_1_opens_whole(viewer):
    viewer.open_session(ROOT / f"tests/stored_runs/session_format_1{viewer.session_suffix}")
    assert viewer.present() == ["morph", "sample_2", "state_1"]
    assert viewer.frames(viewer.model("morph")) == 16
    viewer.command("table")
    assert "to closed:A" in viewer.log()
    viewer.command("color", by="displacement")
    assert len(set(viewer.colours(viewer.model("state_1")))) > 3


def test_an_earlier_run_opens_as_it_was_and_is_not_changed(viewer, run):
    folder, states, stops = folder_of(run), run.states, run.record["stops"]
    models = {key: viewer.atoms(viewer.model(key)) for key in viewer.present()}
    before = contents(folder)
    viewer.clear()
    viewer.command("open", folder=str(folder))
    assert contents(folder) == before
    assert viewer.present() == sorted(models)
    assert viewer.run.record["stops"] == stops
    for key, atoms in models.items():
        assert_same_atoms(viewer.atoms(viewer.model(key)), atoms)
    for now, then in zip(viewer.run.states, states, strict=True):
        assert now["samples"] == then["samples"]
        assert now["scores"]["1ake:A"] == pytest.approx(then["scores"]["1ake:A"], abs=0.001)
    viewer.command("morph", start="crystal_1", end="crystal_2", frames=3)
    assert viewer.frames(viewer.model("morph")) == 3

    shutil.rmtree(folder / "samples")
    viewer.command("open", folder=str(folder))
    assert len(viewer.run.samples) == 12
    viewer.command("open", folder=str(ROOT / "tests/stored_runs/format_1"))
    assert viewer.present() == ["morph", "state_1"]


def test_export_writes_what_is_seen_and_overwrites_nothing(viewer, run, tmp_path):
    viewer.command("superpose", selection=viewer.residues(viewer.closed, 122, 159))
    out = tmp_path / "for the paper"
    viewer.command("export", folder=str(out))
    for key in viewer.present():
        assert_same_atoms(file_atoms(out / f"{key}.pdb"), viewer.atoms(viewer.model(key)))
    frames = viewer.frames(viewer.model("morph"))
    last = viewer.atoms(viewer.model("morph"), frames)
    assert_same_atoms(file_atoms(out / "morph.pdb", frames), last)
    for ours, stored in zip(*(table(f / "states.tsv") for f in (out, folder_of(run))), strict=True):
        assert float(ours["tm_score_1ake:A"]) == pytest.approx(float(stored["tm_score_1ake:A"]))
    figure = ElementTree.parse(out / "landscape.svg")
    assert len(figure.findall("{*}circle")) == 12 + len(run.states)
    assert "TM-score to 1ake:A" in [text.text for text in figure.findall("{*}text")]
    with pytest.raises(Refused, match="already holds files"):
        viewer.command("export", folder=str(out))
