"""A loopback TCP relay that a test can stall, slow down and break."""

import socket
import threading
import time
from contextlib import suppress
from typing import Self


class Relay:
    """Listens on `port` during a `with` block, and passes each connection on to `target_port`."""

    def __init__(self, port: int, target_port: int) -> None:
        self.port = port
        self.bytes_per_second: float | None = None
        self.delay = 0.0
        """Seconds that each piece waits, in either direction."""
        self._target_port = target_port
        self._flowing = threading.Event()
        self._flowing.set()
        self._sockets: list[socket.socket] = []
        self._listener = socket.create_server(("127.0.0.1", port))

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.break_connections()
        self.heal()

    def stall(self) -> None:
        """Passes nothing on, and closes nothing: what a partition looks like."""
        self._flowing.clear()

    def heal(self) -> None:
        self._flowing.set()

    def break_connections(self) -> None:
        """Ends the present connections, with whatever they still held."""
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        address = ("127.0.0.1", self._target_port)
        with near, suppress(OSError), socket.create_connection(address) as far:
            for each in (near, far):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.append(each)
            back = threading.Thread(target=self._pump, args=(far, near), daemon=True)
            back.start()
            self._pump(near, far)
            back.join()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                self._flowing.wait()
                if self.delay:
                    time.sleep(self.delay)
                sink.sendall(data)
                if rate := self.bytes_per_second:
                    time.sleep(len(data) / rate)
        self._flowing.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
