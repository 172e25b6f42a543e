"""A client-side cache for each mode of CLIENT TRACKING."""

from collections.abc import Iterable
from typing import Any

from tests.harness import Push, ReplyError, Server, wait_until
from tests.harness.resp import Word

PREFIX = "cached:"
MODES: dict[str, list[str]] = {
    "default": [],
    "bcast": ["BCAST", "PREFIX", PREFIX],
    "optin": ["OPTIN"],
    "optout": ["OPTOUT"],
    "noloop": ["NOLOOP"],
    "redirect": [],
}


class Cache:
    """Keeps each value until the server says otherwise. In mode `redirect` it speaks RESP2."""

    def __init__(self, server: Server, mode: str) -> None:
        self.mode = mode
        self.values: dict[str, str | None] = {}
        self.heard: list[str | None] = []
        """Every key that was invalidated. None stands for all."""
        options: list[Word] = [*MODES[mode]]
        self.connection = self.listener = server.connect(protocol=2 if mode == "redirect" else 3)
        if mode == "redirect":
            self.listener = server.connect()
            options += ["REDIRECT", self.listener("CLIENT", "ID")]
            self.listener("SUBSCRIBE", "__redis__:invalidate")
        assert self.call("CLIENT", "TRACKING", "ON", *options) == "OK"

    def __repr__(self) -> str:
        return f"the cache in mode {self.mode}"

    def close(self) -> None:
        self.listener.close()
        self.connection.close()

    def call(self, *words: Word) -> Any:
        self.connection.send(*words)
        while isinstance(reply := self.connection.read(), Push):
            self._drop(reply[1])
        if isinstance(reply, ReplyError):
            raise reply
        return reply

    def listen(self) -> None:
        """Takes the invalidations that have come."""
        if self.listener is self.connection:
            self.call("PING")
            return
        self.listener.send("PING")
        while (message := self.listener.read())[0] != "pong":
            self._drop(message[2])

    def fill(self, keys: Iterable[str]) -> None:
        """Reads those that it lacks."""
        self.listen()
        for key in keys:
            if key not in self.values:
                if self.mode == "optin":
                    self.call("CLIENT", "CACHING", "YES")
                self.values[key] = self.call("GET", key)
        self.listen()

    def wait_for(self, truth: dict[str, str | None]) -> None:
        """Until it holds exactly that. A stale value is never read again, so it would stay."""

        def is_current() -> bool:
            self.fill(truth)
            stale = {key: value for key, value in self.values.items() if truth[key] != value}
            if stale:
                raise ConnectionError(f"stale: {stale}")
            return self.values == truth

        wait_until(is_current, f"{self} to be current")

    def heard_before(self, key: str) -> list[str | None]:
        """Waits to hear of `key`, and takes what came before it."""

        def has_heard() -> bool:
            self.listen()
            return key in self.heard

        wait_until(has_heard, f"{self} to hear of {key}")
        earlier, self.heard = self.heard[: self.heard.index(key)], []
        return earlier

    def _drop(self, keys: list[str] | None) -> None:
        self.heard += keys or [None]
        for key in keys or list(self.values):
            self.values.pop(key, None)
