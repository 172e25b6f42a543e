"""The longest that one client waits for a reply while the server frees a great deal of data."""

import gc
import os
import time
from collections.abc import Callable, Iterator

from tests.harness import Connection, Server

from .frame import CORES, TITLES, VALUE, Bench, Table, fill, load, progress, start
from .table import spread

QUIET_SECONDS = 2
"""How long to go on measuring after the keys are gone, while other threads free them."""


def expire_together(bench: Bench, server: Server, client: Connection) -> None:
    keys = bench.scaled(1_000_000)
    began = time.time()
    fill(server, keys, VALUE, "EX", 3600)
    # Giving every key the same deadline takes no longer than making them did.
    deadline = time.time() + 2 * (time.time() - began) + 1
    load(server, (("PEXPIREAT", f"key:{n:012}", int(deadline * 1000)) for n in range(keys)))
    assert time.time() < deadline, "the keys began to expire before the measurement"


def unlink_set(bench: Bench, server: Server, client: Connection) -> None:
    starts = range(0, bench.scaled(5_000_000), 1000)
    load(server, (("SADD", "set", *(f"m{n}" for n in range(at, at + 1000))) for at in starts))
    client.send("UNLINK", "set")


IDLE = "idle"
CASES: dict[str, Callable[[Bench, Server, Connection], None]] = {
    IDLE: lambda *_: None,
    "1M keys expire in one millisecond": expire_together,
    "UNLINK of a set of 5M members": unlink_set,
}


def worst_wait(observer: Connection) -> float:
    """Asks without a break, until the server has been empty for a while. In seconds."""
    worst = 0.0
    affinity = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {CORES[-1]})
    gc.disable()
    try:
        last_seen = time.perf_counter()
        while (asked := time.perf_counter()) < last_seen + QUIET_SECONDS:
            if observer("DBSIZE") > 0:
                last_seen = asked
            worst = max(worst, time.perf_counter() - asked)
    finally:
        gc.enable()
        os.sched_setaffinity(0, affinity)
    return worst


def longest_wait_ms(bench: Bench, contender: str, case: str) -> float:
    with bench.lab() as lab:
        server = start(lab, contender)
        with server.connect() as client, server.connect() as observer:
            CASES[case](bench, server, client)
            return worst_wait(observer) * 1000


def run(bench: Bench) -> Iterator[Table]:
    table = Table(
        f"Another client's longest wait, and that of the same server while idle, in {bench.repeat} "
        f"alternating rounds at scale {bench.scale:g}.",
        ["While", "Server", "Longest, ms", "Idle, ms", "Beyond idle, ms"],
    )
    for name in filter(bench.wants, list(CASES)[1:]):
        for contender in bench.contenders:
            progress(f"{name}: {contender}")
            rounds = [
                [longest_wait_ms(bench, contender, case) for case in (name, IDLE)]
                for _ in range(bench.repeat)
            ]
            columns = [*zip(*rounds, strict=True), [busy - idle for busy, idle in rounds]]
            table.add(name, TITLES[contender], *(spread(list(each)) for each in columns))
    yield table
