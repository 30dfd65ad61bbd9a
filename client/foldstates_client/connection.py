"""Requests to a running backend."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zmq

from . import protocol
from .errors import FoldStatesError
from .protocol import Message

_POLL_TIMEOUT = protocol.LONGEST_POLL_SECONDS + 2
_POLL_ATTEMPTS = 3


class NoAnswer(FoldStatesError):
    """No backend is there, or it has stopped."""


class Connection:
    """For one thread at a time, like the socket within."""

    def __init__(self, connection_file: Path) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._last_id = 0
        try:
            details = json.loads(connection_file.read_bytes())
            self._socket.curve_serverkey = details["server_public_key"].encode()
            self._socket.curve_publickey = details["client_public_key"].encode()
            self._socket.curve_secretkey = details["client_secret_key"].encode()
            self._socket.connect(details["address"])
        except (OSError, ValueError, KeyError, zmq.ZMQError) as error:
            self.close()
            raise NoAnswer(f"No backend is described in {connection_file}.") from error

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def request(self, kind: str, *, timeout: float = 30, **fields: Any) -> Message:
        self._last_id += 1
        deadline = time.monotonic() + timeout
        # A socket that was refused at the handshake can never send, and would block for ever.
        if self._socket.poll(int(timeout * 1000), zmq.POLLOUT):
            request = {"type": kind, "id": self._last_id, **fields}
            self._socket.send_multipart(protocol.encode(request), zmq.DONTWAIT)
        while self._socket.poll(max(0, int((deadline - time.monotonic()) * 1000))):
            reply = protocol.decode(self._socket.recv_multipart())
            if reply.get("id") != self._last_id:
                continue  # The answer to a request that had timed out.
            if reply["type"] == "error":
                raise FoldStatesError(reply["text"])
            return reply
        raise NoAnswer("The backend does not answer.")

    def events(
        self, job: str, after: int = 0, cancelled: threading.Event | None = None
    ) -> Iterator[Message]:
        """A job's events from number `after + 1` to its `finished` event, as they happen."""
        attempts = 0
        while True:
            try:
                if cancelled is not None and cancelled.is_set():
                    self.request("cancel", job=job, timeout=_POLL_TIMEOUT)
                    cancelled = None
                reply = self.request("events", job=job, after=after, timeout=_POLL_TIMEOUT)
            except NoAnswer:
                attempts += 1
                if attempts == _POLL_ATTEMPTS:
                    raise
                continue
            attempts = 0
            for event in reply["events"]:
                after = event["event"]
                yield event
                if event["type"] == "finished":
                    return
