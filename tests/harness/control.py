"""Just enough HTTP/2 to be a gRPC peer of a control port, and one that reads when it chooses."""

import socket
import struct
from typing import Self

from .ports import CONTROL_DISTANCE
from .server import Server
from .waiting import PATIENCE

DATA, HEADERS, RESET, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
INITIAL_WINDOW_SIZE = 4
DEFAULT_WINDOW = 65535
REQUEST = {
    ":method": "POST",
    ":scheme": "http",
    ":path": "/picket.wire.Control/Exchange",
    ":authority": "test",
    "te": "trailers",
    "content-type": "application/grpc",
}


class ControlStream:
    """Messages are encoded Envelopes. The server can send none before start_reading()."""

    def __init__(self, server: Server) -> None:
        address = (server.host, server.port + CONTROL_DISTANCE)
        self._socket = socket.create_connection(address, PATIENCE)
        self._input = self._socket.makefile("rb")
        self._windows = [DEFAULT_WINDOW, DEFAULT_WINDOW]  # The connection's and the stream's.
        self._received = bytearray()
        self._ended = False
        self._socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._write(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, 0))
        block = "".join(f"\0{chr(len(k))}{k}{chr(len(v))}{v}" for k, v in REQUEST.items())
        self._write(HEADERS, 4, 1, block.encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._input.close()
        self._socket.close()

    def send(self, *messages: bytes) -> None:
        unsent = memoryview(b"".join(struct.pack(">BI", 0, len(m)) + m for m in messages))
        while unsent and not self._ended:
            if size := min(len(unsent), 16384, *self._windows):
                self._write(DATA, 0, 1, bytes(unsent[:size]))
                unsent, self._windows = unsent[size:], [window - size for window in self._windows]
            else:
                self._read_frame()

    def start_reading(self) -> None:
        for stream in (0, 1):
            self._write(WINDOW_UPDATE, 0, stream, struct.pack(">I", 1 << 30))

    def receive(self) -> bytes | None:
        """The next message, or None once the server has ended the stream."""
        while len(self._received) < (end := 5 + int.from_bytes(self._received[1:5])):
            if self._ended:
                return None
            self._read_frame()
        message = bytes(self._received[5:end])
        del self._received[:end]
        return message

    def _write(self, kind: int, flags: int, stream: int, body: bytes = b"") -> None:
        self._socket.sendall(
            len(body).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + body
        )

    def _read_frame(self) -> None:
        length, kind, flags, stream = struct.unpack(">IBBI", b"\0" + self._input.read(9))
        body = self._input.read(length)
        self._ended |= kind == RESET or (kind == HEADERS and flags & 1 == 1)
        if kind == DATA:
            self._received += body
        elif kind == WINDOW_UPDATE:
            self._windows[stream] += int.from_bytes(body)
        elif kind == SETTINGS and not flags:
            settings = dict(struct.iter_unpack(">HI", body))
            self._windows[1] += settings.get(INITIAL_WINDOW_SIZE, DEFAULT_WINDOW) - DEFAULT_WINDOW
            self._write(SETTINGS, 1, 0)
        elif kind == PING and not flags:
            self._write(PING, 1, 0, body)
