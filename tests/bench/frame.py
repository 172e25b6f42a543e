"""What the benchmarks share: servers on one core, and a client on another."""

import csv
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import TypeVar

from tests.harness import Lab, MissingPeer, Process, Server, encode, peer_program, run
from tests.harness.resp import Word

from .scorecard import Score
from .table import Table as Table

ServerType = TypeVar("ServerType", bound=Server)

TITLES = {"picket": "Picket", "redis": "Redis 8.8", "valkey": "Valkey 9.1"}
CORES = sorted(os.sched_getaffinity(0))
ON_SERVER_CORE = ["taskset", "-c", str(CORES[0])]
ON_CLIENT_CORE = ["taskset", "-c", str(CORES[-1])]

KEY = "key:__rand_int__"
"""redis-benchmark puts twelve digits in place of the marker, which makes 16 bytes."""
VALUE = "v" * 64


def progress(text: str) -> None:
    print(f"... {text}", file=sys.stderr, flush=True)


def installed_peers() -> list[str]:
    found = []
    for peer in ("redis", "valkey"):
        try:
            peer_program(peer)
            found.append(peer)
        except MissingPeer as missing:
            progress(str(missing))
    return found


@dataclass
class Bench:
    folder: Path
    peers: list[str]
    repeat: int
    scale: float
    only: str
    scores: list[Score] = field(default_factory=list)
    baseline: Path | None = None
    """Another build of Picket, which counts as one more peer."""

    @property
    def contenders(self) -> list[str]:
        return ["picket", *self.peers]

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def wants(self, case: str) -> bool:
        return self.only.lower() in case.lower()

    @contextmanager
    def lab(self) -> Iterator[Lab]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder, Lab(Path(folder)) as lab:
            yield lab


def pinned(server: ServerType, launcher: list[str] = ON_SERVER_CORE) -> ServerType:
    server.launcher = launcher
    return server


def start(
    lab: Lab, contender: str, launcher: list[str] = ON_SERVER_CORE, **settings: object
) -> Server:
    """A standalone server, without persistence unless `settings` ask."""
    server: Server = (
        lab.node(start=False) if contender == "picket" else lab.peer(contender, start=False)
    )
    return pinned(server, launcher).start(**{"save": "", "appendonly": False} | settings)


def load(server: Server, commands: Iterable[Sequence[Word]]) -> None:
    """Runs many commands quickly, and fails if any does."""
    pipe(server, b"".join(encode(*command) for command in commands))


def pipe(server: Server, requests: bytes) -> None:
    subprocess.run(
        ["redis-cli", "-p", str(server.port), "--pipe"],
        input=requests,
        stdout=subprocess.DEVNULL,
        check=True,
    )


def fill(server: Server, keys: int, value: str = VALUE, *options: Word) -> None:
    """Sets every key that KEY can stand for."""
    before, after = encode("SET", KEY, value, *options).split(b"__rand_int__")
    pipe(server, b"".join(b"%b%012d%b" % (before, n, after) for n in range(keys)))


def cpu_seconds(process: Process) -> float:
    """User and system time of all its threads."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def main_thread_seconds(process: Process) -> float:
    return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9


def resident_bytes(process: Process) -> int:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf(
        "SC_PAGESIZE"
    )


@dataclass
class Case:
    name: str
    command: Sequence[Word]
    requests: int
    pipeline: int = 32
    keys: int = 1_000_000
    connections: int = 50
    clock: Callable[[Process], float] = cpu_seconds
    """What a payer is charged."""
    by_wall_clock: bool = False
    """Whether its ratio compares requests a second, and not a CPU second."""


@dataclass
class Subject:
    """Where requests go, and the processes whose CPU time pays for them."""

    title: str
    server: Server
    payers: Sequence[Process]
    is_peer: bool = True


@dataclass
class Speed:
    per_cpu_second: float
    per_second: float
    p50: float
    p99: float
    longest: float


def measure(
    bench: Bench, case: Case, subject: Subject, client: Sequence[object] = ("redis-benchmark",)
) -> Speed:
    """One run of the client. An error reply makes it fail."""
    requests = bench.scaled(case.requests)
    options = [
        "-p",
        subject.server.port,
        "-c",
        case.connections,
        "-P",
        case.pipeline,
        "-n",
        requests,
    ]
    options += ["-r", bench.scaled(case.keys)]
    before = sum(map(case.clock, subject.payers))
    done = run(*ON_CLIENT_CORE, *client, "--csv", *options, *case.command, timeout=900)
    spent = sum(map(case.clock, subject.payers)) - before
    [row] = csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"'))
    columns = ("rps", "p50_latency_ms", "p99_latency_ms", "max_latency_ms")
    return Speed(requests / spent, *(float(row[name]) for name in columns))


def speed_table(title: str) -> Table:
    columns = ["Case", "Server", "Per CPU second", "Per second", "p50 ms", "p99 ms", "Ratio"]
    return Table(f"{title} A ratio is to the better peer, with its range over the rounds.", columns)


def compare(bench: Bench, case: Case, subjects: Sequence[Subject], table: Table) -> None:
    """Adds the medians of each subject, Picket first. They take turns, to share any drift."""
    if not bench.wants(case.name):
        return
    progress(case.name)
    rounds = [[measure(bench, case, s) for s in subjects] for _ in range(bench.repeat)]
    runs = dict(zip((s.title for s in subjects), zip(*rounds, strict=True), strict=True))
    peers = [subject.title for subject in subjects[1:] if subject.is_peer]

    def score(title: str) -> Score:
        thousands = {
            name: [
                (s.per_second if case.by_wall_clock else s.per_cpu_second) / 1000 for s in speeds
            ]
            for name, speeds in ((name, runs[name]) for name in [title, *peers])
        }
        return Score(case.name, thousands, "{:,.0f}k")

    bench.scores.append(score(subjects[0].title))
    for title, speeds in runs.items():
        table.add(
            case.name if title == subjects[0].title else "",
            title,
            f"{median(speed.per_cpu_second for speed in speeds) / 1000:,.0f}k",
            f"{median(speed.per_second for speed in speeds) / 1000:,.0f}k",
            f"{median(speed.p50 for speed in speeds):.2f}",
            f"{median(speed.p99 for speed in speeds):.2f}",
            "" if title in peers else score(title).ratio_text,
        )


def standalone_subjects(bench: Bench, lab: Lab) -> list[Subject]:
    servers = {name: start(lab, name) for name in bench.contenders}
    subjects = [Subject(TITLES[name], server, [server]) for name, server in servers.items()]
    if bench.baseline:
        other = pinned(lab.node(start=False, save="", appendonly=False))
        other.arguments[0] = bench.baseline.resolve()
        subjects.append(Subject("baseline", other.start(), [other]))
    return subjects
