"""Answers clients' requests. Nothing here waits, so ping and cancel always get through."""

import os
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import zmq

from foldstates_client import protocol
from foldstates_client.protocol import Message

from ..errors import FoldStatesError
from .endpoint import listening
from .jobs import Job, Jobs
from .questions import QUESTIONS

_MOST_EVENTS_PER_REPLY = 50
_BUSY_POLL_MS, _QUIET_POLL_MS = 10, 250


class _Sender(NamedTuple):
    identity: bytes
    request_id: int | None


class _Poll(NamedTuple):
    """A request for events that is held until there are some."""

    sender: _Sender
    job: Job
    after: int
    deadline: float


class _Server:
    def __init__(self, socket: "zmq.Socket[bytes]", jobs: Jobs) -> None:
        self._socket, self._jobs = socket, jobs
        self._polls: list[_Poll] = []
        self._stopping = False
        self._version = version("foldstates")

    def run(self, idle_seconds: float) -> None:
        last_busy = time.monotonic()
        while not self._stopping and time.monotonic() - last_busy < idle_seconds:
            asked = self._socket.poll(_BUSY_POLL_MS if self._polls else _QUIET_POLL_MS)
            if asked:
                self._take_request()
            if asked or self._jobs.open_count:
                last_busy = time.monotonic()
            self._polls = [poll for poll in self._polls if not self._answered(poll)]

    def _take_request(self) -> None:
        identity, *frames = self._socket.recv_multipart()
        sender = _Sender(identity, None)
        try:
            request = protocol.decode(frames)
            sender = _Sender(identity, int(request["id"]))
            if request["protocol"] != protocol.VERSION:
                raise FoldStatesError(
                    f"The plugin speaks protocol {request['protocol']} and the backend "
                    f"{protocol.VERSION}. Install both from the same release of FoldStates."
                )
            self._handle(sender, request)
        except FoldStatesError as error:
            self._reply(sender, "error", text=str(error))
        except OSError as error:
            self._reply(sender, "error", text=str(error))
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            self._reply(sender, "error", text=f"The request is malformed: {error!r}")

    def _handle(self, sender: _Sender, request: Message) -> None:
        match str(request["type"]):
            case "ping":
                workers = {name: worker.pid for name, worker in self._jobs.workers.items()}
                jobs = self._jobs.open_count
                self._reply(
                    sender,
                    "pong",
                    version=self._version,
                    pid=os.getpid(),
                    workers=workers,
                    jobs=jobs,
                )
            case "submit":
                self._reply(sender, "accepted", job=self._jobs.submit_run(request).id)
            case question if question in QUESTIONS:
                self._reply(sender, "accepted", job=self._jobs.submit_question(request).id)
            case "runs":
                self._reply(sender, "runs", runs=self._jobs.runs())
            case "events":
                job, after = self._jobs.find(request["job"]), max(0, int(request["after"]))
                deadline = time.monotonic() + protocol.LONGEST_POLL_SECONDS
                self._polls.append(_Poll(sender, job, after, deadline))
            case "cancel":
                self._jobs.cancel(self._jobs.find(request["job"]))
                self._reply(sender, "ok")
            case "shutdown":
                self._stopping = True
                self._reply(sender, "ok")
            case other:
                raise FoldStatesError(f"There is no request {other!r}.")

    def _answered(self, poll: _Poll) -> bool:
        events = poll.job.events[poll.after : poll.after + _MOST_EVENTS_PER_REPLY]
        if not events and time.monotonic() < poll.deadline:
            return False
        self._reply(poll.sender, "events", events=events)
        return True

    def _reply(self, sender: _Sender, kind: str, **fields: object) -> None:
        frames = protocol.encode({"type": kind, "id": sender.request_id, **fields})
        self._socket.send_multipart([sender.identity, *frames])


def serve(connection_file: Path, idle_seconds: float, port: int | None = None) -> None:
    with closing(Jobs()) as jobs, listening(connection_file, port) as socket:
        print(f"The FoldStates backend is ready. Its address is in {connection_file}", flush=True)
        _Server(socket, jobs).run(idle_seconds)
