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
from .sequence import Round, Script, Step

LAYOUTS = ["one-slot", "many-slots", "database"]

# What docs/use/proxy.md promises over several slots, and what it rules out with several shards.
OVER_SLOTS = b"""
    MGET MSET DEL UNLINK EXISTS TOUCH XREAD SUNION SINTER SDIFF SINTERCARD ZUNION ZINTER ZDIFF
    ZINTERCARD PFCOUNT LCS
""".split()
OVER_DATABASES = [b"SWAPDB", b"MOVE"]

Place = tuple[int, int]
"""A database and, in database 0, a slot."""


def name_of(command: Command) -> bytes:
    return command[0].upper()


@dataclass
class Fitter:
    """Leaves out the steps that must be atomic over several places. Redis finds their keys, so the
    proxy has no say in what it is spared."""

    redis: Connection
    layout: str
    slots: set[int] = field(default_factory=set)
    """Those of the keys that were seen."""
    _database: int = 0
    _watched: set[Place] = field(default_factory=set)

    def fit(self, script: Script) -> Script:
        opening = [[[b"SELECT", b"1"]]] if self.layout == "database" else []
        rounds = [Round([], opening), *script.rounds]
        # A stream is packed anew when it moves, and approximate trimming goes by its packing.
        settings = script.settings | {"stream-node-max-entries": "100"}
        return Script(settings, [self._fit_round(each) for each in rounds])

    def _fit_round(self, current: Round) -> Round:
        self._watched = set()
        tag = b"" if self.layout == "many-slots" else b"{k}"
        steps = [
            [[word.replace(b"{k}", tag) for word in command] for command in step]
            for step in current.steps
        ]
        return Round([], [*filter(self._admits, steps), [[b"UNWATCH"]]])

    def _admits(self, step: Step) -> bool:
        names = set(map(name_of, step))
        # A client's messages to itself come by another connection, in no set place among replies.
        if names & {b"PUBLISH", b"SPUBLISH"} and names & {
            b"SUBSCRIBE",
            b"PSUBSCRIBE",
            b"SSUBSCRIBE",
        }:
            return False
        if names & {b"MULTI", b"WATCH"}:
            places = self._watched.union(*map(self._places, step))
            if len(places) > 1:
                return False
            self._watched = places if b"WATCH" in names else self._watched
        return all(map(self._admits_command, step))

    def _admits_command(self, command: Command) -> bool:
        name, options = name_of(command), {word.upper() for word in command[1:]}
        if name == b"SELECT" and command[1:] in ([b"%d" % db] for db in range(16)):
            self._database = int(command[1])
        if name in OVER_DATABASES or (name == b"COPY" and b"DB" in options):
            return False
        if name.startswith(b"SORT") and options & {b"BY", b"GET"} and self.layout == "many-slots":
            return False
        return len(self._places(command)) < 2 or name in [*OVER_SLOTS, b"FLUSHDB"]

    def _places(self, command: Command) -> set[Place]:
        if name_of(command) == b"FLUSHDB":
            slots = {0, 1}
        else:
            self.redis.send("COMMAND", "GETKEYS", *command)
            keys = self.redis.read()
            slots = set() if isinstance(keys, ReplyError) else set(map(key_slot, keys))
            self.slots |= slots
        return {(self._database, 0 if self._database else slot) for slot in slots}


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
