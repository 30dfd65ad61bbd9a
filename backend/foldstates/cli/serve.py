"""`foldstates serve`."""

import signal
import sys
from argparse import Namespace
from contextlib import suppress

import filelock

from foldstates_client.connection import Connection
from foldstates_client.home import default_connection_file
from foldstates_client.settings import whole_number

from ..server.server import serve


def run(arguments: Namespace) -> None:
    connection_file = arguments.connection_file or default_connection_file()
    lock = filelock.FileLock(f"{connection_file}.lock")
    if arguments.stop:
        with Connection(connection_file) as connection:
            connection.shut_down()
        with lock.acquire(timeout=10):
            print("The backend has stopped.")
        return
    port = whole_number("port", arguments.port, 1024, 65535) if arguments.port else None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        # The wait covers a backend that is just on its way out.
        with lock.acquire(timeout=2), suppress(KeyboardInterrupt):
            serve(connection_file, 60 * arguments.idle_minutes, port)
    except filelock.Timeout:
        print(f"A backend is already running. Its address is in {connection_file}")
