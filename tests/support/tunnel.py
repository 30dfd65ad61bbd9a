"""What `ssh -L` does, between two loopback ports, with a way to cut it."""

import socket
import threading
from contextlib import suppress


class Tunnel:
    def __init__(self, far_port):
        self._far_port, self.port, self._sockets = far_port, 0, []

    def open(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._sockets.append(listener)
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def cut(self):
        while self._sockets:
            with self._sockets.pop(0) as one, suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", self._far_port))
                self._sockets += ends
                for way in (ends, ends[::-1]):
                    threading.Thread(target=_pass_on, args=way, daemon=True).start()


def _pass_on(source, target):
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)
