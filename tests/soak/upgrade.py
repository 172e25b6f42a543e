"""Upgrades a loaded cluster of the first release to this build, one process at a time.

On the way it rolls half of them back. No client of a proxy may see an error, and no write may be
lost. At the end the feature level rises, and the first release is refused. A second cluster
starts with copies that the first release has let differ, which the upgrade must heal.

RELEASED_PICKET names a binary of that release. Without it, one is built into the cache folder.
"""

import argparse
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.harness import PICKET, ROOT, Cluster, Lab, Ledger, Node, Server, run, wait_until
from tests.harness.programs import CACHE

RELEASE = "8b91059"
SHARDS = 3
STORED = {f"stored:{n}": f"{n}" * 20 for n in range(20_000)}
GHOSTS = [f"short:{n}" for n in range(300)]
TOO_OLD = "runs a version of Picket that supports only feature level 1"


def released_binary() -> Path:
    if named := os.environ.get("RELEASED_PICKET"):
        return Path(named).resolve()
    source = CACHE / f"release-{RELEASE}"
    binary = source / "build/release/picket"
    if not binary.exists():
        print(f"building {RELEASE} in {source}", flush=True)
        source.mkdir(parents=True, exist_ok=True)
        run("git", "-C", ROOT, "archive", "--output", source / "source.tar", RELEASE)
        run("tar", "-xf", source / "source.tar", "-C", source)
        subprocess.run(
            [source / "run", "build"], env=os.environ | {"PRESET": "release"}, check=True
        )
    return binary


class Rollout:
    """A cluster whose every proxy has clients, except while that proxy is replaced."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.ledgers: list[Ledger] = []
        self._running: dict[Server, tuple[ExitStack, list[Ledger]]] = {}

    @contextmanager
    def under_load(self) -> Iterator[None]:
        for proxy in self.cluster.proxies:
            self._load(proxy)
        try:
            self.check_service()
            yield
        finally:
            for stack, _ in self._running.values():
                stack.close()

    def replace(self, server: Server, binary: Path, **settings: object) -> None:
        print(f"  {server!r} -> {binary}", flush=True)
        loaded = self._running.pop(server, None)
        if loaded:
            loaded[0].close()
        server.arguments[0] = binary
        server.restart(kill=False, **settings)
        self.cluster.wait_ready()
        wait_until(self._all_are_up, "every sentinel and proxy to be up")
        if loaded:
            self._load(server)
        self.check_service()

    def check_service(self) -> None:
        for _, ledgers in self._running.values():
            for ledger in ledgers:
                ledger.wait_for_writes(20)
        errors = [error for ledger in self.ledgers for error in ledger.errors]
        assert not errors, f"clients saw {len(errors)} errors: {errors[:5]}"

    def level(self) -> int:
        return int(self.cluster.status()["feature_level"])

    def _load(self, proxy: Server) -> None:
        stack = ExitStack()
        ledgers = [Ledger(proxy.connect, f"ledger{len(self.ledgers) + n}") for n in range(2)]
        self.ledgers += [stack.enter_context(ledger) for ledger in ledgers]
        self._running[proxy] = (stack, ledgers)

    def _all_are_up(self) -> bool:
        status = self.cluster.status()
        has_leader = any(sentinel["leader"] for sentinel in status["sentinels"])
        return has_leader and all(it["up"] for it in status["sentinels"] + status["proxies"])


def upgrade(rollout: Rollout, old: Path, chance: random.Random) -> None:
    cluster = rollout.cluster
    roles: list[list[Server]] = [[*cluster.sentinels], [*cluster.nodes], [*cluster.proxies]]
    half = [server for role in roles for server in chance.sample(role, (len(role) + 1) // 2)]
    for title, binary in (("upgrading half of each role", PICKET), ("rolling them back", old)):
        print(title, flush=True)
        for server in chance.sample(half, len(half)):
            rollout.replace(server, binary)
            assert rollout.level() == 1

    print("upgrading everything, with the level held", flush=True)
    holder = chance.choice(cluster.sentinels)
    for server in chance.sample(cluster.servers, len(cluster.servers)):
        rollout.replace(server, PICKET, max_feature_level=1 if server is holder else None)
        assert rollout.level() == 1
    held = [{"process": f"sentinel {holder.address}", "reason": "has max-feature-level 1"}]
    wait_until(lambda: cluster.status()["holding_back"] == held, "only the hold to be left")

    print("rolling one node back, and letting go of the level", flush=True)
    last = chance.choice(cluster.nodes)
    rollout.replace(last, old)
    rollout.replace(holder, PICKET, max_feature_level=None)
    held = [{"process": f"node {last.address}", "reason": "supports only level 1"}]
    wait_until(lambda: cluster.status()["holding_back"] == held, "only that node to be left")
    rollout.replace(last, PICKET)
    wait_until(lambda: rollout.level() == 2, "the level to rise")
    for shard in range(SHARDS):
        cluster.admin("failover", f"shard{shard}")
    rollout.check_service()


def check_refusals(lab: Lab, rollout: Rollout, old: Path) -> None:
    print("starting the first release again", flush=True)
    cluster = rollout.cluster
    addresses = cluster.sentinel_addresses
    newcomers = {
        "node": lab.node(start=False, sentinels=addresses, shard="shard0"),
        "proxy": lab.proxy(start=False, sentinels=addresses),
    }
    for role, server in newcomers.items():
        server.arguments[0] = old
        wait_for_log(server.spawn(), f"{role} {server.address} {TOO_OLD}")
        assert server.address not in str(cluster.status())
        server.stop()

    sentinel = cluster.sentinels[2]
    wait_until(lambda: (sentinel.dir / "sentinel.state").read_bytes().split()[1] == b"2")
    sentinel.stop()
    sentinel.arguments[0] = old
    assert sentinel.spawn().wait_exit() == 1
    assert "its format is not that of this version of Picket" in sentinel.log_tail()
    sentinel.wipe()
    sentinel.start()
    refusal = f"sentinel {sentinel.address} {TOO_OLD}"
    wait_until(lambda: refusal in str(cluster.status()["warnings"]), "status to name the sentinel")
    rollout.replace(sentinel, PICKET)
    assert rollout.level() == 2
    # Its admin commands are clients like any other.
    run(old, "status", "--wait", 60, "--sentinels", addresses)


def wait_for_log(server: Server, text: str) -> None:
    wait_until(lambda: text in server.log(), f"{server!r} to log {text!r}")


def started_with(binary: Path, cluster: Cluster) -> Cluster:
    for server in cluster.servers:
        server.arguments[0] = binary
    return cluster.start()


def rehearse(lab: Lab, old: Path, chance: random.Random) -> None:
    cluster = started_with(old, lab.cluster(SHARDS, proxies=2, start=False))
    with cluster.proxy.connect() as connection:
        connection.pipeline(("SET", *pair) for pair in STORED.items())

    rollout = Rollout(cluster)
    with rollout.under_load():
        upgrade(rollout, old, chance)
        check_refusals(lab, rollout, old)
    for ledger in rollout.ledgers:
        ledger.verify()
    with cluster.proxy.connect() as connection:
        assert connection.pipeline(("GET", key) for key in STORED) == list(STORED.values())
    writes = sum(len(ledger.acknowledged) for ledger in rollout.ledgers)
    pause = max(ledger.longest_gap() for ledger in rollout.ledgers)
    print(f"{writes} writes, none lost, no error; the longest pause was {pause:.2f} s")


def make_ghosts(cluster: Cluster) -> Node:
    """Returns a replica that holds expired keys where its primary has counters.

    A snapshot of the first release leaves out expired keys and tells nobody. So the node that was
    filled from it never deletes them on the other, once it is the primary.
    """
    haunted, [refilled] = cluster.primary(), cluster.replicas()
    with cluster.proxy.connect() as connection:
        # Among so many deadlines, the expiry cycle finds few of the short ones.
        connection.pipeline(("SET", f"long:{n}", n, "EX", 100_000) for n in range(100_000))
        connection.pipeline(("SET", name, 7, "PX", 500) for name in GHOSTS)
        expired = time.time() + 0.5
        wait_until(lambda: time.time() > expired, "the deadlines to pass")
        refilled.wipe()
        cluster.start().admin("failover", "shard0")
        assert connection.pipeline(("INCR", name) for name in GHOSTS) == [1] * len(GHOSTS)
    return haunted


def count_ghosts(server: Server) -> int:
    with server.connect() as connection:
        return sum(value != "1" for value in connection.pipeline(("GET", it) for it in GHOSTS))


def heal(lab: Lab, old: Path, chance: random.Random) -> None:
    print("making ghost keys with the first release", flush=True)
    cluster = started_with(old, lab.cluster(start=False))
    haunted = make_ghosts(cluster)
    # It must not be promoted on the way: then its copy would count as the right one.
    haunted.restart(replica_priority=0)
    rollout, holder = Rollout(cluster.wait_ready()), cluster.sentinels[0]
    for server in chance.sample(cluster.servers, len(cluster.servers)):
        rollout.replace(server, PICKET, max_feature_level=1 if server is holder else None)
    ghosts = count_ghosts(haunted)
    assert ghosts > 0 and cluster.status()["healthy"]

    holder.call("CONFIG", "SET", "max-feature-level", 0)
    found = f"the replica {haunted.address} has found"
    wait_until(lambda: found in str(cluster.status()["warnings"]), "the audit", timeout=600)
    wait_until(lambda: count_ghosts(haunted) == 0, "the replica to be refilled")
    cluster.wait_ready().admin("verify")
    haunted.call("CONFIG", "SET", "replica-priority", 100)
    wait_until(lambda: cluster.admin("failover", "shard0", check=False).returncode == 0)
    assert cluster.primary() is haunted and count_ghosts(cluster.proxy) == 0
    print(f"{ghosts} ghost keys were healed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the order")
    seed = parser.parse_args().seed
    old = released_binary()
    print(f"seed {seed}", flush=True)
    for part in (heal, rehearse):
        with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
            try:
                part(lab, old, random.Random(seed))
            except BaseException:
                print(lab.logs())
                raise


if __name__ == "__main__":
    main()
