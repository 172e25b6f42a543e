"""Plays a script on one server and writes down all that a client can observe."""

import select
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from tests.harness import Connection, Server, encode, wait_until

from .grammar import Command
from .replies import Reply, normalised, parse, stream_info
from .sequence import WAITERS, Round, Script, Step

END_OF_STEP = b"end-of-step"

READ_VALUE = {
    "string": "GET {}",
    "list": "LRANGE {} 0 -1",
    "set": "SMEMBERS {}",
    "hash": "HGETALL {}",
    "zset": "ZRANGE {} 0 -1 WITHSCORES",
    "stream": "XINFO STREAM {} FULL COUNT 0",
    "array": "ARSCAN {} 0 18446744073709551614; ARNEXT {}",
    "MBbloom--": "DUMP {}",
    **dict.fromkeys(["ReJSON-RL", "MBbloomCF", "CMSk-TYPE", "TopK-TYPE", "TDIS-TYPE"], "DUMP {}"),
}


class Observation(NamedTuple):
    subject: str
    replies: list[Reply]


def show(step: Step) -> str:
    def word(text: bytes) -> str:
        return repr(text)[2:-1] if text.isascii() and text and b" " not in text else repr(text)[1:]

    return " ; ".join(" ".join(map(word, command)) for command in step)


def read_step(connection: Connection) -> list[Reply]:
    replies = []
    while END_OF_STEP not in (raw := connection.read_raw()):
        replies.append(parse(raw))
    return replies


class Player:
    """Without `spectators`, no other client waits or listens for keyspace events."""

    def __init__(self, server: Server, protocol: int, spectators: bool) -> None:
        self._server = server
        self._protocol = protocol
        self._spectators = spectators

    def play(self, script: Script) -> list[Observation]:
        with ExitStack() as stack:
            self._client, self._admin, self._listener, *self._waiters = (
                stack.enter_context(self._server.connect(protocol=self._protocol))
                for _ in range(3 + WAITERS)
            )
            for command in ("FLUSHALL", "SCRIPT FLUSH", "FUNCTION FLUSH"):
                self._admin(*command.split())
            if self._spectators:
                self._listener("PSUBSCRIBE", "__*keyevent@*")
            return [seen for each in script.rounds for seen in self._play_round(each)]

    def _play_round(self, current: Round) -> Iterator[Observation]:
        waiting = (
            list(zip(self._waiters, current.waiters, strict=False)) if self._spectators else []
        )
        ids = [self._block(waiter, command) for waiter, command in waiting]
        for step in current.steps:
            self._client.send_raw(
                b"".join(encode(*each) for each in [*step, [b"PING", END_OF_STEP]])
            )
        for step in current.steps:
            replies = read_step(self._client)
            if len(replies) == len(step):
                replies = list(map(normalised, step, replies))
            yield Observation(show(step), replies)
        for (waiter, command), client_id in zip(waiting, ids, strict=True):
            self._admin("CLIENT", "UNBLOCK", client_id)
            reply = parse(waiter.read_raw())
            yield Observation(f"waiting since the round began: {show([command])}", [reply])
        if self._spectators:
            self._listener.send("PING", END_OF_STEP)
            events = [Reply("event", items=event.items[2:]) for event in read_step(self._listener)]
            yield Observation("the round's keyspace events", events)

    def _block(self, waiter: Connection, command: Command) -> int:
        """Returns the waiter's id once it is blocked, or has its answer."""
        client_id: int = waiter("CLIENT", "ID")
        waiter.send(*command)

        def settled() -> bool:
            answered = select.select([waiter.socket], [], [], 0)[0]
            return bool(answered) or "flags=b" in self._admin("CLIENT", "LIST", "ID", client_id)

        wait_until(settled, f"{show([command])} to block")
        return client_id


def as_replicated(command: Command, reply: Reply) -> Reply:
    """A replica has its primary's deadlines and delivery times to the millisecond."""
    if command[0] == b"XINFO":
        return stream_info(reply, ever_active=False)
    return reply if command[0] in (b"PEXPIRETIME", b"DUMP") else normalised(command, reply)


def contents(server: Server, normalise: Callable[[Command, Reply], Reply]) -> list[Observation]:
    """Every key of every database, with its value and its deadline."""
    found = []
    with server.connect(binary=True) as connection:
        for db in range(16):
            connection("SELECT", db)
            for key in sorted(connection("KEYS", "*")):
                # KEYS still lists a hash whose last field has only just expired.
                if (kind := connection("TYPE", key)) == "none":
                    continue
                for template in (*READ_VALUE[kind].split(";"), "PEXPIRETIME {}"):
                    command = [key if word == "{}" else word.encode() for word in template.split()]
                    connection.send(*command)
                    reply = normalise(command, parse(connection.read_raw()))
                    found.append(Observation(f"at the end, in {db}: {show([command])}", [reply]))
    return found
