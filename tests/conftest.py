import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

from .support.standin import standin_parameters, write_pickle

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_from_the_user(tmp_path_factory):
    """No test touches the user's cache or backend, or reaches a real weights host."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        port = never_listening.getsockname()[1]
        patch.setenv("FOLDSTATES_WEIGHTS_MIRROR", f"http://127.0.0.1:{port}")
        patch.setenv("FOLDSTATES_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("NO_PROXY", "127.0.0.1")
        yield


@pytest.fixture(scope="session")
def parameters():
    return standin_parameters()


@pytest.fixture(scope="session")
def weights_file(parameters, tmp_path_factory):
    path = write_pickle(parameters, tmp_path_factory.mktemp("weights") / "standin.npy")
    yield path
    path.unlink()


@pytest.fixture(scope="session")
def real_data():
    """Other people's structures and alignments, which are not part of this repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FOLDSTATES_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("the third-party test data is absent (see docs/development.md)")
    return folder
