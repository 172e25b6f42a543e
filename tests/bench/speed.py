"""GET and SET on one node."""

from collections.abc import Iterator

from .frame import KEY, VALUE, Bench, Case, Table, compare, fill, speed_table, standalone_subjects

CASES = [
    Case("GET, pipeline 32", ["GET", KEY], 3_000_000),
    Case("SET, pipeline 32", ["SET", KEY, VALUE], 3_000_000),
    Case("GET, unpipelined", ["GET", KEY], 200_000, pipeline=1),
    Case("SET, unpipelined", ["SET", KEY, VALUE], 200_000, pipeline=1),
]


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
        for case in CASES:
            compare(bench, case, subjects, table)
    yield table
