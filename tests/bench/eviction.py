"""Hit rates of a cache under a skewed load: a client reads, and sets each key that it misses."""

import time
from collections.abc import Iterator
from itertools import accumulate
from random import Random

from tests.harness import Server

from .frame import TITLES, VALUE, Bench, Table, fill, progress, start

BATCH = 200
REQUESTS_PER_SECOND = 20_000
"""LRU goes by a coarse clock, so every server must get the requests at the same pace."""


def zipf_requests(keys: int, count: int) -> list[str]:
    weights = list(accumulate(1 / rank**0.99 for rank in range(1, keys + 1)))
    return [f"key:{n:012}" for n in Random(1).choices(range(keys), cum_weights=weights, k=count)]


def hit_rate(server: Server, requests: list[str]) -> float:
    """Over the second half of the requests. The first half warms the cache."""
    hits: list[bool] = []
    began = time.monotonic()
    with server.connect() as client:
        for at in range(0, len(requests), BATCH):
            time.sleep(max(0, began + at / REQUESTS_PER_SECOND - time.monotonic()))
            keys = requests[at : at + BATCH]
            values = client("MGET", *keys)
            hits += [value is not None for value in values]
            missed = (key for key, value in zip(keys, values, strict=True) if value is None)
            client.pipeline(("SET", key, VALUE) for key in missed)
    warm = hits[len(hits) // 2 :]
    return sum(warm) / len(warm)


def memory_for(bench: Bench, contender: str, keys: int) -> int:
    with bench.lab() as lab:
        server = start(lab, contender)
        fill(server, keys)
        return int(server.info("memory")["used_memory"])


def run(bench: Bench) -> Iterator[Table]:
    keys, resident = bench.scaled(500_000), bench.scaled(50_000)
    requests = zipf_requests(keys, bench.scaled(1_000_000))
    table = Table(
        f"Hit rate for {len(requests):,} requests over {keys:,} keys (Zipf, 0.99), "
        f"at {REQUESTS_PER_SECOND:,} a second.",
        ["Policy", "Server", "maxmemory", "Resident keys", "Hit rate"],
    )
    cases = [
        (TITLES[name], name, memory_for(bench, name, resident)) for name in bench.contenders[:2]
    ]
    cases += [(f"Picket, with {title}'s maxmemory", "picket", size) for title, _, size in cases[1:]]
    for policy in filter(bench.wants, ["allkeys-lru", "allkeys-lfu"]):
        for title, contender, limit in cases:
            progress(f"{policy}: {title}")
            with bench.lab() as lab:
                server = start(lab, contender, maxmemory=limit, maxmemory_policy=policy)
                rate = hit_rate(server, requests)
                table.add(policy, title, f"{limit:,}", f"{server.call('DBSIZE'):,}", f"{rate:.1%}")
    yield table
