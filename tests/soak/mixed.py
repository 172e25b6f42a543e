"""Commands of every family through a proxy, during eviction, faults, slot moves and snapshots.

Keys and fields keep getting deadlines of a few milliseconds, and their names are used again for
other types, so every snapshot, refill and change of role meets some that have just expired.

It is meant for a sanitizer: `PRESET=asan ./run soak mixed`. The time is cut into periods. After
each, replicas must equal their primaries, no node may have failed a replay or an audit, and no
acknowledged write may be missing; then the data is flushed and memory measured. The proxy, one node
and one sentinel are never restarted, so that what they leak adds up.
"""

import argparse
import random
import re
import shutil
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.harness import Cluster, Lab, Ledger, ReplyError, Server, encode, wait_until
from tests.harness.programs import is_sanitized
from tests.harness.web import metrics
from tests.integration.differential.families import FAMILIES
from tests.integration.differential.grammar import Command, lines
from tests.integration.differential.player import END_OF_STEP, READ_VALUE, as_replicated, read_step
from tests.integration.differential.replies import Reply, parse
from tests.integration.differential.sequence import expander

PERIODS = 6
SHARDS = ["shard0", "shard1"]
DATABASES = [0, 3]
# Only keys with deadlines are evicted, and the ledger's have none.
NODE_SETTINGS = {"maxmemory": "6mb", "maxmemory_policy": "volatile-lru", "repl_backlog_size": "1mb"}
LOG_SETTINGS = {"aof_segment_size": "1mb", "auto_aof_rewrite_min_size": "4mb"}
MEMORY_FOR_A_MOVE = "24mb"
STEP_PAUSE = 0.02
SECONDS_BETWEEN_EVENTS = 4
MB = 1 << 20


def short_lived(dice: random.Random) -> list[Command]:
    """One name comes back as another type about once a second, soon after its deadline."""
    tag = b"{brief%d}" % dice.randrange(10)
    key, other = tag + b"%d" % dice.randrange(10), tag + b"source"
    millis = b"%d" % dice.randint(1, 9)
    makers: list[list[Command]] = [
        [[b"INCR", key]],
        [[b"RPUSH", key, b"element"]],
        [[b"ZADD", other, b"1", b"member"], [b"ZRANGESTORE", key, other, b"0", b"-1"]],
        [[b"HINCRBY", key, b"field", b"1"]],
        [[b"HSETEX", key, b"PX", millis, b"FIELDS", b"1", b"field", b"text"]],
    ]
    return [*dice.choice(makers), *([[b"PEXPIRE", key, millis]] if dice.random() < 0.8 else [])]


def send_mixture(proxy: Server, seed: int, stopping: threading.Event) -> int:
    """Returns the number of commands that were answered."""
    dice = random.Random(seed)
    families = [family for family in FAMILIES if family.name != "databases"]

    def step() -> list[Command]:
        family, tag = dice.choice(families), b"{%d}" % dice.randrange(30)
        commands = expander(family, dice).commands(dice.choice(lines(family.templates)))
        if any(command[0].upper() in (b"FLUSHALL", b"FLUSHDB") for command in commands):
            commands = []
        name, value = b"cache:%d" % dice.randrange(10**4), dice.randbytes(dice.randrange(10_000))
        cached = [b"SET", name, value, b"PX", dice.choice([b"500", b"3600000"])]
        return [cached, *([word.replace(b"{k}", tag) for word in each] for each in commands)]

    answered = 0
    while not stopping.is_set():
        with proxy.connect(protocol=dice.choice([2, 3])) as connection:
            connection("SELECT", dice.choices(DATABASES, [4, 1])[0])
            for _ in range(100):
                if stopping.wait(STEP_PAUSE):
                    break
                commands = [*step(), *short_lived(dice), *short_lived(dice), [b"PING", END_OF_STEP]]
                connection.send_raw(b"".join(encode(*command) for command in commands))
                read_step(connection)
                answered += len(commands)
    return answered


def data_of(node: Server, database: int) -> dict[bytes, list[Reply]]:
    with node.connect(binary=True) as connection:
        connection.pipeline([["READONLY"], ["SELECT", database]])
        found = {}
        keys = connection("KEYS", "*")
        for key, kind in zip(keys, connection.pipeline(("TYPE", k) for k in keys), strict=True):
            if isinstance(kind, ReplyError):
                raise kind
            reads = [READ_VALUE.get(kind, "EXISTS {}"), "PEXPIRETIME {}"]
            commands = [[key if w == "{}" else w.encode() for w in read.split()] for read in reads]
            connection.send_raw(b"".join(encode(*command) for command in commands))
            found[key] = [as_replicated(each, parse(connection.read_raw())) for each in commands]
    return found


class Soak:
    def __init__(self, lab: Lab, seed: int) -> None:
        self.cluster: Cluster = lab.cluster(
            shards=2, start=False, node={**NODE_SETTINGS, **LOG_SETTINGS}, proxy_threads=2
        )
        self.spared = [self.cluster.proxy, self.cluster.nodes[0], self.cluster.sentinels[0]]
        self.dice = random.Random(seed)
        self.tally: Counter[str] = Counter()
        self.memory: dict[str, list[int]] = {}

    def victim(self) -> Server:
        return self.dice.choice([s for s in self.cluster.servers if s not in self.spared])

    def kill(self) -> None:
        self.victim().restart(kill=True)

    def restart(self) -> None:
        self.victim().restart()

    def wipe(self) -> None:
        victim = self.victim()
        victim.wipe()
        victim.start()

    def refill_and_promote(self) -> None:
        """A node that has only just loaded a snapshot becomes the primary."""
        shard = self.dice.choice(SHARDS)
        if self.cluster.replicas(shard)[0] in self.spared:
            self.cluster.admin("failover", shard)
            self.settle()
        replica = self.cluster.replicas(shard)[0]
        replica.wipe()
        replica.start()
        self.settle()
        self.cluster.admin("failover", shard)

    def freeze(self) -> None:
        """Sometimes for longer than the failure detector waits."""
        victim = self.dice.choice([*self.cluster.nodes, *self.cluster.sentinels])
        victim.pause()
        time.sleep(self.dice.uniform(1, 9))
        victim.resume()

    def switch_over(self) -> None:
        self.cluster.admin("failover", self.dice.choice(SHARDS))

    def move(self) -> None:
        """A move evicts nothing to make room, so its target gets more memory meanwhile."""
        first = self.dice.randrange(15000)
        what = [("--slots", f"{first}-{first + 1000}")] * 3 + [("--databases", DATABASES[1])]
        target = self.dice.choice(SHARDS)
        self.limit_memory(target, MEMORY_FOR_A_MOVE)
        self.cluster.admin("move", *self.dice.choice(what), "--to", target)
        self.limit_memory(target, NODE_SETTINGS["maxmemory"])

    def limit_memory(self, shard: str, size: str) -> None:
        for node in self.cluster.nodes:
            if node.shard == shard:
                node.call("CONFIG", "SET", "maxmemory", size)

    def snapshot(self) -> None:
        for node in self.cluster.nodes:
            with suppress(ReplyError):  # One is running already.
                node.call(self.dice.choice(["BGSAVE", "BGREWRITEAOF"]))

    def settle(self) -> None:
        self.cluster.admin("status", "--wait", 180, timeout=210)
        self.cluster.wait_ready()

    def disturb(self, deadline: float) -> None:
        events = [self.kill, self.restart, self.wipe, self.freeze, self.switch_over, self.snapshot]
        events += [self.move, self.move, self.refill_and_promote, self.refill_and_promote]
        while True:
            time.sleep(SECONDS_BETWEEN_EVENTS)
            event = self.dice.choice(events)
            print(time.strftime("%T"), event.__name__, flush=True)
            event()
            self.tally[event.__name__] += 1
            self.settle()
            if time.monotonic() >= deadline:
                return

    def compare_replicas(self) -> None:
        def differing_keys(shard: str, database: int) -> list[bytes]:
            first, second = (data_of(n, database) for n in self.cluster.nodes if n.shard == shard)
            self.tally["keys compared"] += len(first)
            return [key for key in first | second if first.get(key) != second.get(key)]

        for shard in SHARDS:
            for database in DATABASES:
                # A key may expire between the two readings, or its replica may still lag.
                if differing_keys(shard, database):
                    time.sleep(3)
                    differing = differing_keys(shard, database)
                    assert not differing, f"{shard} differs in database {database}: {differing[:9]}"
        self.cluster.admin("verify")
        # A difference heals by itself, so it shows only in the logs, which outlast restarts.
        for node in self.cluster.nodes:
            found = re.findall(r".*(?:a replayed|copy differs).*", node.log())
            assert not found, f"{node}: {found[:3]}"

    def measure_memory(self) -> None:
        node = self.cluster.nodes[0]
        self.tally["keys evicted"] += sum(n.info()["evicted_keys"] for n in self.cluster.nodes)
        for each in self.cluster.nodes:
            each.call("CONFIG", "RESETSTAT")
        self.cluster.proxy.call("FLUSHALL", "SYNC")
        wait_until(lambda: node.call("DBSIZE") == 0, "the flush to reach every node")
        time.sleep(3)
        self.memory.setdefault(f"{node.name}, allocated", []).append(node.info()["used_memory"])
        for server in self.spared:
            heap = int(metrics(server)["picket_heap_bytes"])
            self.memory.setdefault(f"{server.name}, heap", []).append(heap)
            # A sanitizer's resident size is mostly its own records, which grow for hours.
            if is_sanitized():
                continue
            status = Path(f"/proc/{server.pid}/status").read_text()
            resident = int(re.findall(r"RssAnon:\s+(\d+)", status)[0]) * 1024
            self.memory.setdefault(f"{server.name}, resident", []).append(resident)

    def play_period(self, deadline: float) -> None:
        proxy, stopping = self.cluster.proxy, threading.Event()
        with ThreadPoolExecutor(1) as pool, Ledger(proxy.connect, pause=0.05) as ledger:
            mixture = pool.submit(send_mixture, proxy, self.dice.randrange(10**9), stopping)
            try:
                self.disturb(deadline)
            finally:
                stopping.set()
        self.tally["commands"] += mixture.result()
        self.tally["acknowledged writes"] += len(ledger.acknowledged)
        ledger.verify()
        self.settle()
        self.compare_replicas()
        self.measure_memory()

    def check_memory(self) -> None:
        """The first third warms up pools and caches. The rest must not go on growing."""
        growing = []
        for name, sizes in self.memory.items():
            print(f"{name}, in MB: {' '.join(f'{size / MB:.2f}' for size in sizes)}")
            if min(sizes[-2:]) > 1.15 * max(sizes[: PERIODS // 3]) + MB:
                growing.append(name)
        assert not growing, f"memory grows: {growing}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="picket-mixed-"))
    print(f"seed {options.seed}; logs are in {folder}", flush=True)
    with Lab(folder) as lab:
        soak = Soak(lab, options.seed)
        soak.cluster.start()
        started = time.monotonic()
        for period in range(1, PERIODS + 1):
            soak.play_period(started + 60 * options.minutes * period / PERIODS)
            print(dict(soak.tally), flush=True)
        # LeakSanitizer reports only at an orderly exit.
        for server in reversed(soak.cluster.servers):
            server.stop()
    soak.check_memory()
    assert soak.tally["keys evicted"] > 0, "nothing was evicted: run it for longer"
    shutil.rmtree(folder)
    print("Copies were equal, no replay failed, no write was lost, and memory stayed level.")


if __name__ == "__main__":
    main()
