"""How long a shard takes no writes, with failure detection set to 1000 ms everywhere.

A client clings to each of the shard's two nodes and tries again at once after any error, so no time
goes into finding the new primary. The outage is the longest time, from the fault until 100 writes
after the promotion, in which neither had a write acknowledged. Every run has a new deployment.

While a primary is killed, another client reads from it throughout, so that a lease is in force.
"""

import json
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from tests.harness import Lab, Ledger, ReplyError, Server, picket, wait_until

from .frame import TITLES, Bench, Table, progress

TIMEOUT_MS = 1000
KILLED = "primary killed"
FROZEN = "primary frozen"
FROZEN_WITH_LEADER = "primary and sentinel leader frozen"
PLANNED = "planned switch"
CUT_OFF = "primary cut off"
ZONE_CUT_OFF = "one zone of three cut off"
REPLICA_FROZEN = "one replica of two frozen"
DRILLS = {CUT_OFF: "partition", ZONE_CUT_OFF: "zone-loss"}


@dataclass
class Deployment:
    primary: Server
    replica: Server
    switch: Callable[[], object]
    entrances: list[Server] = field(default_factory=list)
    """Where the clients connect, if not to the two nodes."""
    leader: Server | None = None


def deploy_picket(lab: Lab, through_proxy: bool, replicas: int) -> Deployment:
    cluster = lab.cluster(
        replicas=replicas,
        proxies=int(through_proxy),
        down_after_milliseconds=TIMEOUT_MS,
        replica_patience_milliseconds=None,
    )
    return Deployment(
        cluster.primary(),
        cluster.replicas()[0],
        lambda: cluster.sentinels[0].call("SENTINEL", "FAILOVER", "shard0"),
        list(cluster.proxies),
        cluster.leader(),
    )


def wait_for_sync(primary: Server, replica: Server) -> None:
    wait_until(lambda: replica.info().get("master_link_status") == "up", "the replica to sync")
    wait_until(lambda: "state=online" in primary.info().get("slave0", ""), "it to be online")


def deploy_sentinel(lab: Lab, peer: str, fault: str) -> Deployment:
    primary = lab.peer(peer, appendonly=True, repl_diskless_sync_delay=0)
    replica = lab.peer(peer, appendonly=True, replicaof=[primary.host, primary.port])
    wait_for_sync(primary, replica)
    # The peers' quickest planned switch is FAILOVER, which needs no sentinel.
    sentinels = [
        lab.peer(peer, start=False, save=None) for _ in range(0 if fault == PLANNED else 3)
    ]
    for sentinel in sentinels:
        sentinel.config_file = sentinel.dir / "sentinel.conf"
        sentinel.config_file.write_text(
            f"sentinel monitor shard {primary.host} {primary.port} 2\n"
            f"sentinel down-after-milliseconds shard {TIMEOUT_MS}\n"
            f"sentinel failover-timeout shard {3 * TIMEOUT_MS}\n"
        )
        sentinel.start(sentinel=[])
    wait_until(
        lambda: all("slaves=1,sentinels=3" in s.info()["master0"] for s in sentinels),
        "the sentinels to meet",
    )
    return Deployment(primary, replica, lambda: primary.call("FAILOVER"))


def deploy_cluster(lab: Lab, peer: str) -> Deployment:
    """Three primaries, since they do the voting. The first has all the slots that matter."""
    nodes = [lab.peer(peer, start=False, appendonly=True, cluster_enabled=True) for _ in range(4)]
    for epoch, node in enumerate(nodes, 1):
        node.start(
            cluster_port=lab.ports.take(),
            cluster_node_timeout=TIMEOUT_MS,
            repl_diskless_sync_delay=0,
        )
        node.call("CLUSTER", "SET-CONFIG-EPOCH", epoch)
    primary, replica = nodes[0], nodes[3]
    for node, slots in zip(nodes, [(2, 16383), (0, 0), (1, 1)], strict=False):
        node.call("CLUSTER", "ADDSLOTSRANGE", *slots)
    for node in nodes[1:]:
        node.call(
            "CLUSTER", "MEET", primary.host, primary.port, str(primary.settings["cluster_port"])
        )
    wait_until(lambda: replica.call("CLUSTER", "REPLICATE", primary.call("CLUSTER", "MYID")))
    wait_for_sync(primary, replica)
    wait_until(lambda: all("cluster_state:ok" in n.call("CLUSTER", "INFO") for n in nodes))
    wait_until(lambda: all("slave" in n.call("CLUSTER", "NODES") for n in nodes))
    return Deployment(primary, replica, lambda: replica.call("CLUSTER", "FAILOVER"))


@dataclass
class Outcome:
    outage_ms: float
    lost: int


@contextmanager
def reading(server: Server) -> Iterator[None]:
    stopping = threading.Event()

    def read() -> None:
        while not stopping.wait(0.001):
            with suppress(OSError, ReplyError), server.connect() as connection:
                while not stopping.wait(0.001):
                    connection.call("GET", "{a}read")

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        yield
    finally:
        stopping.set()
        reader.join()


def trial(bench: Bench, contender: str, mode: str, fault: str) -> Outcome:
    with bench.lab() as lab:
        if contender == "picket":
            shard = deploy_picket(lab, mode == "proxy", 2 if fault == REPLICA_FROZEN else 1)
        elif mode == "Sentinel":
            shard = deploy_sentinel(lab, contender, fault)
        else:
            shard = deploy_cluster(lab, contender)
        survivor = shard.primary if fault == REPLICA_FROZEN else shard.replica
        entrances = shard.entrances or list(dict.fromkeys([shard.primary, survivor]))
        ledgers = [Ledger(e.connect, f"{{a}}{e.port}", pause=0.001) for e in entrances]
        with ExitStack() as running:
            for ledger in ledgers:
                running.enter_context(ledger)
            if fault == KILLED:
                running.enter_context(reading(entrances[0]))
            if survivor is not shard.primary:
                running.callback(shard.primary.kill)  # Frees a client that waits on a frozen node.
            ledgers[0].wait_for_writes(100)
            time.sleep(random.SystemRandom().random())  # Lands anywhere between two heartbeats.
            injected = time.monotonic()
            inject(shard, fault)
            wait_until(lambda: survivor.call("ROLE")[0] == "master", "the promotion")
            ledgers[-1].wait_for_writes(100)
            times = sorted(moment for ledger in ledgers for moment in list(ledger.times))
        lost = sum(len(ledger.lost(survivor.connect)) for ledger in ledgers)
    gaps = [later - earlier for earlier, later in pairwise(times) if later > injected]
    return Outcome(1000 * max(gaps), lost)


def inject(shard: Deployment, fault: str) -> None:
    if fault == KILLED:
        shard.primary.kill()
    elif fault == PLANNED:
        shard.switch()
    elif fault == REPLICA_FROZEN:
        shard.replica.pause()
    else:
        shard.primary.pause()
        if fault == FROZEN_WITH_LEADER and shard.leader:
            shard.leader.pause()


def drill(bench: Bench, scenario: str) -> list[Outcome]:
    with bench.lab() as lab:
        options = ["--rounds", bench.repeat, "--port", lab.ports.take(30), "--json"]
        done = picket("drill", scenario, *options, check=False, timeout=60 * bench.repeat + 60)
    runs = json.loads(done.stdout)["runs"]
    assert len(runs) == bench.repeat, done.stderr
    return [Outcome(run["outage_ms"], run["lost_writes"]) for run in runs]


def outcomes(bench: Bench, contender: str, mode: str, fault: str) -> list[Outcome]:
    progress(f"{fault}: {TITLES[contender]}, {mode}")
    if fault in DRILLS:
        return drill(bench, DRILLS[fault])
    # These runs are seconds of waiting for timers, so several at once do not disturb each other.
    at_once = 4 if contender != "picket" and fault != PLANNED else 1
    with ProcessPoolExecutor(at_once) as pool:
        runs = [pool.submit(trial, bench, contender, mode, fault) for _ in range(bench.repeat)]
        return [run.result() for run in runs]


def run(bench: Bench) -> Iterator[Table]:
    ours = [("picket", "proxy"), ("picket", "direct")]
    theirs = [(peer, mode) for peer in bench.peers for mode in ("Sentinel", "Cluster")]
    plan = {
        KILLED: ours + theirs,
        FROZEN: ours + theirs,
        FROZEN_WITH_LEADER: ours,
        CUT_OFF: ours[:1],
        ZONE_CUT_OFF: ours[:1],
        REPLICA_FROZEN: ours,
        PLANNED: ours + theirs,
    }
    table = Table(
        f"Time without writes at a {TIMEOUT_MS} ms timeout, over {bench.repeat} runs.",
        ["Fault", "System", "Median ms", "Worst ms", "Acknowledged writes lost"],
    )
    for fault in filter(bench.wants, plan):
        for i, (contender, mode) in enumerate(plan[fault]):
            runs = outcomes(bench, contender, mode, fault)
            outages = [outcome.outage_ms for outcome in runs]
            how = "FAILOVER" if (fault, mode) == (PLANNED, "Sentinel") else mode
            table.add(
                fault if i == 0 else "",
                f"{TITLES[contender]}, {how}",
                f"{median(outages):.0f}",
                f"{max(outages):.0f}",
                sum(outcome.lost for outcome in runs),
            )
    yield table
