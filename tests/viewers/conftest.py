"""These tests run in each viewer's own Python, on the plugin as it is built and shipped."""

import os
import shutil
from importlib import import_module
from importlib.util import find_spec

import pytest

from foldstates_client.home import chosen_home
from foldstates_client.setup.program import choose_backend

from ..support.backend import stop_default_backend
from .driver import ROOT

VIEWER = "chimerax" if find_spec("chimerax") else "pymol"
collect_ignore = [f"test_{other}.py" for other in ("chimerax", "pymol") if other != VIEWER]
os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(scope="session")
def started_viewer(tmp_path_factory):
    choose_backend(str(ROOT / ".venv/bin/foldstates"))
    yield import_module(f".{VIEWER}_driver", __package__).Driver(tmp_path_factory.mktemp("viewer"))
    stop_default_backend()


@pytest.fixture
def viewer(started_viewer, capfd):
    """With open and closed adenylate kinase loaded, as `viewer.open` and `viewer.closed`."""
    started_viewer.begin(capfd)
    yield started_viewer
    started_viewer.end()
    shutil.rmtree(chosen_home() / "runs", ignore_errors=True)  # Or a later test might resume one.


@pytest.fixture
def run(viewer):
    """A finished run of the open form, compared with the closed one."""
    viewer.command(
        "sample", selection=viewer.open, engine="modes", samples=12, compare=[viewer.closed]
    )
    return viewer.run
