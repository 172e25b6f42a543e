"""Random faults on a cluster whose processes each have a host, under clients that record all."""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

from redis.crc import key_slot

from tests.harness import PICKET, Cluster, Connection, Lab, ReplyError, Server, run, wait_until

from .linearizability import Kind, Operation, violations
from .network import IN_OWN_NAMESPACE, Host, Network, is_in_empty_namespace

KEYS = [f"list:{n}" for n in range(8)]
NOT_EXECUTED = {"MOVED", "ASK", "READONLY", "LOADING", "CLUSTERDOWN", "TRYAGAIN", "MASTERDOWN"}
NOT_EXECUTED |= {"NOREPLICAS"}
CLIENT_PAUSE = 0.01
PAUSE_AFTER_REFUSAL = 0.02
CLIENT_TIMEOUT = 20
"""Longer than a fault, so that a client is still there to hear what a healed server says."""
RECOVERY_SECONDS = 180
USUAL_FAULT_SECONDS = 3
LONG_FAULT_SECONDS = 12
"""Outlasts the keepalives of control and replication connections, so they are dialled anew."""


def operate(connection: Connection, server: Server, key: str, value: str) -> Operation | None:
    """Appends `value`, or reads if it is empty. A failed read says nothing."""
    began = time.monotonic()
    kind, length = Kind.APPENDED, 0
    try:
        if not value:
            last = connection.call("LINDEX", key, -1)
            return Operation(Kind.READ, key, last, began, time.monotonic(), server=server.name)
        length = connection.call("RPUSH", key, value)
    except ReplyError as error:
        kind = Kind.REFUSED if str(error).split()[0] in NOT_EXECUTED else Kind.UNANSWERED
    except OSError:
        kind = Kind.UNANSWERED
        connection.close()
    return (
        Operation(kind, key, value, began, time.monotonic(), length, server.name) if value else None
    )


def cling(name: str, server: Server, stopping: threading.Event) -> list[Operation]:
    """A client that stays with one server, whatever it is told."""
    history: list[Operation] = []
    dice = random.Random(name)
    values = (f"{name}/{n}" for n in count())
    while not stopping.wait(0.05):
        with suppress(OSError), server.connect(timeout=CLIENT_TIMEOUT) as connection:
            while connection.socket.fileno() >= 0 and not stopping.wait(CLIENT_PAUSE):
                value = next(values) if dice.random() < 0.5 else ""
                if operation := operate(connection, server, dice.choice(KEYS), value):
                    history.append(operation)
                if not operation or operation.kind is Kind.REFUSED:
                    stopping.wait(PAUSE_AFTER_REFUSAL)
    return history


class Nemesis:
    """Each fault takes a victim. Rounds of one or two faults follow each other."""

    def __init__(
        self, lab: Lab, seed: int, durability: str, shards: int = 2, replicas: int = 2
    ) -> None:
        # In cluster mode a replica redirects reads, so every answer comes from a would-be primary.
        self.cluster: Cluster = lab.cluster(
            shards=shards,
            replicas=replicas,
            replica_patience_milliseconds=None,
            start=False,
            down_after_milliseconds=1000,
            protected_mode=False,
            node={"cluster_enabled": True, "durability": durability, "move_ask_milliseconds": 300},
        )
        network = Network(lab)
        self.hosts: dict[Server, Host] = {s: network.add_host() for s in self.cluster.servers}
        for server, host in self.hosts.items():
            server.launcher, server.settings["bind"] = host.launcher, host.address
        for server in self.cluster.servers:
            name = "peers" if server in self.cluster.sentinels else "sentinels"
            server.settings[name] = self.cluster.sentinel_addresses
        self.dice = random.Random(seed)
        self.tally: Counter[str] = Counter()
        self.whole = True
        self.slots = [key_slot(key.encode()) for key in KEYS]
        self.spared: Server | None = None

    def kill(self, victim: Server) -> None:
        victim.kill()

    def restart(self, victim: Server) -> None:
        victim.kill()
        victim.spawn()

    def restart_gracefully(self, victim: Server) -> None:
        victim.wait_ready().stop()
        victim.spawn()

    def wipe(self, victim: Server) -> None:
        victim.wipe()
        victim.spawn()

    def freeze(self, victim: Server) -> None:
        victim.pause()

    def deafen(self, victim: Server) -> None:
        self.hosts[victim].stop_hearing(self.hosts.values())

    def mute(self, victim: Server) -> None:
        for host in self.hosts.values():
            host.stop_hearing([self.hosts[victim]])

    def isolate(self, victim: Server) -> None:
        self.deafen(victim)
        self.mute(victim)

    def split(self, victim: Server) -> None:
        side = [h for s, h in self.hosts.items() if s is victim or self.dice.random() < 0.3]
        rest = [host for host in self.hosts.values() if host not in side]
        for host in self.hosts.values():
            host.stop_hearing(rest if host in side else side)

    def switch_over(self, victim: Server) -> None:
        sentinel = self.dice.choice(self.cluster.sentinels)
        with suppress(OSError, ReplyError), sentinel.connect(timeout=2) as connection:
            connection.call("SENTINEL", "FAILOVER", str(victim.settings.get("shard", "shard0")))

    def move_slots(self, victim: Server) -> None:
        """The sentinels go on with the move after the command is ended, through the next fault."""
        slots = ",".join(map(str, self.dice.sample(self.slots, 3)))
        move = ["move", "--slots", slots, "--to", victim.settings.get("shard", "shard0")]
        sentinels = self.cluster.sentinel_addresses
        run("timeout", 0.3, PICKET, *move, "--sentinels", sentinels, check=False)

    def faults(self) -> Iterator[Callable[[Server], None]]:
        # Losing a disk is safe only while every other copy is there, so it gets a round to itself.
        if self.whole and self.dice.random() < 0.1:
            yield self.wipe
            return
        crashes = [self.kill, self.restart, self.restart_gracefully, self.freeze, self.switch_over]
        partitions = [self.deafen, self.mute, self.isolate, self.split]
        if self.dice.random() < 0.2:
            yield self.move_slots
        yield from self.dice.choices(crashes + partitions, k=self.dice.choice((1, 2)))

    def victim(self) -> Server:
        """A primary, half of the time."""
        primaries: list[str] = []
        with suppress(OSError):
            primaries = [shard["primary"] for shard in self.cluster.status()["shards"]]
        running = [s for s in self.cluster.servers if s.running and s is not self.spared]
        favoured = [server for server in running if server.address in primaries]
        return self.dice.choice(favoured if favoured and self.dice.random() < 0.5 else running)

    def play_round(self) -> None:
        must_settle = self.dice.random() < 0.5
        for fault in self.faults():
            victim = self.victim()
            print(f"{time.strftime('%T')} {fault.__name__} {victim}", flush=True)
            fault(victim)
            self.tally[fault.__name__] += 1
            must_settle |= fault == self.wipe
            longest = LONG_FAULT_SECONDS if self.dice.random() < 0.1 else USUAL_FAULT_SECONDS
            time.sleep(0 if fault == self.move_slots else self.dice.uniform(0.1, longest))
        for server, host in self.hosts.items():
            host.heal()
            if server.paused:
                server.resume()
            elif not server.running:
                server.spawn()
        self.whole = must_settle
        if must_settle:
            self.settle()

    def settle(self) -> None:
        """With no fault left, the cluster must become whole by itself."""
        self.cluster.admin("status", "--wait", RECOVERY_SECONDS, timeout=RECOVERY_SECONDS + 30)
        self.cluster.wait_ready()


def record(nemesis: Nemesis, seconds: float) -> list[Operation]:
    cluster = nemesis.cluster.start()
    servers = [cluster.proxy, cluster.proxy, *cluster.nodes]
    stopping = threading.Event()
    with ThreadPoolExecutor(len(servers)) as pool:
        clients = [pool.submit(cling, f"c{i}", s, stopping) for i, s in enumerate(servers)]
        try:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                nemesis.play_round()
            nemesis.settle()
        finally:
            stopping.set()
    return [operation for client in clients for operation in client.result()]


def judge(history: list[Operation], proxy: Server) -> list[str]:
    lists = wait_until(lambda: [proxy.call("LRANGE", key, 0, -1) for key in KEYS], "the lists")
    found = [] if all(lists) else ["a list is empty"]
    for key, final in zip(KEYS, lists, strict=True):
        found += violations([op for op in history if op.key == key], final)
    return found


def enter_own_namespace() -> None:
    """Starts this program anew, where its hosts disturb nobody."""
    os.environ["PATH"] += ":/usr/sbin"
    if not is_in_empty_namespace():
        assert not os.environ.get("CHAOS_UNSHARED"), "a new network namespace is not empty here"
        os.environ["CHAOS_UNSHARED"] = "1"
        os.execvp("unshare", [*IN_OWN_NAMESPACE, sys.executable, *sys.orig_argv[1:]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the faults")
    parser.add_argument("--durability", choices=("sync", "async"), default="sync")
    options = parser.parse_args()
    enter_own_namespace()

    folder = Path(tempfile.mkdtemp(prefix="picket-chaos-"))
    print(f"seed {options.seed}; logs are in {folder}", flush=True)
    with Lab(folder) as lab:
        nemesis = Nemesis(lab, options.seed, options.durability)
        history = record(nemesis, 60 * options.minutes)
        found = judge(history, nemesis.cluster.proxy)
        promotions = sum(shard["epoch"] - 1 for shard in nemesis.cluster.status()["shards"])
    print(f"{nemesis.tally.total()} faults, {promotions} promotions: {dict(nemesis.tally)}")
    print(f"operations: {dict(Counter(operation.kind.name.lower() for operation in history))}")
    if not found:
        print("The history is linearizable, and no acknowledged write was lost.")
        shutil.rmtree(folder)
        return 0
    (folder / "history.json").write_text(json.dumps([asdict(op) for op in history], default=str))
    print(*found[:10], f"{len(found)} violations; the history is in {folder}", sep="\n")
    return 1


if __name__ == "__main__":
    sys.exit(main())
