"""The listening socket, its keys, and the file that tells the owner's viewers about both."""

import json
import os
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from foldstates_client.limits import MOST_MESSAGE_BYTES

from ..errors import FoldStatesError
from ..files import replacing


class _OneKey:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def callback(self, _domain: str, key: bytes) -> bool:
        return key == self._key


@contextmanager
def listening(connection_file: Path, port: int | None = None) -> Iterator["zmq.Socket[bytes]"]:
    server_public, server_secret = zmq.curve_keypair()
    client_public, client_secret = zmq.curve_keypair()
    with ExitStack() as stack:
        context = stack.enter_context(zmq.Context())
        # CURVE alone encrypts, but admits any client that knows the server's public key.
        authenticator = ThreadAuthenticator(context)
        authenticator.start()
        stack.callback(authenticator.stop)
        authenticator.configure_curve_callback(credentials_provider=_OneKey(client_public))

        socket = stack.enter_context(context.socket(zmq.ROUTER))
        socket.linger = 200
        socket.maxmsgsize = MOST_MESSAGE_BYTES
        socket.curve_secretkey = server_secret
        socket.curve_server = True
        try:
            socket.bind(f"tcp://127.0.0.1:{port or '*'}")
        except zmq.ZMQError as error:
            raise FoldStatesError(f"Port {port} cannot be used: {error.strerror}.") from error

        details = {
            "address": socket.getsockopt_string(zmq.LAST_ENDPOINT),
            "server_public_key": server_public.decode(),
            "client_public_key": client_public.decode(),
            "client_secret_key": client_secret.decode(),
            "host": platform.node(),
            "pid": os.getpid(),
        }
        with replacing(connection_file) as scratch:
            scratch.touch(mode=0o600, exist_ok=False)
            scratch.write_text(json.dumps(details, indent=2))
        stack.callback(connection_file.unlink, missing_ok=True)
        yield socket
