"""A real backend process for the tests."""

import subprocess
import sys
import time

from foldstates_client.connection import Connection, NoAnswer
from foldstates_client.home import default_connection_file


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def start_backend(connection_file, *options):
    command = [sys.executable, "-m", "foldstates", "serve", "--connection-file", connection_file]
    process = subprocess.Popen([*command, *options])
    wait_until(connection_file.exists)
    return process


def stop_default_backend():
    try:
        with Connection(default_connection_file()) as connection:
            connection.shut_down()
    except NoAnswer:
        return
    wait_until(lambda: not default_connection_file().exists())
