"""Measures Picket beside Redis and Valkey, and prints the results as Markdown tables."""

import argparse
import importlib
import os
import platform
import re
import tempfile
from pathlib import Path

from tests.harness import ROOT, picket

from . import scorecard
from .frame import Bench, installed_peers

# Each is a module of this package with a function `run(bench: Bench) -> Iterator[Table]`.
PARTS = {
    "speed": "GET and SET",
    "commands": "other commands, and large values",
    "threads": "the keyspace thread's share of a GET, with I/O threads",
    "latency": "p99 at half the faster peer's top rate",
    "growth": "10M keys, 10,000 connections, and memory returned after deletion",
    "memory": "resident bytes for a key or a member",
    "sketches": "the error of each sketch beside its bound",
    "documents": "the cost of one field in a JSON document, and a document's memory",
    "eviction": "hit rates of LRU and LFU under a skewed load",
    "pauses": "another client's longest wait during mass expiry and UNLINK",
    "defrag": "the defragmenter's longest pause",
    "greedy": "a proxy's well-behaved client beside each kind of greedy one",
    "replicated": "SET with a replica and the log, and both through the proxy",
    "transactions": "scripts, MGET and LMOVE across three shards, beside their like on one",
    "failover": "time without writes when a primary fails or hands over",
    "idle": "CPU time of each role in a cluster without clients",
    "audit": "the pauses and CPU time of copies that check each other",
    "shards": "the sentinels' work for 50 and 500 simulated shards",
    "resharding": "moving a third of the slots under load",
    "backups": "the cost and lag of a continuous backup, and the time of a restore",
    "snapshot": "pauses and memory during BGSAVE, and loading",
}


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores, Linux {platform.release()}"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:14}{text}" for name, text in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="what to measure (all)")
    parser.add_argument("--repeat", type=int, default=5, help="runs behind each median (5)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies keys and requests (1)")
    parser.add_argument("--only", default="", help="only the cases whose name has this text")
    parser.add_argument("--no-peers", action="store_true", help="measure Picket alone")
    parser.add_argument("--baseline", type=Path, help="another build, for speed and commands")
    parser.add_argument("--chart", type=Path, default=ROOT / "build/bench.svg", help="its file")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    if options.repeat < 1 or options.scale <= 0:
        parser.error("--repeat and --scale must be positive")

    peers = [] if options.no_peers else installed_peers()
    print(f"{picket('--version').stdout.strip()} on {describe_machine()}\n")
    with tempfile.TemporaryDirectory(prefix="picket-bench-") as folder:
        bench = Bench(Path(folder), peers, options.repeat, options.scale, options.only)
        bench.baseline = options.baseline
        for part in options.parts or PARTS:
            for table in importlib.import_module(f"{__package__}.{part}").run(bench):
                if table.rows:
                    print(table, flush=True)
    if scores := scorecard.with_targets(bench.scores):
        print(scorecard.summary(scores))
        options.chart.write_text(scorecard.chart(scores))
        print(f"The chart is in {options.chart}")


if __name__ == "__main__":
    main()
