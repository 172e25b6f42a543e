"""Transfers across shards, and what a copy of some moment must then hold."""

import random
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from tests.harness import PATIENCE, Server, picket, wait_until

ACCOUNTS = [f"account:{n}" for n in range(40)]
TELLERS = 3
MARKS_LEAD = 0.001
"""A shard's clock may run ahead of the machine's by a microsecond for each mark."""


class Bank:
    """Each teller makes one transfer after another, and counts them in a key of its own."""

    def __init__(self, proxy: Server, timeout: float = PATIENCE) -> None:
        self._proxy = proxy
        self._timeout = timeout
        self._begun: list[list[float]] = [[] for _ in range(TELLERS)]
        self._acknowledged: list[list[float]] = [[] for _ in range(TELLERS)]

    @property
    def transfers(self) -> int:
        return sum(map(len, self._acknowledged))

    def wait_for_more(self, transfers: int = 100) -> None:
        goal = self.transfers + transfers
        wait_until(lambda: self.transfers >= goal, "more transfers")

    def _work(self, teller: int, stop: Event) -> None:
        dice = random.Random(teller)
        with self._proxy.connect(timeout=self._timeout) as client:
            while not stop.wait(0.002):
                (source, target), amount = dice.sample(ACCOUNTS, 2), dice.randint(1, 999)
                steps = [("DECRBY", source, amount), ("INCRBY", target, amount)]
                self._begun[teller].append(time.time())
                replies = client.pipeline([["MULTI"], *steps, ("INCR", f"made:{teller}"), ["EXEC"]])
                self._acknowledged[teller].append(time.time())
                assert isinstance(replies[-1], list), replies
                assert replies[-1][2] == len(self._begun[teller])

    @contextmanager
    def open(self) -> Iterator["Bank"]:
        stop = Event()
        with ThreadPoolExecutor(TELLERS) as pool:
            tellers = [pool.submit(self._work, teller, stop) for teller in range(TELLERS)]
            try:
                yield self
            finally:
                stop.set()
                for teller in tellers:
                    teller.result()

    def audit(self, copy: Server, moment: float) -> None:
        assert sum(int(balance or 0) for balance in copy.call("MGET", *ACCOUNTS)) == 0, moment
        for teller in range(TELLERS):
            least = bisect_left(self._acknowledged[teller], moment - MARKS_LEAD)
            most = bisect_right(self._begun[teller], moment)
            assert least <= int(copy.call("GET", f"made:{teller}") or 0) <= most, moment

    def audit_archive(self, archive: Path, moments: list[float], scratch: Server) -> None:
        for moment in moments:
            scratch.call("FLUSHALL")
            picket("restore", "--from", archive, "--to", scratch.address, "--until", f"{moment:f}")
            self.audit(scratch, moment)
