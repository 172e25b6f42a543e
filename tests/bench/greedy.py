"""What a well-behaved client of the proxy feels of a greedy one on the same thread and shard."""

import gc
import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection as Pipe
from statistics import median

from tests.harness import Cluster, Connection, ReplyError, encode, wait_until

from .frame import Bench, Table, progress
from .table import spread

KB = 1 << 10
MB = 1 << 20
SECONDS = 0.8
"""A neighbour repeats its act for this long."""
PERIOD = 0.001
"""The well-behaved client has a request due this often."""
ORDINARY_VALUE = 4 * KB
ORDINARY_PIPELINE = 16


@dataclass
class Stage:
    """Where a neighbour acts. It runs in a process of its own."""

    bench: Bench
    cluster: Cluster
    opened: ExitStack

    def connect(self, count: int) -> list[Connection]:
        proxy = self.cluster.proxy
        return [self.opened.enter_context(proxy.connect(binary=True)) for _ in range(count)]

    def await_blocked(self, count: int) -> None:
        node = self.cluster.nodes[0]
        wait_until(lambda: node.info("clients")["blocked_clients"] >= count, "the waiters")


Neighbour = Callable[[Stage], Iterator[int]]
"""Yields 0 once it is prepared, and then after each act the bytes that it sent and asked for."""


def script_replies(stage: Stage) -> Iterator[int]:
    clients = stage.connect(stage.bench.scaled(40))
    yield 0
    while True:
        for client in clients:
            client.send("EVAL", "return ('x'):rep(1024):rep(2048)", 1, "k")
        yield sum(len(client.read()) for client in clients)


def unread_pipelines(stage: Stage) -> Iterator[int]:
    clients = stage.connect(3)
    for client in clients:
        client.pipeline([["EXISTS", "large"]] * 200)
    yield 0
    for client in clients:
        client.send_raw(encode("GET", "large") * stage.bench.scaled(512))
    # It takes nothing, so what the node sends is all that counts.


def discarded_transaction(stage: Stage) -> Iterator[int]:
    [client] = stage.connect(1)
    writes = [("SET", "k", bytes(MB))] * stage.bench.scaled(80)
    yield 0
    while True:
        client("MULTI")
        client.pipeline(writes, batch=8)
        client("DISCARD")
        yield len(writes) * MB


def oversized_replies(stage: Stage) -> Iterator[int]:
    [client] = stage.connect(1)
    yield 0
    while True:
        client.error("GET", "oversized")
        yield 8 * MB


def block(stage: Stage, waiters: list[Connection]) -> int:
    request = encode("BLPOP", "jobs", 0)
    for waiter in waiters:
        waiter.send_raw(request)
    stage.await_blocked(len(waiters))
    return len(request) * len(waiters)


def blocked_waiters(stage: Stage) -> Iterator[int]:
    waiters = stage.connect(stage.bench.scaled(3000))
    yield 0
    yield block(stage, waiters)


def served_waiters(stage: Stage) -> Iterator[int]:
    pusher, *waiters = stage.connect(1 + stage.bench.scaled(3000))
    block(stage, waiters)
    yield 0
    while True:
        pusher("RPUSH", "jobs", *["job"] * len(waiters))
        yield sum(len(waiter.read_raw()) for waiter in waiters) + block(stage, waiters)


def ordinary(total: int, writes: bool, seconds: float, stage: Stage) -> Iterator[int]:
    """Small pipelines, spread evenly over the time that the greedy one took.

    If it cannot keep that pace, it ends with the time: less load only raises the ratio.
    """
    [client] = stage.connect(1)
    command = ("SET", "plain", bytes(ORDINARY_VALUE)) if writes else ("GET", "plain")
    count = max(1, total // ORDINARY_VALUE)
    yield 0
    began = time.perf_counter()
    for done in range(0, count, ORDINARY_PIPELINE):
        time.sleep(max(0, began + seconds * done / count - time.perf_counter()))
        client.pipeline([command] * min(ORDINARY_PIPELINE, count - done))
        if time.perf_counter() > began + seconds:
            break
    yield total


GREEDY: dict[str, Neighbour] = {
    "40 scripts at once with replies of 2 MB": script_replies,
    "3 unread pipelines of 512 GETs of 1 MB": unread_pipelines,
    "a discarded MULTI of 80 MB": discarded_transaction,
    "replies over the node's output limit": oversized_replies,
    "3,000 waiters that block": blocked_waiters,
    "3,000 waiters served at once": served_waiters,
}


def perform(bench: Bench, cluster: Cluster, neighbour: Neighbour, report: Pipe) -> None:
    with ExitStack() as opened:
        acts = neighbour(Stage(bench, cluster, opened))
        report.send(next(acts))
        report.recv()
        end, moved = time.perf_counter() + SECONDS, 0
        for size in acts:
            moved += size
            if time.perf_counter() >= end:
                break
        time.sleep(max(0, end - time.perf_counter()))
        report.send(moved)


@dataclass
class Episode:
    waits: list[float]
    """In milliseconds."""
    errors: int
    moved: int
    seconds: float

    @property
    def p99(self) -> float:
        return sorted(self.waits)[len(self.waits) * 99 // 100]


def behave(client: Connection, is_over: Callable[[], bool]) -> tuple[list[float], int]:
    """Requests that a slow reply has delayed go together, and count from when they were due."""
    requests = [encode("INCR", "written"), encode("GET", "read")]
    waits: list[float] = []
    errors, due = 0, time.perf_counter()
    end = float("inf")
    while due < end:
        if (early := due - time.perf_counter()) > 0:
            time.sleep(early)
            due = time.perf_counter()
        count = 1 + int((time.perf_counter() - due) / PERIOD)
        client.send_raw(b"".join(requests[(len(waits) + n) % 2] for n in range(count)))
        for _ in range(count):
            errors += isinstance(client.read(), ReplyError)
            waits.append(1000 * (time.perf_counter() - due))
            due += PERIOD
        if is_over():
            end = min(end, time.perf_counter())
    return waits, errors


def beside(bench: Bench, cluster: Cluster, neighbour: Neighbour) -> Episode:
    node = cluster.nodes[0]
    forking = multiprocessing.get_context("fork")
    reports, report = forking.Pipe()
    child = forking.Process(target=perform, args=(bench, cluster, neighbour, report), daemon=True)
    child.start()
    report.close()
    with cluster.proxy.connect() as client:
        reports.recv()
        client("GET", "read")
        sent_before, began = node.info("stats")["total_net_output_bytes"], time.perf_counter()
        reports.send("begin")
        gc.disable()
        waits, errors = behave(client, reports.poll)
        gc.enable()
    seconds = time.perf_counter() - began
    moved = max(reports.recv(), node.info("stats")["total_net_output_bytes"] - sent_before)
    child.join()
    wait_until(lambda: node.info("clients")["blocked_clients"] == 0, "the waiters to leave")
    return Episode(waits, errors, moved, seconds)


def run(bench: Bench) -> Iterator[Table]:
    table = Table(
        "A well-behaved client of the proxy beside a greedy one, and beside ordinary load of the "
        f"same bytes in the same time; the median and range of {bench.repeat} alternating rounds.",
        ["Greedy", "MB", "Errors", "p99 ms", "Ordinary p99 ms", "Ratio", "Longest ms"],
    )
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    settings = {"save": "", "appendonly": False, "client_output_buffer_limit": "normal 4mb 0 0"}
    for name in filter(bench.wants, GREEDY):
        progress(name)
        with bench.lab() as lab:
            cluster = lab.cluster(1, 0, sentinels=1, node=settings, proxy={"proxy_threads": 1})
            for key, size in (("plain", ORDINARY_VALUE), ("large", MB), ("oversized", 8 * MB)):
                cluster.proxy.call("SET", key, bytes(size))
            writes = GREEDY[name] is discarded_transaction
            rounds = []
            for _ in range(bench.repeat):
                greedy = beside(bench, cluster, GREEDY[name])
                same_load = partial(ordinary, greedy.moved, writes, greedy.seconds)
                rounds.append((greedy, beside(bench, cluster, same_load)))
        table.add(
            name,
            f"{median(greedy.moved for greedy, _ in rounds) / MB:.1f}",
            sum(greedy.errors + usual.errors for greedy, usual in rounds),
            spread([greedy.p99 for greedy, _ in rounds]),
            spread([usual.p99 for _, usual in rounds]),
            spread([greedy.p99 / usual.p99 for greedy, usual in rounds]),
            f"{max(max(greedy.waits) for greedy, _ in rounds):.1f}",
        )
    yield table
