"""The latency of GET at a fixed rate that no server is pressed by."""

from collections.abc import Iterator

from tests.harness import peer_program

from .frame import KEY, Bench, Case, Table, fill, measure, progress, standalone_subjects
from .scorecard import Score
from .table import spread

NAME = "p99 of GET at half the top rate"
CASE = Case(NAME, ["GET", KEY], 100_000, pipeline=1)


def run(bench: Bench) -> Iterator[Table]:
    if "valkey" not in bench.peers:
        return progress("a fixed rate needs valkey-benchmark")
    with bench.lab() as lab:
        subjects = standalone_subjects(bench, lab)
        for subject in subjects:
            fill(subject.server, bench.scaled(1_000_000))
        rate = round(max(measure(bench, CASE, peer).per_second for peer in subjects[1:]) / 2)
        paced = [peer_program("valkey", "valkey-benchmark"), "--rps", rate]
        rounds = [[measure(bench, CASE, s, paced) for s in subjects] for _ in range(bench.repeat)]

    table = Table(
        f"Unpipelined GET at {rate:,} a second, half the faster peer's top rate; "
        f"medians of {bench.repeat}.",
        ["Server", "p50 ms", "p99 ms"],
    )
    p99s = {}
    for subject, speeds in zip(subjects, zip(*rounds, strict=True), strict=True):
        p99s[subject.title] = [speed.p99 for speed in speeds]
        table.add(subject.title, spread([s.p50 for s in speeds]), spread(p99s[subject.title]))
    bench.scores.append(Score(NAME, p99s, "{:.3f} ms"))
    yield table
