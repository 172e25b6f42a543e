"""What `picket backup --follow` costs a primary, how far behind it is, and how long a restore takes
beside Redis loading its own file."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from tests.harness import PICKET, Cluster, Lab, Server, wait_until
from tests.integration.backup.tools import follow, metrics_at

from .frame import KEY, VALUE, Bench, Case, Subject, Table, fill, measure, pinned, progress, start
from .table import spread

WRITES = Case("SET", ["SET", KEY, VALUE], 1_000_000)
LAG_SECONDS = 5


def one_shard(lab: Lab) -> Cluster:
    cluster = lab.cluster(1, 0, sentinels=1, proxies=0, start=False, node={"durability": "async"})
    pinned(cluster.nodes[0]).settings |= {"save": "", "auto_aof_rewrite_percentage": 0}
    return cluster.start()


def longest_lag(primary: Server, port: int, per_second: float) -> float:
    """While writes come at that rate, in bursts of 10 ms."""
    burst = b"".join(
        b"SET key:%012d %b\r\n" % (n * 7919 % 10**6, VALUE.encode())
        for n in range(int(per_second / 100))
    )
    lags = []
    with primary.connect() as client:
        client.send("CLIENT", "REPLY", "OFF")
        began = time.monotonic()
        for number in range(100 * LAG_SECONDS):
            client.socket.sendall(burst)
            if number % 10 == 0:
                lags.append(metrics_at(port)['picket_feed_lag_seconds{outlet="backup"}'])
            time.sleep(max(0, began + number / 100 - time.monotonic()))
    return max(lags)


def following(bench: Bench) -> Table:
    costs, lags, rates = [], [], []
    for _ in range(bench.repeat):
        with bench.lab() as lab:
            cluster = one_shard(lab)
            primary, port = cluster.nodes[0], lab.ports.take()
            fill(primary, bench.scaled(WRITES.keys))
            subject = Subject("Picket", primary, [primary])
            alone = measure(bench, WRITES, subject)
            follow(lab, cluster, lab.folder / "archive", "--http-port", port)
            costs.append(alone.per_cpu_second / measure(bench, WRITES, subject).per_cpu_second)
            rates.append(alone.per_second / 2)
            lags.append(longest_lag(primary, port, rates[-1]))
    table = Table(
        "A primary with its log on, under SET with a pipeline of 32.", ["Figure", "Value"]
    )
    table.add("CPU for a write with a backup, to that without", spread(costs))
    table.add(
        f"longest lag in seconds, at {median(rates) / 1000:,.0f}k writes a second", spread(lags)
    )
    return table


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak resident MB."""
    began = time.monotonic()
    child = subprocess.Popen([PICKET, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0
    while child.poll() is None:
        for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
            peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
        time.sleep(0.005)
    assert child.returncode == os.EX_OK
    return time.monotonic() - began, peak / 1024


def restoring(bench: Bench, keys: int, table: Table) -> None:
    progress(f"restoring {keys} keys")
    with bench.lab() as lab:
        cluster, archive = one_shard(lab), lab.folder / "archive"
        fill(cluster.nodes[0], keys)
        backup = timed("backup", "--to", archive, "--sentinels", cluster.sentinel_addresses)
        cluster.kill()
        peer = start(lab, "redis")
        fill(peer, keys)
        peer.call("SAVE")
        restores, loads = [], []
        for _ in range(bench.repeat):
            peer.kill()
            began = time.monotonic()
            peer.spawn()
            wait_until(lambda: peer.call("DBSIZE") == keys)
            loads.append(time.monotonic() - began)
            target = start(lab, "picket")
            restores.append(timed("restore", "--from", archive, "--to", target.address))
            assert target.call("DBSIZE") == keys
            target.kill()
    seconds, megabytes = zip(*restores, strict=True)
    ratios = [ours / theirs for ours, theirs in zip(seconds, loads, strict=True)]
    cells = (spread(list(seconds)), f"{median(megabytes):.0f}", spread(loads), spread(ratios))
    table.add(f"{keys:,}", f"{backup[0]:.2f}", f"{backup[1]:.0f}", *cells)


def run(bench: Bench) -> Iterator[Table]:
    if bench.wants("following"):
        yield following(bench)
    if bench.wants("restoring") and "redis" in bench.peers:
        columns = ["Keys", "Backup s", "Its MB", "Restore s", "Its MB", "Redis loads, s", "Ratio"]
        table = Table("Into a lone node. A backup is measured once.", columns)
        for keys in (400_000, 4_000_000):
            restoring(bench, bench.scaled(keys), table)
        yield table
