"""Transactions across shards under the faults of `chaos`. Their history goes to adya, a checker of
isolation that is no part of Picket: `cargo install adya --no-default-features`."""

import argparse
import json
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from redis.crc import key_slot

from tests.harness import Connection, Lab, ReplyError, Server, run, wait_until

from .chaos import Nemesis, enter_own_namespace

CLIENTS = 6
LIVE_KEYS = 6
APPENDS_TO_A_KEY = 40
"""Then another takes its place, which keeps the values short."""
HOLD_SECONDS = 300
"""Faults may follow each other for a long time, and a proxy that gives up shows an error."""


class Recorder:
    """The clients' transactions, in the order of their events, as adya's list-append history."""

    def __init__(self, path: Path, seed: int) -> None:
        self.tally: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self._file = path.open("w")
        self._lock = threading.Lock()
        self._dice = random.Random(seed)
        self._index = count()
        self._appends: Counter[int] = Counter()
        self._keys = list(range(LIVE_KEYS))

    @staticmethod
    def name(key: int) -> str:
        """Few tags, so that the slots that are moved are those in use."""
        return f"{{{key % 11}}}{key}"

    def _plan(self) -> list[list[Any]]:
        places = self._dice.sample(range(LIVE_KEYS), self._dice.randint(2, 3))
        if self._dice.random() < 0.5:
            return [["r", self._keys[place], None] for place in places]
        steps: list[list[Any]] = []
        for place in places:
            key = self._keys[place]
            self._appends[key] += 1
            steps.append(["append", key, self._appends[key]])
            if self._appends[key] == APPENDS_TO_A_KEY:
                self._keys[place] = max(self._keys) + 1
        return steps

    def _note(self, kind: str, process: int, steps: list[list[Any]]) -> None:
        event = {"index": next(self._index), "type": kind, "process": process, "value": steps}
        self._file.write(json.dumps(event) + "\n")

    def _perform(self, connection: Connection, steps: list[list[Any]]) -> None:
        names = [self.name(key) for _, key, _ in steps]
        if steps[0][0] == "r":
            for step, text in zip(steps, connection.call("MGET", *names), strict=True):
                step[2] = [int(word) for word in (text or "").split()]
            return
        appends = [["APPEND", name, f"{s[2]} "] for name, s in zip(names, steps, strict=True)]
        reply = connection.pipeline([["MULTI"], *appends, ["EXEC"]])[-1]
        if isinstance(reply, ReplyError):
            raise reply

    def work(self, process: int, proxy: Server, stopping: threading.Event) -> None:
        with proxy.connect(timeout=2 * HOLD_SECONDS) as connection:
            while not stopping.wait(0.005):
                with self._lock:
                    steps = self._plan()
                    self._note("invoke", process, steps)
                try:
                    self._perform(connection, steps)
                except ReplyError as error:
                    self.errors[str(error)] += 1
                    with self._lock:
                        self._note("info", process, steps)
                    process += CLIENTS
                    continue
                with self._lock:
                    self._note("ok", process, steps)
                    self.tally[steps[0][0]] += 1

    def close(self) -> None:
        self._file.close()


def record(nemesis: Nemesis, recorder: Recorder, seconds: float) -> None:
    cluster = nemesis.cluster.start()
    stopping = threading.Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(recorder.work, n, cluster.proxy, stopping) for n in range(CLIENTS)]
        try:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                nemesis.play_round()
            nemesis.settle()
        finally:
            stopping.set()
    for client in clients:
        client.result()
    recorder.close()
    left = ("locks_held", "transactions_prepared", "transactions_decided")
    wait_until(
        lambda: not any(node.info()[figure] for node in cluster.nodes for figure in left),
        "every lock to be released",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the faults")
    parser.add_argument("--split", action="store_true", help="proxy-split-commands, which fails")
    options = parser.parse_args()
    checker = shutil.which("adya") or shutil.which(Path.home() / ".cargo/bin/adya")
    if not checker:
        parser.error("adya is not installed: cargo install adya --no-default-features")
    enter_own_namespace()

    folder = Path(tempfile.mkdtemp(prefix="picket-transactions-"))
    print(f"seed {options.seed}; logs are in {folder}", flush=True)
    history = folder / "history.jsonl"
    recorder = Recorder(history, options.seed)
    with Lab(folder) as lab:
        nemesis = Nemesis(lab, options.seed, "sync", shards=3, replicas=1)
        nemesis.slots = [key_slot(Recorder.name(key).encode()) for key in range(11)]
        nemesis.spared = nemesis.cluster.proxy
        nemesis.spared.settings["proxy_split_commands"] = options.split
        nemesis.spared.settings["proxy_hold_milliseconds"] = 1000 * HOLD_SECONDS
        for node in nemesis.cluster.nodes:
            node.settings["transaction_max_milliseconds"] = 1000 * HOLD_SECONDS
        record(nemesis, recorder, 60 * options.minutes)
        promotions = sum(shard["epoch"] - 1 for shard in nemesis.cluster.status()["shards"])
    print(f"{nemesis.tally.total()} faults, {promotions} promotions: {dict(nemesis.tally)}")
    print(f"transactions: {dict(recorder.tally)}; errors: {dict(recorder.errors)}")
    model = ["-m", "list-append", "-c", "strict-serializable"]
    verdict = run(checker, "check", *model, history, check=False, timeout=600)
    print(verdict.stdout[:2000])
    if verdict.returncode != 0 or recorder.errors:
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
