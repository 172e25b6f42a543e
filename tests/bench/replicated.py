"""The cost of replication, and of the proxy."""

import shutil
from collections.abc import Iterator
from typing import Any

from tests.harness import Lab, Server, wait_until

from .frame import (
    KEY,
    ON_CLIENT_CORE,
    ON_SERVER_CORE,
    TITLES,
    VALUE,
    Bench,
    Case,
    Subject,
    Table,
    compare,
    fill,
    pinned,
    progress,
    speed_table,
    start,
)

WRITES = [
    Case("replicated SET, pipeline 32", ["SET", KEY, VALUE], 1_000_000),
    Case("replicated SET, unpipelined", ["SET", KEY, VALUE], 150_000, pipeline=1),
]
READS = [
    Case("proxied GET, pipeline 32", ["GET", KEY], 1_000_000),
    Case("proxied GET, unpipelined", ["GET", KEY], 150_000, pipeline=1),
]
CLUSTER_WRITES = Case(
    "SET through three shards, a second",
    ["SET", KEY, VALUE],
    150_000,
    pipeline=1,
    by_wall_clock=True,
)
LOG_ON: dict[str, Any] = {"save": "", "appendonly": True, "auto_aof_rewrite_percentage": 0}


def picket_pair(lab: Lab) -> Subject:
    cluster = lab.cluster(proxies=0, node=LOG_ON, start=False)
    nodes = [pinned(node) for node in cluster.nodes]
    return Subject("Picket", cluster.start().primary(), nodes)


def peer_pair(lab: Lab, peer: str, launcher: list[str] = ON_SERVER_CORE) -> Subject:
    primary = start(lab, peer, launcher, **LOG_ON, repl_diskless_sync_delay=0)
    replica = start(lab, peer, launcher, **LOG_ON, replicaof=[primary.host, primary.port])
    wait_until(lambda: replica.info()["master_link_status"] == "up", "the replica to sync")
    return Subject(TITLES[peer], primary, [primary, replica])


def twemproxy(lab: Lab, program: str, node: Server) -> Subject:
    port, statistics_port = lab.ports.take(), lab.ports.take()
    config = lab.folder / "twemproxy.yml"
    config.write_text(
        f"pool:\n  listen: 127.0.0.1:{port}\n  redis: true\n  servers:\n   - {node.address}:1\n"
    )
    options = ["-c", config, "-m", 512, "-a", "127.0.0.1", "-s", statistics_port]
    process = lab.background(program, *options, launcher=ON_SERVER_CORE)
    entrance = Server("twemproxy", lab.folder, [], {"port": port})
    wait_until(lambda: entrance.call("PING"), "twemproxy to answer")
    return Subject("twemproxy", entrance, [process])


def pairs(bench: Bench, lab: Lab) -> list[Subject]:
    subjects = [picket_pair(lab), *(peer_pair(lab, peer) for peer in bench.peers)]
    for subject in subjects:
        fill(subject.server, bench.scaled(1_000_000))
    return subjects


def proxies(bench: Bench, lab: Lab) -> list[Subject]:
    cluster = lab.cluster(replicas=0, node={"save": "", "appendonly": False}, start=False)
    node, proxy = pinned(cluster.nodes[0], ON_CLIENT_CORE), pinned(cluster.proxy)
    proxy.settings["proxy_threads"] = 1
    cluster.start()
    fill(node, bench.scaled(1_000_000))
    subjects = [Subject("Picket", proxy, [proxy])]
    if program := shutil.which("nutcracker") or shutil.which("/usr/sbin/nutcracker"):
        subjects.append(twemproxy(lab, program, node))
    else:
        progress("twemproxy (Debian's nutcracker) is missing")
    return subjects


def cluster_and_pair(bench: Bench, lab: Lab) -> list[Subject]:
    cluster = lab.cluster(3, 1, node=LOG_ON)
    redis = [peer_pair(lab, peer, launcher=[]) for peer in bench.peers if peer == "redis"]
    subjects = [Subject("Picket", cluster.proxy, cluster.servers), *redis]
    for subject in subjects:
        fill(subject.server, bench.scaled(1_000_000))
    return subjects


SETTINGS = [
    (
        "A primary and a replica on one core, both with the log on and both paying. "
        "Only Picket waits for its replica.",
        pairs,
        WRITES,
    ),
    ("Only the proxy's CPU time counts.", proxies, READS),
    (
        "A proxy and three replicated shards, beside one Redis with a replica, all on any core. "
        "Here the ratio is of requests a second.",
        cluster_and_pair,
        [CLUSTER_WRITES],
    ),
]


def run(bench: Bench) -> Iterator[Table]:
    for title, arrange, cases in SETTINGS:
        if not any(bench.wants(case.name) for case in cases):
            continue
        table = speed_table(f"{title} Medians of {bench.repeat}.")
        with bench.lab() as lab:
            subjects = arrange(bench, lab)
            for case in cases:
                compare(bench, case, subjects, table)
        yield table
