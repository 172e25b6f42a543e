"""What transactions across shards cost. Each row is a ratio of two runs that take turns."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

from tests.harness import Cluster, Lab, Server

from .frame import KEY, Bench, Case, Speed, Subject, Table, fill, load, measure, progress
from .table import spread

KEYS = 100_000
SCRIPT = "redis.call('incr', KEYS[1]) return redis.call('incr', KEYS[2])"
# Each of these keys lives on another shard.
A, B = "a", "b"

Run = Callable[[], float]


def three_shards(bench: Bench, lab: Lab, baseline: bool = False) -> Cluster:
    node = {"save": "", "appendonly": False}
    cluster = lab.cluster(3, 0, sentinels=1, node=node, proxy={"proxy_threads": 1}, start=False)
    if baseline and bench.baseline:
        for server in cluster.servers:
            server.arguments[0] = bench.baseline.resolve()
    fill(cluster.start().proxy, bench.scaled(KEYS))
    return cluster


def speed(bench: Bench, cluster: Cluster, case: Case) -> Speed:
    return measure(bench, case, Subject("", cluster.proxy, [cluster.proxy, *cluster.nodes]))


def request(*words: str | int, requests: int = 30_000, clients: int = 50) -> Case:
    return Case("", words, requests, pipeline=1, keys=KEYS, connections=clients)


def mget_beside_writes(bench: Bench, cluster: Cluster, split: str) -> float:
    """Five of the 50 clients write, for as long as the others read."""
    cluster.proxy.call("CONFIG", "SET", "proxy-split-commands", split)
    reads = request("MGET", *[KEY] * 10, clients=45)
    with ThreadPoolExecutor() as pool:
        writes = pool.submit(
            speed, bench, cluster, request("SET", KEY, 1, requests=3300, clients=5)
        )
        rate = speed(bench, cluster, reads).per_second
        writes.result()
    cluster.proxy.call("CONFIG", "SET", "proxy-split-commands", "no")
    return rate


def lmove_seconds(bench: Bench, cluster: Cluster, source: str) -> float:
    """There and back, so that the list keeps its length."""
    cases = [request("LMOVE", *keys, "LEFT", "RIGHT", requests=2000, clients=1)
             for keys in [(source, B), (B, source)]]  # fmt: skip
    return sum(1 / speed(bench, cluster, case).per_second for case in cases)


def get_p99(proxy: Server) -> float:
    with proxy.connect() as connection:
        spans = []
        for number in range(3000):
            began = time.perf_counter()
            connection.call("GET", f"{{{B}}}{number}")
            spans.append(time.perf_counter() - began)
    return quantiles(spans, n=100)[-1]


def p99_beside_a_dead_shard(cluster: Cluster, waiting: int) -> float:
    """The transactions have their home on the shard that is measured."""
    connections = [cluster.proxy.connect() for _ in range(waiting)]
    for number, connection in enumerate(connections):
        connection.send("MSET", f"{{{B}}}t{number}", 1, A, 1)
    p99 = get_p99(cluster.proxy)
    for connection in connections:
        connection.close()
    return p99


def run(bench: Bench) -> Iterator[Table]:
    table = Table(
        f"Three shards without replicas, 50 clients, unpipelined. Medians of {bench.repeat}.",
        ["Case", "First", "Second", "Ratio"],
    )

    def compare(name: str, first: Run, second: Run, unit: str = "{:,.0f}/s") -> None:
        if not bench.wants(name):
            return
        progress(name)
        rounds = [(first(), second()) for _ in range(bench.repeat)]
        medians = [unit.format(median(each)) for each in zip(*rounds, strict=True)]
        table.add(name, *medians, spread([one / other for one, other in rounds]))

    with bench.lab() as lab:
        cluster = three_shards(bench, lab)

        def rate(case: Case, of: Cluster = cluster) -> Run:
            return lambda: speed(bench, of, case).per_second

        if bench.baseline:
            before = three_shards(bench, lab, baseline=True)
            for words in (["GET", KEY], ["SET", KEY, "v"]):
                case = request(*words, requests=100_000)
                compare(f"{words[0]}, against the baseline", rate(case), rate(case, before))
        compare(
            "a script on two random keys, against two in one slot",
            rate(request("EVAL", SCRIPT, 2, f"x{KEY}", f"y{KEY}")),
            rate(request("EVAL", SCRIPT, 2, f"{{t}}x{KEY}", f"{{t}}y{KEY}")),
        )
        compare(
            "MGET of 10 beside writes, atomic against split",
            lambda: mget_beside_writes(bench, cluster, "no"),
            lambda: mget_beside_writes(bench, cluster, "yes"),
        )
        hot = [
            request("EVAL", SCRIPT, 2, "{a}n", "{b}n", requests=5000, clients=n) for n in (50, 5)
        ]
        compare("two hot keys, 50 clients against 5", rate(hot[0]), rate(hot[1]))
        compare(
            "two hot keys, the longest wait against the median",
            lambda: speed(bench, cluster, hot[0]).longest,
            lambda: speed(bench, cluster, hot[0]).p50,
            "{:.1f} ms",
        )
        for name, length in (("{a}long", bench.scaled(1_000_000)), ("{a}short", 2000)):
            load(cluster.proxy, (["RPUSH", name, *range(1000)] for _ in range(length // 1000 or 1)))
        compare(
            "LMOVE from a list of a million, against one of 2,000",
            lambda: 5e5 * lmove_seconds(bench, cluster, "{a}long"),
            lambda: 5e5 * lmove_seconds(bench, cluster, "{a}short"),
            "{:.0f} µs",
        )
        cluster.primary("shard2").kill()
        compare(
            "p99 of GET while 50 transactions wait for a dead shard, against none",
            lambda: 1e6 * p99_beside_a_dead_shard(cluster, 50),
            lambda: 1e6 * p99_beside_a_dead_shard(cluster, 0),
            "{:.0f} µs",
        )
    yield table
