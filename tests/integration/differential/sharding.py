"""Fits a sequence to a sharded cluster, and moves its keys from shard to shard while it plays."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import cycle
from threading import Lock
from typing import Self

from redis.crc import key_slot

from tests.harness import Cluster, Connection, ReplyError, wait_until

from .grammar import Command
from .sequence import Round, Script

LAYOUTS = ["one-slot", "many-slots", "database"]


def name_of(command: Command) -> bytes:
    return command[0].upper()


@dataclass
class Fitter:
    """Puts a sequence's keys where the layout says, and has Redis find their slots."""

    redis: Connection
    layout: str
    slots: set[int] = field(default_factory=set)
    """Those of the keys that were seen."""

    def fit(self, script: Script) -> Script:
        opening = [[[b"SELECT", b"1"]]] if self.layout == "database" else []
        rounds = [Round([], opening), *script.rounds]
        # A stream is packed anew when it moves, and approximate trimming goes by its packing.
        settings = script.settings | {"stream-node-max-entries": "100"}
        return Script(settings, [self._fit_round(each) for each in rounds])

    def _fit_round(self, current: Round) -> Round:
        tag = b"" if self.layout == "many-slots" else b"{k}"
        steps = [
            [[word.replace(b"{k}", tag) for word in command] for command in step]
            for step in current.steps
        ]
        for step in steps:
            self.slots.update(*map(self._slots_of, step))
        return Round([], [*steps, [[b"UNWATCH"]]])

    def _slots_of(self, command: Command) -> set[int]:
        self.redis.send("COMMAND", "GETKEYS", *command)
        keys = self.redis.read()
        return set() if isinstance(keys, ReplyError) else set(map(key_slot, keys))


def gather_slots(cluster: Cluster) -> None:
    """Moves leave the slots scattered, until one SCAN no longer reaches the last of them."""
    if len(cluster.nodes[0].call("CLUSTER", "SLOTS")) > 30:
        for number, slots in enumerate(["0-5460", "5461-10922", "10923-16383"]):
            cluster.admin("move", "--slots", slots, "--to", f"shard{number}")


class Mover:
    """Sends slots and databases round the shards during a `with` block."""

    def __init__(self, cluster: Cluster, orders: list[list[str]]) -> None:
        self.moves = 0
        self._cluster = cluster
        self._orders = orders
        self._under_way = Lock()
        self._queue = Lock()
        self._stopping = False
        self._pool = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        self._run = self._pool.submit(self._move_for_ever)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._pool.shutdown()
        self._run.result()

    def pace(self, rounds: Iterable[Round]) -> Iterator[Round]:
        """Ensures a hand-off in the middle, and none during a WATCH, which it would fire."""
        for number, each in enumerate(rounds):
            if number == 6:
                self._wait_for_a_move()
            if any(name_of(command) == b"WATCH" for step in each.steps for command in step):
                with self._queue, self._under_way:
                    yield each
            else:
                yield each

    def _wait_for_a_move(self) -> None:
        before = self.moves
        wait_until(lambda: self.moves > before or self._run.done(), "a move")

    def _move_for_ever(self) -> None:
        shards = sorted({node.shard for node in self._cluster.nodes})
        for order, shard in zip(cycle(self._orders), cycle(shards)):
            # A lock is not fair, so a round that waits for this one holds the other.
            with self._queue:
                if self._stopping:
                    return
            with self._under_way:
                self.moves += "Done." in self._cluster.admin("move", *order, "--to", shard).stdout
