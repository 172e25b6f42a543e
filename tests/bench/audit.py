"""What it costs that copies check each other."""

import json
import time
from collections.abc import Iterator

from tests.harness import PICKET, wait_until
from tests.harness import run as run_program

from .frame import Bench, Table, cpu_seconds, fill, progress
from .table import spread

ITEMS = 1_000_000
SECONDS = 4


def steps(bench: Bench) -> Table:
    items = bench.scaled(ITEMS)
    table = Table(
        f"One pass over {items:,} items. A step's CPU time is that of the slower side; "
        f"the median and range of {bench.repeat} runs.",
        ["Items", "Steps", "Median step, ms", "Longest step, ms", "KB sent"],
    )
    program = PICKET.parent / "tests/audit_bench"
    runs = [run_program(program, items).stdout.splitlines() for _ in range(bench.repeat)]
    for lines in zip(*runs, strict=True):
        rows = [json.loads(line) for line in lines]
        times = [spread([row[name] for row in rows]) for name in ("median", "longest")]
        table.add(rows[0]["shape"], rows[0]["steps"], *times, rows[0]["bytes"] // 1000)
    return table


def share_of_core(bench: Bench) -> Table:
    keys = bench.scaled(ITEMS)
    table = Table(
        f"% of a core in an idle shard of {keys:,} keys; {bench.repeat} rounds of {SECONDS} s.",
        ["Node", "Without the audit", "With it"],
    )
    with bench.lab() as lab:
        cluster = lab.cluster(proxies=0, node={"save": "", "auto_aof_rewrite_percentage": 0})
        primary, [replica] = cluster.primary(), cluster.replicas()
        fill(primary, keys)
        wait_until(lambda: replica.call("DBSIZE") == keys)

        def shares(period: int) -> list[float]:
            primary.call("CONFIG", "SET", "audit-period-milliseconds", period)
            before = [cpu_seconds(node) for node in (primary, replica)]
            time.sleep(SECONDS)
            after = [cpu_seconds(node) for node in (primary, replica)]
            return [100 * (b - a) / SECONDS for a, b in zip(before, after, strict=True)]

        rounds = [(shares(0), shares(100)) for _ in range(bench.repeat)]
    for i, name in enumerate(("primary", "replica")):
        table.add(name, *(spread([each[on][i] for each in rounds]) for on in (0, 1)))
    return table


def run(bench: Bench) -> Iterator[Table]:
    if bench.wants("audit"):
        progress("audit")
        yield steps(bench)
        yield share_of_core(bench)
