"""What a cluster without clients spends on heartbeats, leases and timers."""

import time
from collections.abc import Iterator, Sequence

from tests.harness import Server

from .frame import Bench, Table, cpu_seconds, progress, resident_bytes

SHARDS = 3
SECONDS = 30


def run(bench: Bench) -> Iterator[Table]:
    seconds = bench.scaled(SECONDS)
    table = Table(
        f"An idle cluster of {SHARDS} shards at default settings, over {seconds} s. "
        "Each row is the busiest process of its kind.",
        ["Process", "% of a core", "Resident MB"],
    )
    if not bench.wants("idle"):
        return
    progress("idle")
    with bench.lab() as lab:
        cluster = lab.cluster(shards=SHARDS, down_after_milliseconds=None)
        leader = cluster.leader()
        primaries = [cluster.primary(f"shard{i}") for i in range(SHARDS)]
        kinds: dict[str, Sequence[Server]] = {
            "primary": primaries,
            "replica": [node for node in cluster.nodes if node not in primaries],
            "sentinel leader": [leader],
            "other sentinel": [s for s in cluster.sentinels if s is not leader],
            "proxy": cluster.proxies,
            "node without sentinels": [lab.node()],
        }
        before = {server: cpu_seconds(server) for kind in kinds.values() for server in kind}
        time.sleep(seconds)
        for name, servers in kinds.items():
            spent = max(cpu_seconds(server) - before[server] for server in servers)
            resident = max(map(resident_bytes, servers))
            table.add(name, f"{100 * spent / seconds:.2f}", f"{resident / 2**20:.0f}")
    yield table
