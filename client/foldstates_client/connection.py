"""Requests to a running backend."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import zmq

from . import protocol
from .errors import FoldStatesError
from .limits import MOST_MESSAGE_BYTES
from .protocol import Message

_POLL_TIMEOUT = protocol.LONGEST_POLL_SECONDS + 15
_SECONDS_TO_CONNECT, _WAIT_MS = 2, 50


class NoAnswer(FoldStatesError):
    """No backend is there, or it has stopped."""


class Connection:
    """For one thread at a time, like the socket within."""

    def __init__(self, connection_file: Path) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.setsockopt(zmq.IMMEDIATE, 1)
        self._last_id = 0
        try:
            details = json.loads(connection_file.read_bytes())
            self._socket.curve_serverkey = details["server_public_key"].encode()
            self._socket.curve_publickey = details["client_public_key"].encode()
            self._socket.curve_secretkey = details["client_secret_key"].encode()
            self._socket.connect(details["address"])
        except (OSError, ValueError, KeyError, TypeError, AttributeError, zmq.ZMQError) as error:
            self.close()
            raise NoAnswer(f"No backend is described in {connection_file}.") from error

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def request(self, kind: str, *, timeout: float = 30, **fields: Any) -> Message:
        reply = self._exchange({"type": kind, **fields}, timeout, None)
        assert reply is not None
        return reply

    def shut_down(self) -> None:
        self.request("ping")
        with suppress(NoAnswer):  # A reply is lost if the connection closes right behind it.
            self.request("shutdown")

    def events(
        self, job: str, after: int = 0, cancelled: threading.Event | None = None
    ) -> Iterator[Message]:
        """A job's events from number `after + 1` to its `finished` event, as they happen."""
        is_second_try = False
        while True:
            try:
                if cancelled is not None and cancelled.is_set():
                    self.request("cancel", job=job)
                    cancelled = None
                request = {"type": "events", "job": job, "after": after}
                reply = self._exchange(request, _POLL_TIMEOUT, cancelled)
            except NoAnswer:
                if is_second_try:
                    raise NoAnswer(
                        "The backend has stopped. The samples that it made are kept, and the same "
                        "command goes on from there."
                    ) from None
                is_second_try = True
                continue
            is_second_try = False
            for event in reply["events"] if reply else ():
                after = event["event"]
                yield event
                if event["type"] == "finished":
                    return

    def _exchange(
        self, request: Message, timeout: float, interrupt: threading.Event | None
    ) -> Message | None:
        self._last_id += 1
        frames = protocol.encode({"id": self._last_id, **request})
        if sum(map(len, frames)) > MOST_MESSAGE_BYTES:
            raise FoldStatesError(f"A request may hold {MOST_MESSAGE_BYTES // 10**6} MB at most.")
        deadline = time.monotonic() + timeout
        with suppress(zmq.Again):
            # It can send only while it is connected, so a backend's death shows at once.
            if self._socket.poll(int(1000 * min(timeout, _SECONDS_TO_CONNECT)), zmq.POLLOUT):
                self._socket.send_multipart(frames, zmq.DONTWAIT)
                while time.monotonic() < deadline and self._socket.poll(
                    0, zmq.POLLOUT | zmq.POLLIN
                ):
                    if interrupt is not None and interrupt.is_set():
                        return None
                    if not self._socket.poll(_WAIT_MS):
                        continue
                    reply = protocol.decode(self._socket.recv_multipart())
                    # An earlier number answers a request that was given up on.
                    if reply.get("id") in (self._last_id, None):
                        if reply["type"] == "error":
                            raise FoldStatesError(reply["text"])
                        return reply
        raise NoAnswer("The backend does not answer.")
