"""A local stand-in for ColabFold's MSA server, which follows a script of statuses."""

import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs


def result_archive(**members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"{name}.a3m")
            member.size = len(content) + 1
            archive.addfile(member, io.BytesIO(content + b"\0"))
    return packed.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/api/ticket/msa"
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.submissions.append({**form, "agent": self.headers["User-Agent"]})
        self._send_status()

    def do_GET(self):
        if self.path == "/api/ticket/abc":
            self._send_status()
            return
        assert self.path == "/api/result/download/abc"
        whole = self.server.archive
        self.server.cut_downloads -= 1
        self._send(200, whole[:50] if self.server.cut_downloads >= 0 else whole, len(whole))

    def _send_status(self):
        script = self.server.statuses
        status = script.pop(0) if len(script) > 1 else script[0]
        if status == "RATELIMIT":
            self._send(429, json.dumps({"status": status, "reason": "slow down"}).encode())
        elif status == "a web page":
            self._send(502, b"<html>Bad gateway</html>")
        else:
            self._send(200, json.dumps({"status": status, "id": "abc"}).encode())

    def _send(self, code, body, length=None):
        self.send_response(code)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def msa_server(archive, statuses=("COMPLETE",), cut_downloads=0):
    """The last status repeats for ever."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.archive, server.statuses, server.cut_downloads = archive, [*statuses], cut_downloads
        server.submissions = []
        server.url = f"http://127.0.0.1:{server.server_port}/api"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
