"""How much a new server's resident memory grows for each item."""

import time
from collections.abc import Callable, Iterator, Sequence

from tests.harness.resp import Word, encode

from .frame import TITLES, VALUE, Bench, Table, pipe, progress, resident_bytes, start
from .scorecard import Score

SETTLE_SECONDS = 2
"""Lets a table finish growing, and an allocator return what it does not need."""

CASES: dict[str, Callable[[int], Sequence[Word]]] = {
    "16-byte key, 64-byte value": lambda n: ("SET", f"key:{n:012}", VALUE),
    "the same with a TTL": lambda n: ("SET", f"key:{n:012}", VALUE, "EX", 3600),
    "16-byte member of one sorted set": lambda n: ("ZADD", "zset", n, f"key:{n:012}"),
    "hash of 3 short fields": lambda n: (
        ("HSET", f"key:{n:012}", "name", f"user{n}", "age", n % 100, "city", "Lisbon")
    ),
}


def run(bench: Bench) -> Iterator[Table]:
    items = bench.scaled(1_000_000)
    table = Table(
        f"Resident bytes for each of {items:,} items. The ratio is Picket's to the smaller other.",
        ["Item", *(TITLES[name] for name in bench.contenders), "Ratio"],
    )
    for name, command in CASES.items():
        if not bench.wants(name):
            continue
        progress(name)
        requests = b"".join(encode(*command(n)) for n in range(items))
        sizes = []
        for contender in bench.contenders:
            with bench.lab() as lab:
                server = start(lab, contender)
                empty = resident_bytes(server)
                pipe(server, requests)
                time.sleep(SETTLE_SECONDS)
                sizes.append((resident_bytes(server) - empty) / items)
        by_title = {TITLES[c]: size for c, size in zip(bench.contenders, sizes, strict=True)}
        bench.scores.append(Score(name, by_title, "{:.0f} bytes"))
        ratio = f"{sizes[0] / min(sizes[1:]):.2f}x" if bench.peers else ""
        table.add(name, *(f"{size:.0f}" for size in sizes), ratio)
    yield table
