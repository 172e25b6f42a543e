"""How much a new server's resident memory grows for each item."""

import time
from collections.abc import Callable, Iterator, Sequence

from tests.harness.resp import Word, encode

from .frame import TITLES, VALUE, Bench, Table, pipe, progress, resident_bytes, start
from .scorecard import Score

SETTLE_SECONDS = 2
"""Lets a table finish growing, and an allocator return what it does not need."""


def small_hash(n: int) -> Sequence[Word]:
    return ("HSET", f"key:{n:012}", "name", f"user{n}", "age", n % 100, "city", "Lisbon")


MILLION = 1_000_000
CASES: dict[str, tuple[int, Callable[[int], Sequence[Word]]]] = {
    "16-byte key, 64-byte value": (MILLION, lambda n: ("SET", f"key:{n:012}", VALUE)),
    "the same with a TTL": (MILLION, lambda n: ("SET", f"key:{n:012}", VALUE, "EX", 3600)),
    "16-byte member of one sorted set": (MILLION, lambda n: ("ZADD", "zset", n, f"key:{n:012}")),
    "hash of 3 short fields": (MILLION, small_hash),
    "the same, of only 200,000": (200_000, small_hash),
}


def growth(bench: Bench, requests: bytes) -> list[int]:
    """Of each contender."""
    with bench.lab() as lab:
        servers = [start(lab, contender) for contender in bench.contenders]
        empty = [resident_bytes(server) for server in servers]
        for server in servers:
            pipe(server, requests)
        time.sleep(SETTLE_SECONDS)
        return [resident_bytes(s) - before for s, before in zip(servers, empty, strict=True)]


def run(bench: Bench) -> Iterator[Table]:
    titles = [TITLES[name] for name in bench.contenders]
    table = Table(
        f"Resident bytes for each of {bench.scaled(MILLION):,} items; medians of {bench.repeat}.",
        ["Item", *titles, "Ratio"],
    )
    for name in filter(bench.wants, CASES):
        progress(name)
        items, command = bench.scaled(CASES[name][0]), CASES[name][1]
        requests = b"".join(encode(*command(n)) for n in range(items))
        rounds = [growth(bench, requests) for _ in range(bench.repeat)]
        sizes = {title: [each[i] / items for each in rounds] for i, title in enumerate(titles)}
        score = Score(name, sizes, "{:.0f} bytes")
        bench.scores.append(score)
        table.add(name, *map(score.figure, titles), score.ratio_text)
    yield table
