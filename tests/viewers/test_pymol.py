"""What is particular to PyMOL: its syntax, help, completion and menus."""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pymol
import pytest
from pymol import CmdException, cmd

import foldstates
from foldstates.structures.reading import read_chain
from foldstates.structures.writing import to_mmcif
from foldstates_client.commands import COMMANDS
from foldstates_client.connection import Connection
from foldstates_client.home import default_connection_file

from ..support.backend import start_backend, wait_until
from .driver import (
    KINASE,
    OPEN_KINASE,
    Refused,
    assert_same_atoms,
    file_atoms,
    small_msa,
    write_piece,
)


def sent_sequence(selection):
    folder = cmd.foldstates(selection, engine="modes", samples=1, wait=1)
    return foldstates.open_run(folder).record["sequence"]


def test_the_documented_lines(viewer):
    viewer.type(
        "foldstates 4ake and chain A, engine=modes, compare=1ake and chain A, samples=3, wait=1"
    )
    assert "4ake_A_states.state_1" in cmd.get_names()
    assert cmd.count_atoms("4ake_A_states.state_1 and guide and ss H and rep cartoon") > 60
    for frame, title in viewer.run.record["stops"]:
        assert cmd.get_title("4ake_A_states.morph", frame) == title
    viewer.type("foldstates_morph 4ake and chain A, 1ake and chain A, 12, 1")
    assert cmd.count_states("foldstates_morph.morph") == 12
    viewer.type("foldstates_show state_1, sample_2, wait=1")
    assert viewer.shown() == ["sample_2", "state_1"]
    viewer.type(
        "foldstates 4ake, engine=modes, samples=1, compare=[1ake, 4ake_A_states.state_2], wait=1"
    )
    assert (viewer.run.group.name, len(viewer.run.crystals)) == ("4ake_A_states01", 3)


def test_odd_numbering_and_unresolved_residues_of_an_mmcif_file(viewer, weights_file, tmp_path):
    whole = read_chain(OPEN_KINASE).select(np.arange(30))
    ids = [(-2, ""), (-1, ""), (5, ""), (5, "A"), *((number, "") for number in range(6, 32))]
    whole = replace(whole, chain_id="Q", residue_ids=ids)
    whole.positions[15:18] = np.nan
    (tmp_path / "piece.cif").write_bytes(to_mmcif([whole]))
    (tmp_path / "msa.a3m").write_bytes(small_msa(whole.sequence))
    cmd.load(tmp_path / "piece.cif")
    files = f"msa={tmp_path / 'msa.a3m'}, weights={weights_file}"
    viewer.type(f"foldstates piece and chain Q, {files}, depths=1,4, samples=2, recycles=1, wait=1")
    run = foldstates.open_run(viewer.run.record["folder"])
    assert (run.record["sequence"], run.record["depths"]) == (whole.sequence, [1, 4])
    assert read_chain(run.states[0].file).residue_ids == ids
    assert_same_atoms(viewer.atoms("piece_Q_states.state_1"), file_atoms(run.states[0].file))
    assert cmd.get_chains("piece_Q_states.state_1") == ["Q"]


def test_kaib_with_its_real_msa(viewer, weights_file, real_data):
    cmd.load(real_data / "pairs/kaib/2qkeE.pdb", "kaib")
    files = f"msa={real_data / 'msas/kaib_2qkeE.a3m.gz'}, weights={weights_file}"
    start = time.monotonic()
    viewer.type(f"foldstates kaib, {files}, depths=16, samples=3")
    viewer.until(lambda: viewer.present("state"), 300)
    assert len(list(Path(viewer.run.record["folder"]).glob("samples/*.cif"))) < 3
    viewer.type("foldstates_wait")
    with viewer.capture.disabled():
        print(f"\nKaiB, three samples at depth 16, in PyMOL: {time.monotonic() - start:.0f} s")
    run = foldstates.open_run(viewer.run.record["folder"])
    assert len(run.samples) == 3
    for state in run.states:
        shown = viewer.atoms(f"kaib_E_states.state_{state.number}")
        assert_same_atoms(shown, file_atoms(state.file))


def test_seqres_follows_its_object_and_no_other(viewer, tmp_path):
    cmd.load(write_piece(tmp_path / "piece.pdb", range(5, 30), seqres=40))
    cmd.set_name("piece", "renamed")
    cmd.save(str(tmp_path / "saved.pse"))
    cmd.reinitialize()
    cmd.load(str(tmp_path / "saved.pse"))
    assert sent_sequence("renamed") == KINASE[:40]
    cmd.delete("renamed")
    cmd.load(write_piece(tmp_path / "piece.pdb", range(5, 30)))
    assert sent_sequence("piece") == KINASE[4:29]


def test_mistakes_in_pymols_syntax(viewer):
    for line, message in [
        ("foldstates 4ake, engin=modes", "no option 'engin'"),
        ("foldstates 4ake, modes", "needs a name"),
        ("foldstates nothing_by_this_name", "selects no protein"),
        ("foldstates_morph 4ake", "usage is: foldstates_morph start, end"),
        ("foldstates_color red", "state or plddt or displacement"),
    ]:
        with pytest.raises(Refused, match=message):
            viewer.type(line)
    with pytest.raises(CmdException, match="no window"):
        cmd.foldstates_panel()
    assert cmd.get_names() == ["4ake", "1ake"]


def test_help_and_tab_completion(viewer):
    for command, declared in COMMANDS.items():
        start = len(viewer.log())
        cmd.help("foldstates" if command == "sample" else f"foldstates_{command}")
        assert all(f"{one.name} = " in viewer.log()[start:] for one in declared.arguments)
    complete = cmd._parser.complete
    assert complete("foldstates_sup") == "foldstates_superpose "
    assert complete("foldstates 1a").startswith("foldstates 1ake")
    assert complete("foldstates 4ake, pres") == "foldstates 4ake, preset="
    assert complete("foldstates_color d") == "foldstates_color displacement"


def test_the_action_menu(viewer):
    def entries():
        *_, (_, title, submenu) = pymol.menu.mol_action(cmd, "4ake")
        assert title == "FoldStates"
        return {label: action for _, label, action in submenu}

    viewer.type(entries()["quick look (normal modes)"].replace("'modes'", "'modes', samples=3"))
    viewer.type(entries()["morph to"][1][2])
    viewer.type("foldstates_wait")
    assert {"4ake_A_states.state_1", "foldstates_morph.morph"} <= set(cmd.get_names())
    assert "superpose the run on it" in entries()


def test_loading_is_light_and_quitting_during_a_run_leaves_nothing_behind(
    viewer, tmp_path, monkeypatch
):
    monkeypatch.setenv("FOLDSTATES_HOME", str(tmp_path))
    connection_file = default_connection_file()
    backend = psutil.Process(start_backend(connection_file, "--idle-minutes", "0.06").pid)
    script = f"""
import sys, time
from pymol import cmd
sys.path.insert(0, {str(Path(viewer.plugin("commands").__file__).parents[1])!r})
import foldstates_pymol
foldstates_pymol.__init_plugin__()
assert not {{"zmq", "foldstates_pymol.client.workspace"}} & set(sys.modules)
cmd.load({str(OPEN_KINASE)!r})
cmd.foldstates("4ake", engine="modes", samples=2)
time.sleep(0.1)
cmd.foldstates_wait()
assert "4ake_A_states.state_1" in cmd.get_names()
cmd.foldstates("4ake", engine="modes", samples=60)
time.sleep(1)
cmd.quit()
"""
    (tmp_path / "script.py").write_text(script)
    ended = subprocess.run(
        [sys.executable, "-m", "pymol", "-cqky", tmp_path / "script.py"],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (ended.returncode, ended.stderr, "Traceback" in ended.stdout) == (0, "", False)
    with Connection(connection_file) as connection:
        assert connection.request("ping")["jobs"] == 1
    workers = backend.children()
    wait_until(lambda: not connection_file.exists(), 60)
    assert psutil.wait_procs([backend, *workers], 10)[1] == []
    assert len(list(tmp_path.glob("runs/*/samples/*.cif"))) == 2 + 60
