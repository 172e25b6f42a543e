"""What I/O threads leave of a request for the thread that runs commands."""

from collections.abc import Iterator
from statistics import median

from .frame import (
    CORES,
    KEY,
    TITLES,
    Bench,
    Case,
    Subject,
    Table,
    compare,
    fill,
    main_thread_seconds,
    speed_table,
    start,
)
from .table import spread

THREADS = min(8, max(2, len(CORES) // 2))
"""As a node would choose, but at least two."""


def run(bench: Bench) -> Iterator[Table]:
    name = f"GET with io-threads {THREADS}, main thread"
    if not bench.wants(name):
        return
    case = Case(name, ["GET", KEY], 200_000, pipeline=1, clock=main_thread_seconds)
    table = speed_table(
        f"Unpipelined, on all cores; only the main thread's time counts. Medians of {bench.repeat}."
    )
    with bench.lab() as lab:
        subjects = []
        for contender in bench.contenders:
            server = start(lab, contender, launcher=[], io_threads=THREADS)
            fill(server, bench.scaled(1_000_000))
            subjects.append(Subject(TITLES[contender], server, [server]))
        compare(bench, case, subjects, table)
    yield table

    table = Table(
        "A projection: the rate at which the main thread would be busy all the time.",
        ["Server", "Microseconds for a request", "Requests a second"],
    )
    for title, thousands in bench.scores[-1].rounds.items():
        table.add(title, spread([1000 / rate for rate in thousands]), f"{median(thousands):,.0f}k")
    yield table
