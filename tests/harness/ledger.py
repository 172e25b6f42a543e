"""A client that writes numbered values and remembers which were acknowledged."""

import threading
import time
from collections.abc import Callable
from itertools import count, pairwise
from typing import Self

from .resp import Connection, ReplyError
from .waiting import wait_until


class Ledger:
    """Writes in the background during a `with` block, and calls `connect` anew after any failure.

    Each step sets a new key and increments one counter. On a node of a sharded cluster, `prefix`
    needs a hash tag.

        with Ledger(cluster.proxy.connect) as ledger:
            ledger.wait_for_writes()
            cluster.primary().kill()
            ledger.wait_for_writes()
        ledger.verify()
    """

    def __init__(
        self, connect: Callable[[], Connection], prefix: str = "ledger", pause: float = 0.002
    ) -> None:
        self.acknowledged: list[int] = []
        self.times: list[float] = []
        """The time.monotonic() of each acknowledgement."""
        self.counts: list[int] = []
        """Each reply to INCR."""
        self.errors: list[str] = []
        self._increments_sent = 0
        self._connect = connect
        self._prefix = prefix
        self._pause = pause
        self._stopping = threading.Event()
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def wait_for_writes(self, more: int = 50) -> None:
        goal = len(self.acknowledged) + more
        try:
            wait_until(lambda: len(self.acknowledged) >= goal, f"{more} more acknowledged writes")
        except AssertionError as problem:
            problem.add_note(f"the ledger's last errors: {self.errors[-3:]}")
            raise

    def longest_gap(self) -> float:
        """Seconds between two acknowledgements."""
        return max(later - earlier for earlier, later in pairwise(self.times))

    def lost(self, connect: Callable[[], Connection] | None = None) -> list[int]:
        with (connect or self._connect)() as connection:
            values = connection.pipeline(("GET", f"{self._prefix}:{n}") for n in self.acknowledged)
        for value in values:
            if isinstance(value, ReplyError):
                raise value
        return [n for n, value in zip(self.acknowledged, values, strict=True) if value != str(n)]

    def verify(self, connect: Callable[[], Connection] | None = None) -> None:
        """No acknowledged write is missing, and the counter never went back or counted twice."""
        assert self.counts, "nothing was acknowledged"
        lost = self.lost(connect)
        assert not lost, f"{len(lost)} of {len(self.acknowledged)} writes are lost: {lost[:10]}"
        setbacks = [(a, b) for a, b in pairwise(self.counts) if b <= a]
        assert not setbacks, f"the counter went back: {setbacks[:10]}"
        with (connect or self._connect)() as connection:
            final = int(connection.call("GET", f"{self._prefix}:counter") or 0)
        assert self.counts[-1] <= final <= self._increments_sent, (
            f"the counter is {final}, but had reached {self.counts[-1]} "
            f"and was incremented at most {self._increments_sent} times"
        )

    def _run(self) -> None:
        numbers = count()
        while not self._stopping.wait(self._pause):
            try:
                with self._connect() as connection:
                    while not self._stopping.wait(self._pause):
                        self._write(connection, next(numbers))
            except (OSError, ReplyError) as problem:
                self.errors.append(str(problem))
            except BaseException as problem:
                self._failure = problem
                return

    def _write(self, connection: Connection, number: int) -> None:
        connection.call("SET", f"{self._prefix}:{number}", number)
        self.times.append(time.monotonic())
        self.acknowledged.append(number)
        self._increments_sent += 1
        self.counts.append(connection.call("INCR", f"{self._prefix}:counter"))
