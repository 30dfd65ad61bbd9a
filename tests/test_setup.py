"""The Install button and the doctor, in the plugin as it is shipped."""

import hashlib
import importlib
import io
import json
import re
import subprocess
import sys
import threading
import tomllib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

import foldstates_client
from foldstates.cli.main import main
from foldstates_client.setup import gpu
from foldstates_client.setup.install import _GPU_KERNELS
from tools.build_plugins import build_pymol_zip

from .support.inputs import OPEN_KINASE, ROOT


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """On a machine with no backend, whose user has a space and an umlaut in their name."""
    zipfile.ZipFile(build_pymol_zip(tmp_path)).extractall(tmp_path)
    (tmp_path / "foldstates_pymol").rename(tmp_path / "shipped")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("FOLDSTATES_HOME", str(tmp_path / "Jo Müller"))
    setup = importlib.import_module("shipped.client.setup")
    for module in ("install", "program"):
        importlib.import_module(f"{setup.__name__}.{module}")
    setup.program._choice_file().write_text(str(tmp_path / "gone"))
    setup.error = setup.install.FoldStatesError
    yield setup
    for name in [name for name in sys.modules if name.startswith("shipped")]:
        del sys.modules[name]


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def index(plugin, tmp_path, monkeypatch):
    """A package index on this machine, whose uv is the shell script that a test gives."""
    (tmp_path / "index/uv").mkdir(parents=True)

    def publish(script, damage=b""):
        wheel, version = io.BytesIO(), plugin.uv._VERSION
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(f"uv-{version}.data/scripts/uv", f"#!/bin/sh\n{script}\n")
        name = f"uv-{version}-{'.'.join(plugin.uv._WHEEL_TAGS.values())}.whl"
        (tmp_path / "index" / name).write_bytes(wheel.getvalue() + damage)
        link = f"../{name}#sha256={hashlib.sha256(wheel.getvalue()).hexdigest()}"
        (tmp_path / "index/uv/index.html").write_text(f'<a href="{link}">{name}</a>')

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield publish
        server.shutdown()


def test_a_cancelled_install_can_be_repeated_and_gives_a_working_backend(plugin, tmp_path):
    """This one uses the real package index, as `make test` itself does."""
    cancelled = threading.Event()
    for event in plugin.install.install(cancelled):
        if "libraries" in event["text"]:
            cancelled.set()
    assert plugin.program.find_backend() is None

    shares = [event["share"] for event in plugin.install.install(threading.Event())]
    assert shares == sorted(shares)
    backend = plugin.program.find_backend()
    assert [Path(backend).parents[1]] == list(tmp_path.glob("Jo Müller/backend/environment-*"))
    report = plugin.health.examine()
    assert report["version"] == foldstates_client.VERSION
    assert "problem" not in {check["status"] for check in report["checks"]}
    options = ["--engine", "modes", "--samples", "1", "--out", tmp_path / "run"]
    subprocess.run([backend, "sample", OPEN_KINASE, *options], check=True, cwd=tmp_path)


@pytest.mark.parametrize(
    ("script", "damage", "message"),
    [
        ("true", b"!", "does not have the listed checksum"),
        ("echo 'error: Failed to fetch: jax'; exit 2", b"", "Check the network connection"),
        ("echo 'No space left on device'; exit 1", b"", "The disk is full"),
        ("true", b"", "failed its test"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_old_backend(
    plugin, index, script, damage, message
):
    working = Path(sys.executable).with_name("foldstates")
    plugin.program.choose_backend(str(working))
    index(script, damage)
    with pytest.raises(plugin.error, match=message):
        list(plugin.install.install(threading.Event()))
    assert plugin.program.find_backend() == str(working)


def test_cancel_ends_the_installer_and_a_second_one_is_turned_away(plugin, index):
    index("echo 'Downloading jax (2.0MiB)'; [ $1 = venv ] || exec sleep 600")
    cancelled, before = threading.Event(), psutil.Process().children()
    for event in plugin.install.install(cancelled):
        if event["text"] == "Downloading libraries: 0 of 2 MB":
            with pytest.raises(plugin.error, match="being installed already"):
                list(plugin.install.install(threading.Event()))
            cancelled.set()
    assert cancelled.is_set()
    assert set(psutil.Process().children()) <= set(before)


def test_a_gpu_gets_the_cuda_build(plugin, index, tmp_path, monkeypatch):
    index("true")
    program(tmp_path / "nvidia-smi", "echo 'NVIDIA RTX A5000, 550.54.14'")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setitem(plugin.install._GB_NEEDED, "GPU", 0.1)
    with pytest.raises(plugin.error, match="failed its test"):
        list(plugin.install.install(threading.Event()))
    assert "jax[cuda12]" in (tmp_path / "Jo Müller/backend/install.log").read_text("utf-8")


@pytest.mark.parametrize(
    ("card", "generation", "system", "obstacle"),
    [
        ("NVIDIA H100 80GB HBM3, 570.86.15", "9.0", "linux", ""),
        ("Tesla T4, 470.82.01", "7.5", "linux", "Update it to 525"),
        ("GeForce GT 730, 535.1", "3.5", "linux", "too old"),
        ("NVIDIA RTX 4090, 560.94", "8.9", "win32", "WSL 2"),
        ("NVIDIA-SMI has failed", "", "linux", "does not answer"),
    ],
)
def test_what_stands_between_a_gpu_and_jax(
    card, generation, system, obstacle, monkeypatch, tmp_path
):
    script = f"case $1 in *compute_cap) echo {generation};; *) echo '{card}';; esac"
    monkeypatch.setattr(gpu.shutil, "which", lambda *_: program(tmp_path / "nvidia-smi", script))
    monkeypatch.setattr(gpu, "sys", type("System", (), {"platform": system}))
    found = gpu.find_gpu().obstacle
    assert obstacle in found
    assert bool(found) == bool(obstacle)


def test_the_doctor_says_what_to_do(plugin, tmp_path, monkeypatch, capsys):
    def problems(backend):
        checks = plugin.health.examine(backend and str(backend))["checks"]
        return [f"{c['text']} {c['advice']}" for c in checks if c["status"] == "problem"]

    assert problems(None) == ["Not installed. Install it, or choose one that is on this machine."]
    broken = program(tmp_path / "broken", "echo 'No module named jax' >&2")
    assert "does not work: No module named jax Install it again" in problems(broken)[0]
    old = json.dumps({"version": "0.1.9", "runs": "", "checks": []})
    assert "The backend is 0.1.9" in problems(program(tmp_path / "old", f"echo '{old}'"))[0]

    assert main(["doctor"]) == 0
    assert "The first Cfold run downloads them" in capsys.readouterr().out
    (tmp_path / "Jo Müller/runs").rmdir()
    (tmp_path / "Jo Müller/runs").touch()
    assert main(["doctor"]) == 1
    assert "PROBLEM: " in capsys.readouterr().out


def test_every_statement_of_the_version_and_the_libraries_agrees():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["poetry"]
    assert project["version"] == foldstates_client.VERSION
    assert f'version="{project["version"]}"' in (ROOT / "bundle_info.xml").read_text()
    assert f"Version: {project['version']}" in (ROOT / "plugin_pymol/__init__.py").read_text()
    carried = re.findall(r"^([\w-]+)==", (ROOT / "requirements/backend.txt").read_text(), re.M)
    optional = {name for extra in project["extras"].values() for name in extra}
    assert set(_GPU_KERNELS) == set(project["extras"]["cuda"])
    assert {*carried, "python"} == set(project["dependencies"]) - optional
