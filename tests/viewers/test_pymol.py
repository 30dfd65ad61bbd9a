"""The built plugin in real PyMOL, over a real socket, with a backend that it starts itself."""

import importlib
import sys
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pymol
import pytest
from pymol import CmdException, cmd

import foldstates
from foldstates.structures.reading import read_chain, read_prediction
from foldstates.structures.residues import ATOM_NAMES
from foldstates.structures.superposition import rmsd
from foldstates.structures.writing import to_mmcif
from foldstates_client.home import chosen_home
from tools.build_plugins import build_pymol_zip

from .support.backend import stop_default_backend, wait_until
from .support.inputs import CLOSED_KINASE, OPEN_KINASE, mutant_a3m
from .support.msa_server import msa_server, result_archive


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    zipfile.ZipFile(build_pymol_zip(folder)).extractall(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        importlib.import_module("foldstates_pymol").__init_plugin__()
        yield sys.modules["foldstates_pymol.commands"]
    stop_default_backend()


@pytest.fixture(autouse=True)
def kinase_loaded(commands):
    cmd.reinitialize()
    cmd.load(OPEN_KINASE, "4ake")
    cmd.load(CLOSED_KINASE, "1ake")


def type_in(line):
    cmd.do(line, echo=0)
    cmd.sync()


def latest_run():
    folders = (chosen_home() / "runs").iterdir()
    return foldstates.open_run(max(folders, key=lambda folder: folder.stat().st_mtime_ns))


def shown_states(group):
    return sorted(name for name in cmd.get_names() if name.startswith(f"{group}.state_"))


def viewer_atoms(name, state=1):
    return {(atom.resi, atom.name): atom.coord for atom in cmd.get_model(name, state).atom}


def assert_same_atoms(name, chain, state=1):
    expected = {
        ("{}{}".format(*chain.residue_ids[residue]), ATOM_NAMES[slot]): chain.positions[
            residue, slot
        ]
        for residue, slot in np.argwhere(chain.present)
    }
    shown = viewer_atoms(name, state)
    assert shown.keys() == expected.keys()
    np.testing.assert_allclose(
        [shown[key] for key in expected], list(expected.values()), atol=0.002
    )


def stream(commands, line, group):
    """Type a command; return its run, and how many samples existed when a state first showed."""
    type_in(line)
    task = commands._tasks[-1]
    assert not shown_states(group), "the command returns at once"
    wait_until(lambda: shown_states(group), 300)
    made = len(list(Path(task.folder).glob("samples/*.cif")))
    assert task.finished.wait(600)
    return foldstates.open_run(task.folder), made


def test_states_stream_in_from_the_full_network(commands, weights_file, tmp_path):
    whole = read_chain(OPEN_KINASE).select(np.arange(30))
    ids = [(-2, ""), (-1, ""), (5, ""), (5, "A"), *((number, "") for number in range(6, 32))]
    whole = replace(whole, chain_id="Q", residue_ids=ids)
    whole.positions[15:18] = np.nan
    (tmp_path / "piece.cif").write_bytes(to_mmcif([whole]))
    (tmp_path / "msa.a3m").write_bytes(mutant_a3m(whole.sequence, rows=200))
    cmd.load(tmp_path / "piece.cif")

    files = f"msa={tmp_path / 'msa.a3m'}, weights={weights_file}"
    line = f"foldstates piece and chain Q, {files}, depths=1,16, samples=4, compare=1ake"
    run, made_at_first_state = stream(commands, line, "piece_Q_states")

    assert made_at_first_state < len(run.samples) == 4
    assert run.record["sequence"] == whole.sequence
    assert run.record["depths"] == [1, 16, 1, 16]
    assert shown_states("piece_Q_states") == [
        f"piece_Q_states.state_{s.number}" for s in run.states
    ]
    for state in run.states:
        name, model = f"piece_Q_states.state_{state.number}", read_prediction(state.file)
        assert_same_atoms(name, model)
        assert model.residue_ids == ids
        assert cmd.get_chains(name) == ["Q"]
        assert [a.b for a in cmd.get_model(f"{name} and name CA").atom] == pytest.approx(
            model.plddt, abs=0.01
        )
        samples = [read_chain(path).positions[model.present] for path in state.samples]
        assert min(rmsd(model.positions[model.present], atoms) for atoms in samples) < 0.002
    assert cmd.count_states("piece_Q_states.morph") > 10


def test_kaib_with_its_real_msa(commands, weights_file, real_data, capsys):
    cmd.load(real_data / "pairs/kaib/2qkeE.pdb", "kaib")
    files = f"msa={real_data / 'msas/kaib_2qkeE.a3m.gz'}, weights={weights_file}"
    start = time.monotonic()
    run, made_at_first_state = stream(
        commands, f"foldstates kaib, {files}, depths=16, samples=3", "kaib_E_states"
    )
    with capsys.disabled():
        print(f"\nKaiB, three samples at depth 16, in PyMOL: {time.monotonic() - start:.0f} s")
    assert made_at_first_state < len(run.samples) == 3
    for state in run.states:
        assert_same_atoms(f"kaib_E_states.state_{state.number}", read_chain(state.file))


def test_states_lie_on_the_chain_as_it_is_seen_and_the_morph_visits_them(capsys):
    cmd.translate([40, 0, 0], object="4ake", camera=0)
    cmd.rotate("y", 70, object="4ake")
    type_in(
        "foldstates 4ake and chain A, engine=modes, compare=1ake and chain A, samples=24, wait=1"
    )
    run = latest_run()
    assert "TM-score to 1ake:A" in capsys.readouterr().out
    assert len(shown_states("4ake_A_states")) == len(run.states) > 1

    seen = cmd.get_coords("4ake and name CA")
    for state in run.states:
        name = f"4ake_A_states.state_{state.number}"
        assert_same_atoms(name, read_chain(state.file))
        assert np.median(np.linalg.norm(cmd.get_coords(f"{name} and name CA") - seen, axis=1)) < 4
        assert cmd.count_atoms(f"{name} and guide and ss H and rep cartoon") > 60
        assert cmd.count_atoms(f"{name} and polymer.protein") == cmd.count_atoms("4ake")

    morph = "4ake_A_states.morph"
    titles = {frame: cmd.get_title(morph, frame) for frame in range(1, cmd.count_states(morph) + 1)}
    stops = {frame: title for frame, title in titles.items() if title}
    assert len(stops) == min(8, len(run.states))
    for frame, title in stops.items():
        assert_same_atoms(morph, read_chain(run.states[int(title.split()[1]) - 1].file), frame)


def test_cancel_keeps_the_states_and_deleting_one_does_no_harm(commands, capsys):
    type_in("foldstates 4ake, engine=modes, samples=5000")
    wait_until(lambda: len(shown_states("4ake_A_states")) > 1)
    cmd.delete("4ake_A_states.state_1")
    type_in("foldstates_cancel")
    assert commands._tasks[-1].finished.wait(60)
    assert "Cancelled." in capsys.readouterr().out
    assert shown_states("4ake_A_states")
    assert len(latest_run().samples) < 5000


def test_an_msa_search_can_be_cancelled_and_holds_up_no_morph(commands, weights_file):
    archive = result_archive(uniref=mutant_a3m(read_chain(OPEN_KINASE).sequence[:21], rows=9))
    with msa_server(archive, ["PENDING"]) as server:
        line = f"foldstates 4ake and resi 1-21, msa=server, msa_server={server.url}"
        line += f", weights={weights_file}, samples=1, recycles=0"
        type_in(line)
        searching = commands._tasks[-1]
        wait_until(lambda: server.submissions)
        type_in("foldstates_morph 4ake, 1ake, frames=3, wait=1")
        assert cmd.count_states("foldstates_morph.morph") == 3
        type_in("foldstates_cancel")
        assert searching.finished.wait(30)
        assert "4ake_A_states" not in cmd.get_names()

        server.statuses[:] = ["COMPLETE"]
        type_in(f"{line}, wait=1")
    assert shown_states("4ake_A_states") == ["4ake_A_states.state_1"]


def test_morph_between_two_loaded_structures():
    type_in("foldstates_morph 4ake, 1ake, frames=12, wait=1")
    assert cmd.count_states("foldstates_morph.morph") == 12
    assert_same_atoms("foldstates_morph.morph", read_chain(OPEN_KINASE))
    last = cmd.get_coords("foldstates_morph.morph and name CA", 12).astype(float)
    assert rmsd(last, read_chain(CLOSED_KINASE).alpha_carbons) < 0.002


@pytest.mark.parametrize(
    ("selection", "options", "message"),
    [
        ("4ake", {}, "msa=FILE"),
        ("4ake", {"msa": "absent.a3m"}, "no file absent.a3m"),
        ("4ake", {"engin": "modes"}, "no option 'engin'"),
        ("all", {}, "several objects"),
        ("resn AP5", {}, "selects no protein"),
        ("nothing_by_this_name", {}, "selects no protein"),
    ],
)
def test_mistakes_give_a_message_and_leave_nothing(selection, options, message, commands):
    with pytest.raises(CmdException, match=message):
        commands.foldstates(selection, wait=1, **options)
    assert cmd.get_names() == ["4ake", "1ake"]


@pytest.mark.parametrize("file", ["pdb1ejg.pdb", "1A8O.cif", "1orc.pdb", "adk_open_charmm.pdb"])
def test_awkward_files_give_the_same_residues_as_from_disk(file, real_data):
    cmd.load(real_data / "awkward" / file, "odd")
    type_in("foldstates odd, engine=modes, samples=1, wait=1")
    paths = (latest_run().samples[0], real_data / "awkward" / file)
    sampled, on_disk = (
        chain.select(np.flatnonzero(chain.resolved)) for chain in map(read_chain, paths)
    )
    assert sampled.residue_ids == on_disk.residue_ids


def test_help_lists_every_option(commands):
    assert "mask_fraction = F" in pymol.cmd.keyword["foldstates"][0].__doc__
