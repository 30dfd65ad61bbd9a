"""In both viewers: which chain is sent, and what happens when something is wrong."""

import gzip
import json
import os
import signal
import subprocess
import threading

import gemmi
import pytest

from foldstates_client.home import default_connection_file

from ..support.msa_server import msa_server, result_archive
from .driver import (
    CLOSED_KINASE,
    KINASE,
    ROOT,
    Refused,
    folder_of,
    small_msa,
    table,
    write_piece,
)


def sent_sequence(viewer, selection, **options):
    viewer.command("sample", selection=selection, engine="modes", samples=1, **options)
    return json.loads((folder_of(viewer.run) / "run.json").read_bytes())["sequence"]


def test_the_deposited_sequence_is_sent_whole_or_as_selected_or_as_edited(viewer, tmp_path):
    kept = {*range(4, 40), *range(48, 78)}
    piece = viewer.load(write_piece(tmp_path / "piece.pdb", kept, seqres=80))
    assert sent_sequence(viewer, piece) == KINASE[:80]
    assert sent_sequence(viewer, viewer.residues(piece, 10, 60)) == KINASE[9:60]
    mutant = f"{KINASE[5:19]}W{KINASE[20:70]}"
    assert sent_sequence(viewer, piece, sequence=mutant.lower()) == mutant
    labels = {label for label, _ in viewer.atoms(viewer.model("state_1"))}
    assert labels == {str(number) for number in kept if 6 <= number <= 70}


def test_a_gap_is_never_sent_joined(viewer, tmp_path):
    gapped = viewer.load(write_piece(tmp_path / "gapped.pdb", {*range(1, 12), *range(16, 31)}))
    with msa_server(result_archive(uniref=small_msa(KINASE[:30])), ["ERROR"]) as server:
        options = {"selection": gapped, "msa": "server", "msa_server": server.url}
        with pytest.raises(Refused, match="lacks the residues between 11 and 16"):
            viewer.command("sample", **options)
        assert server.submissions == []
        with pytest.raises(Refused, match="search failed"):
            viewer.command("sample", **options, sequence=KINASE[:30])
        assert server.submissions[0]["q"] == [f">101\n{KINASE[:30]}\n"]


def test_an_msa_search_can_be_cancelled_and_holds_up_no_morph(viewer):
    with msa_server(b"", ["PENDING"]) as server:
        options = {"selection": viewer.open, "msa": "server", "msa_server": server.url}
        viewer.command("sample", wait=False, **options)
        viewer.until(lambda: "queue" in viewer.log())
        viewer.command("morph", start=viewer.open, end=viewer.closed, frames=3)
        viewer.command("cancel")
        viewer.command("wait")
    assert [group.contents() for group in viewer.workspace.viewer.groups()] == [["morph"]]


def test_mistakes_give_a_message_and_leave_nothing(viewer, tmp_path):
    before, chain = viewer.names(), {"selection": viewer.open}
    for command, arguments, message in [
        ("sample", chain, "msa=FILE"),
        ("sample", {**chain, "msa": "absent.a3m"}, "absent.a3m"),
        ("sample", {**chain, "samples": 0}, "samples must be a whole number"),
        ("sample", {**chain, "engine": "modes", "sequence": "W" * 50}, "not a variant"),
        ("sample", {**chain, "engine": "modes", "sequence": "MRII?"}, "one-letter code"),
        ("sample", {"selection": f"{viewer.open} | {viewer.closed}"}, "several objects"),
        ("sample", {"selection": viewer.residues(viewer.closed, 215, 300)}, "selects no protein"),
        ("show", {}, "no run yet"),
        ("open", {"folder": str(tmp_path)}, "not a FoldStates run"),
        ("morph", {"start": viewer.open, "end": viewer.closed, "frames": 1}, "from 2 to 500"),
        ("backend", {"program": str(CLOSED_KINASE)}, "no program"),
    ]:
        with pytest.raises(Refused, match=message):
            viewer.command(command, **arguments)
        assert viewer.names() == before


def test_every_awkward_file_gives_the_chain_that_it_gives_from_disk(viewer, real_data, tmp_path):
    files = sorted((real_data / "awkward").iterdir())
    script = "from tests.support.awkward import print_chains; print_chains()"
    command = [ROOT / ".venv/bin/python", "-c", script, *files]
    from_disk = json.loads(subprocess.check_output(command, cwd=ROOT))
    for file in files:
        # ChimeraX's library alone cannot unpack files, nor does it know this ending.
        plain = tmp_path / file.name.removesuffix(".gz").replace(".ent", ".pdb")
        plain.write_bytes((gzip.decompress if file.suffix == ".gz" else bytes)(file.read_bytes()))
        viewer.clear()
        viewer.load(plain)
        adapter = viewer.workspace.viewer
        chain = viewer.plugin("client.chains").selected_chain(
            adapter, adapter.chains()[0].selection
        )
        request = {"kind": "inspect", "chain": chain.to_message()}
        seen = next(viewer.plugin("client.launcher").job_events(request, threading.Event()))
        assert {key: seen[key] for key in from_disk[file.name]} == from_disk[file.name], file.name


def test_a_backend_that_dies_is_reported_and_the_same_command_resumes(viewer):
    options = {
        "selection": viewer.residues(viewer.open, 100, 170),
        "engine": "modes",
        "samples": 60,
    }
    viewer.command("sample", wait=False, **options)
    viewer.until(lambda: viewer.present("state"))
    os.kill(json.loads(default_connection_file().read_bytes())["pid"], signal.SIGKILL)
    viewer.until(lambda: "The backend has stopped" in viewer.log(), 10)
    folder = folder_of(viewer.run)
    made = {path: path.stat().st_mtime_ns for path in folder.glob("samples/*.cif")}
    viewer.command("sample", **options)
    assert [folder_of(run) for run in viewer.workspace.runs()] == [folder]
    assert len(made) < len(viewer.run.samples) == 60
    assert {path: path.stat().st_mtime_ns for path in made} == made
    assert viewer.present("state") == sorted(path.stem for path in folder.glob("states/*"))


def test_names_from_a_file_stay_text(viewer, tmp_path):
    structure = gemmi.read_structure(str(CLOSED_KINASE))
    structure[0][0].name = "A;b<i>"
    structure.setup_entities()
    structure.make_mmcif_document().write_file(str(tmp_path / "=x, y.cif"))
    odd = viewer.load(tmp_path / "=x, y.cif")
    viewer.command("sample", selection=odd, engine="modes", samples=1, compare=[viewer.open])
    viewer.command("export", folder=str(tmp_path / "out"))
    for folder in (tmp_path / "out", folder_of(viewer.run)):
        (row,) = table(folder / "states.tsv")
        assert any(heading.endswith(":A;b<i>") for heading in row)
        assert not any(cell.startswith(("=", "+", "@")) for cell in (*row, *row.values()))
    viewer.command("superpose", selection=viewer.workspace.viewer.chains()[-1].selection)
    assert "Superposed on 214 residues" in viewer.log()


def test_doctor_reports_in_the_viewer(viewer):
    viewer.command("doctor")
    for words in ("Plugin:", "Backend:", "Device:", "not downloaded yet"):
        assert words in viewer.log()


def test_a_command_that_runs_within_a_step_does_not_hang(viewer):
    def interrupted(task):
        viewer.workspace.perform("wait", {}, wait=True)
        yield

    task = viewer.workspace.start_quietly(interrupted)
    viewer.until(lambda: task.finished, 10)
    assert task.error is None
