"""GET and SET on one node, and GET on a server that does nothing but answer."""

from collections.abc import Iterator

from tests.harness import PICKET, Lab, Server, wait_until

from .frame import (
    KEY,
    ON_SERVER_CORE,
    VALUE,
    Bench,
    Case,
    Subject,
    Table,
    compare,
    fill,
    speed_table,
    standalone_subjects,
)

CASES = [
    Case("GET, pipeline 32", ["GET", KEY], 3_000_000),
    Case("SET, pipeline 32", ["SET", KEY, VALUE], 3_000_000),
    Case("GET, unpipelined", ["GET", KEY], 200_000, pipeline=1),
    Case("SET, unpipelined", ["SET", KEY, VALUE], 200_000, pipeline=1),
]


def ceiling(lab: Lab) -> Subject:
    port = lab.ports.take()
    process = lab.background(PICKET.parent / "tests/ceiling_bench", port, launcher=ON_SERVER_CORE)
    entrance = Server("ceiling", lab.folder, [], {"port": port})
    wait_until(lambda: entrance.call("PING"), "the ceiling to answer")
    return Subject("the ceiling", entrance, [process], is_peer=False)


def run(bench: Bench) -> Iterator[Table]:
    keys = bench.scaled(1_000_000)
    table = speed_table(
        f"{keys:,} keys of 16 bytes with 64-byte values, 50 connections, no persistence; "
        f"medians of {bench.repeat}."
    )
    with bench.lab() as lab:
        subjects = standalone_subjects(bench, lab)
        for subject in subjects:
            fill(subject.server, keys)
        readers = [*subjects, ceiling(lab)]
        for case in CASES:
            compare(bench, case, readers if case.command[0] == "GET" else subjects, table)
    yield table
