"""A RESP client that hides nothing: no retry, no handshake, no translation of replies."""

import socket
import ssl
from collections.abc import Iterable, Sequence
from typing import Any, Self

Word = str | bytes | int | float


class ReplyError(Exception):
    """An error reply. Equal to another with the same text."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ReplyError) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


class Push(list[Any]):
    """A RESP3 push message."""


def encode(*words: Word) -> bytes:
    parts = [w if isinstance(w, bytes) else str(w).encode(errors="surrogateescape") for w in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)


def parse_info(text: str) -> dict[str, Any]:
    """The fields of INFO or CLUSTER INFO, with whole numbers as ints."""
    fields = (line.partition(":") for line in text.splitlines() if ":" in line and line[0] != "#")
    return {
        name: int(value) if value.removeprefix("-").isdigit() and len(value) <= 20 else value
        for name, _, value in fields
    }


class Connection:
    """Strings arrive as str, losslessly (surrogateescape), or bulk ones as bytes with `binary`.

    A map is a dict, a set a list and any null None. A closed connection raises ConnectionError.
    """

    def __init__(
        self,
        port: int,
        host: str = "127.0.0.1",
        *,
        protocol: int = 2,
        binary: bool = False,
        password: str | None = None,
        timeout: float = 60,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.socket = socket.create_connection((host, port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self._input = self.socket.makefile("rb")
        self._binary = binary
        self._seen: list[bytes] = []
        if password:
            self.call("AUTH", password)
        if protocol != 2:
            self.call("HELLO", protocol)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def send(self, *words: Word) -> None:
        self.socket.sendall(encode(*words))

    def send_raw(self, data: bytes) -> None:
        self.socket.sendall(data)

    def read(self) -> Any:
        """The next reply. An error is returned, not raised."""
        self._seen.clear()
        return self._value()

    def read_raw(self) -> bytes:
        """The next reply exactly as it was sent."""
        self.read()
        return b"".join(self._seen)

    def call(self, *words: Word) -> Any:
        """Runs a command, and raises ReplyError if it fails."""
        self.send(*words)
        reply = self.read()
        if isinstance(reply, ReplyError):
            raise reply
        return reply

    __call__ = call

    def error(self, *words: Word) -> str:
        """Runs a command that must fail, and returns the error's text."""
        self.send(*words)
        reply = self.read()
        assert isinstance(reply, ReplyError), f"{words} gave {reply!r}, not an error"
        return str(reply)

    def pipeline(self, commands: Iterable[Sequence[Word]], batch: int = 1000) -> list[Any]:
        """Sends `batch` commands at a time. Errors are returned among the replies."""
        requests = [encode(*command) for command in commands]
        replies: list[Any] = []
        for start in range(0, len(requests), batch):
            part = requests[start : start + batch]
            self.send_raw(b"".join(part))
            replies += [self.read() for _ in part]
        return replies

    def is_closed(self) -> bool:
        """Waits for the server to close the connection (True) or to send something (False)."""
        try:
            return not self._input.peek(1)
        except ConnectionError:
            return True

    def _take(self, data: bytes, complete: bool) -> bytes:
        if not complete:
            raise ConnectionError("the server closed the connection")
        self._seen.append(data)
        assert data.endswith(b"\r\n"), f"not RESP: {data[-80:]!r}"
        return data[:-2]

    def _value(self) -> Any:
        line = self._input.readline()
        text = self._take(line, line.endswith(b"\n")).decode(errors="surrogateescape")
        kind, rest = text[:1], text[1:]
        match kind:
            case "+":
                return rest
            case "-":
                return ReplyError(rest)
            case ":" | "(":
                return int(rest)
            case ",":
                return float(rest)
            case "#":
                return rest == "t"
            case "_" | "$" | "*" if rest in ("", "-1"):
                return None
            case "$" | "=":
                data = self._input.read(int(rest) + 2)
                data = self._take(data, len(data) == int(rest) + 2)
                data = data[len("txt:") :] if kind == "=" else data
                return data if self._binary else data.decode(errors="surrogateescape")
            case "*" | "~":
                return [self._value() for _ in range(int(rest))]
            case ">":
                return Push(self._value() for _ in range(int(rest)))
            case "%":
                return {self._value(): self._value() for _ in range(int(rest))}
        raise AssertionError(f"not RESP: {line[:80]!r}")
