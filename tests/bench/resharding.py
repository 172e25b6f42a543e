"""Moves a third of the slots from one primary to another, while clients read and write them.

Neither side has a replica or a log. Valkey uses its atomic slot migration.
"""

import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import Manager
from random import Random
from statistics import median
from threading import Event

from tests.harness import Connection, Lab, ReplyError, Server, encode, wait_until
from tests.harness.resp import parse_info

from .frame import TITLES, VALUE, Bench, Table, progress

LAST_SLOT = 5460
IN_MEMORY: dict[str, object] = {"save": "", "appendonly": False}


@dataclass
class Pair:
    source: Server
    target: Server
    move: Callable[[], object]
    """Returns when the target owns the slots."""


def picket_pair(lab: Lab) -> Pair:
    cluster = lab.cluster(replicas=0, proxies=0, node=IN_MEMORY)
    added = lab.add_shard(cluster, replicas=0)
    return Pair(
        cluster.primary(),
        cluster.primary(added),
        lambda: cluster.admin("move", "--slots", f"0-{LAST_SLOT}", "--to", added),
    )


def valkey_pair(lab: Lab) -> Pair:
    buses = [lab.ports.take(), lab.ports.take()]
    source, target = (lab.peer("valkey", cluster_enabled=True, cluster_port=bus) for bus in buses)
    source.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    source.call("CLUSTER", "MEET", target.host, target.port, buses[1])
    target_id = target.call("CLUSTER", "MYID")

    def has_met(node: Server) -> bool:
        state = parse_info(node.call("CLUSTER", "INFO"))["cluster_state"]
        return state == "ok" and target_id in node.call("CLUSTER", "NODES")

    def move() -> None:
        source.call("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", 0, LAST_SLOT, "NODE", target_id)
        while source.call("CLUSTER", "SLOTS")[0][2][1] != target.port:
            assert "failed" not in source.call("CLUSTER", "GETSLOTMIGRATIONS")[0]
            time.sleep(0.01)

    wait_until(lambda: has_met(source) and has_met(target), "Valkey's nodes to meet")
    return Pair(source, target, move)


def use_keys(ports: list[int], keys: int, started: Event, stop: Event) -> tuple[int, float]:
    """Follows redirections. Returns the number of requests, and the longest in seconds."""
    connections = [Connection(port) for port in ports]
    random, requests, worst = Random(1), 0, 0.0
    started.set()
    while requests % 256 or not stop.is_set():
        key = f"key:{random.randrange(keys):012}"
        began, node = time.perf_counter(), 0
        while True:
            connections[node].send(*(("SET", key, VALUE) if requests % 2 else ("GET", key)))
            if not isinstance(reply := connections[node].read(), ReplyError):
                break
            assert str(reply).startswith(("MOVED", "ASK")), reply
            node = 1 - node
        worst = max(worst, time.perf_counter() - began)
        requests += 1
    return requests, worst


def measure(pair: Pair, keys: int, filling: bytes) -> tuple[float, float, float]:
    """Seconds for the move, the longest wait in ms, and the client's requests a second."""
    pipe = ["redis-cli", "-p", str(pair.source.port), "--pipe"]
    subprocess.run(pipe, input=filling, stdout=subprocess.DEVNULL, check=True)
    with Manager() as manager, ProcessPoolExecutor(1) as pool:
        started, stop = manager.Event(), manager.Event()
        client = pool.submit(use_keys, [pair.source.port, pair.target.port], keys, started, stop)
        try:
            started.wait(60)
            began = time.perf_counter()
            pair.move()
            took = time.perf_counter() - began
            wait_until(lambda: pair.source.call("DBSIZE") + pair.target.call("DBSIZE") == keys)
            time.sleep(1)  # The source is still freeing what has left.
        finally:
            stop.set()
        requests, worst = client.result()
    return took, worst * 1000, requests / (time.perf_counter() - began)


def run(bench: Bench) -> Iterator[Table]:
    keys = bench.scaled(3_000_000)
    filling = b"".join(encode("SET", f"key:{n:012}", VALUE) for n in range(keys))
    table = Table(
        f"Moving slots 0-{LAST_SLOT} of {keys:,} keys under one client. Medians of {bench.repeat}.",
        ["Server", "Seconds", "Longest wait ms", "Of all runs", "Client's requests a second"],
    )
    for contender, deploy in (("picket", picket_pair), ("valkey", valkey_pair)):
        if contender not in bench.contenders:
            continue
        progress(f"moving slots: {contender}")
        runs = []
        for _ in range(bench.repeat):
            with bench.lab() as lab:
                runs.append(measure(deploy(lab), keys, filling))
        took, waits, rates = zip(*runs, strict=True)
        longest = f"{median(waits):.1f}", f"{max(waits):.1f}"
        table.add(TITLES[contender], f"{median(took):.2f}", *longest, f"{median(rates):,.0f}")
    yield table
