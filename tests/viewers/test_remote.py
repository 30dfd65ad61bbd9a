"""A backend with a home folder of its own, behind a tunnel that drops."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from foldstates_client.home import chosen_home

from ..support.backend import wait_until
from ..support.tunnel import Tunnel
from .driver import KINASE, ROOT, Refused, small_msa


@pytest.fixture
def tunnel(viewer, tmp_path):
    lab, file = tmp_path / "lab", tmp_path / "lab/connection.json"
    lab.mkdir()
    command = [ROOT / ".venv/bin/foldstates", "serve", "--connection-file", file]
    variables = {"PATH": os.environ["PATH"], "HOME": str(lab), "FOLDSTATES_HOME": str(lab)}
    with subprocess.Popen(command, env=variables, cwd=lab) as server:
        try:
            wait_until(file.exists)
            made = Tunnel(int(json.loads(file.read_bytes())["address"].rpartition(":")[2]))
            made.open()
            viewer.command("connect", file=str(file), port=made.port)
            yield made
        finally:
            viewer.plugin("client.remote").forget_remote()
            server.terminate()
            made.cut()


def start(viewer):
    options = {"engine": "modes", "samples": 150, "compare": [viewer.closed]}
    viewer.command("sample", wait=False, selection=viewer.open, **options)
    viewer.until(lambda: viewer.present("state"))


def assert_whole(viewer, tmp_path):
    assert len(viewer.run.samples) == 150
    assert viewer.present("state") == sorted(f"state_{one['state']}" for one in viewer.run.states)
    assert "morph" in viewer.present()
    assert Path(viewer.run.record["folder"]).is_relative_to(tmp_path / "lab")
    assert not list(chosen_home().glob("runs/*"))


def test_a_run_completes_across_a_dropped_connection(viewer, tunnel, tmp_path):
    start(viewer)
    tunnel.cut()
    viewer.until(lambda: "Waiting to reconnect" in viewer.log())
    assert len(viewer.run.samples) < 150
    with pytest.raises(Refused, match=f"ssh -N -L {tunnel.port}:"):
        viewer.command("morph", start=viewer.open, end=viewer.closed)
    tunnel.open()
    viewer.until(lambda: not viewer.workspace.tasks)
    assert_whole(viewer, tmp_path)
    viewer.command("report", file=str(tmp_path / "report.html"))
    assert "150 samples" in (tmp_path / "report.html").read_text("utf-8")
    assert (chosen_home() / "remote.json").stat().st_mode & 0o077 == 0


def test_a_viewer_leaves_comes_back_and_picks_up_the_run(viewer, tunnel, tmp_path):
    start(viewer)
    viewer.plugin("client.remote").forget_remote()
    viewer.until(lambda: not viewer.workspace.tasks)
    assert "The work goes on" in viewer.log()
    assert len(viewer.run.samples) < 150
    viewer.command("connect", file=str(tmp_path / "lab/connection.json"), port=tunnel.port)
    viewer.command("open")
    assert len(viewer.workspace.runs()) == 1
    assert_whole(viewer, tmp_path)
    name = Path(viewer.run.record["folder"]).name
    viewer.clear()
    viewer.command("open", folder=name)
    assert_whole(viewer, tmp_path)


def test_weights_are_a_file_on_the_other_machine(viewer, tunnel, tmp_path):
    (tmp_path / "lab/ours.npy").write_text("only the backend's folder has this")
    (tmp_path / "kinase.a3m").write_bytes(small_msa(KINASE))
    options = {"msa": str(tmp_path / "kinase.a3m"), "weights": "ours.npy"}
    with pytest.raises(Refused, match=r"ours\.npy is not a"):
        viewer.command("sample", selection=viewer.open, **options)
