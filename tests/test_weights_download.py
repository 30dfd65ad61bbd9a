"""Downloads, against a web server on this machine."""

import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import foldstates
from foldstates import FoldStatesError
from foldstates.cli.main import main
from foldstates.network.weights import fetch_weights, load_weights
from foldstates.places import cached_weights
from foldstates_weights import CATALOGUE

from .support.inputs import SMALL_MSA


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        body, status = memoryview(self.server.content), self.server.status
        if "Range" in self.headers and self.server.honours_ranges:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            body, status = body[first : last + 1], 206
        self.send_response(status)
        self.send_header("Content-Length", str(len(body) + self.server.withheld))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.status, server.paths = b"", 200, []
        server.withheld, server.honours_ranges = 0, True
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("FOLDSTATES_WEIGHTS_MIRROR", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    for checkpoint in CATALOGUE.values():
        cached_weights(checkpoint).unlink(missing_ok=True)


def test_first_use_downloads_once_and_records_the_hash(host, weights_file, tmp_path):
    host.content = weights_file.read_bytes()
    events = []
    for name in "ab":
        run = foldstates.sample(
            SMALL_MSA, tmp_path / name, samples=1, recycles=0, on_event=events.append
        )
    assert host.paths == ["/params10000.npy"]
    assert run.record["weights"]["sha256"] == hashlib.sha256(host.content).hexdigest()
    progress = [event for event in events if event["type"] == "download"]
    assert progress[0]["done"] < progress[-1]["done"] == progress[-1]["total"] == len(host.content)


def test_one_member_of_an_archive_is_fetched_and_verified(host, weights_file, monkeypatch):
    member = weights_file.read_bytes()
    host.content = b"x" * 1024 + member + b"y" * 512
    sha256 = hashlib.sha256(member).hexdigest()
    checkpoint = replace(
        CATALOGUE["alphafold2-3"], first_byte=1024, size=len(member), sha256=sha256
    )
    with pytest.raises(FoldStatesError, match="checksum"):
        fetch_weights(replace(checkpoint, size=100), lambda event: None)
    path = fetch_weights(checkpoint, lambda event: None)
    assert path.read_bytes() == member

    # DeepMind's weights under Cfold's recycling rule would give wrong structures, silently.
    monkeypatch.setitem(CATALOGUE, checkpoint.name, checkpoint)
    with pytest.raises(FoldStatesError, match="use engine alphafold2 with model 3"):
        load_weights(CATALOGUE["cfold"], path)


@pytest.mark.parametrize(
    ("name", "fault", "reason"),
    [
        ("cfold", {"status": 404}, "HTTP 404"),
        ("cfold", {"content": b"abc", "withheld": 100}, "connection failed"),
        ("cfold", {"content": b"<html>Log in to the guest network</html>"}, "not a usable"),
        ("alphafold2-5", {"honours_ranges": False}, "HTTP 200, not 206"),
    ],
)
def test_a_failure_names_the_url_and_the_way_out(name, fault, reason, host, capsys):
    vars(host).update(fault)
    assert main(["weights", name]) == 1
    message = capsys.readouterr().err
    assert reason in message
    assert host.url + host.paths[0] in message
    assert f"foldstates weights {name} --install" in message
    assert not any(cached_weights(CATALOGUE[name]).parent.iterdir())


def test_an_offline_machine_installs_from_a_file(host, weights_file, capsys):
    assert main(["weights", "cfold", "--install", str(SMALL_MSA)]) == 1
    assert main(["weights"]) == 0
    assert "cfold: not downloaded" in capsys.readouterr().out
    assert main(["weights", "cfold", "--install", str(weights_file)]) == 0
    assert main(["weights"]) == 0
    assert f"cfold: in {cached_weights(CATALOGUE['cfold'])}" in capsys.readouterr().out
    assert host.paths == []
