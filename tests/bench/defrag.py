"""How long the defragmenter keeps the keyspace thread at a time."""

import json
from collections.abc import Iterator
from statistics import median

from tests.harness import PICKET
from tests.harness import run as run_program

from .frame import Bench, Table, progress
from .table import spread

ITEMS = 500_000
LIMIT_MS = 1


def run(bench: Bench) -> Iterator[Table]:
    if not bench.wants("defrag"):
        return
    progress("defrag")
    items = bench.scaled(ITEMS)
    table = Table(
        f"One pass after nine in ten of {items:,} items were deleted. A slice's CPU time; "
        f"the median and range of {bench.repeat} runs.",
        ["Items", "Slices", "Median, ms", "Longest, ms", f"Within {LIMIT_MS} ms", "Gaps, MB"],
    )
    command = (PICKET.parent / "tests/defrag_bench", items)
    outputs = [run_program(*command, timeout=900).stdout for _ in range(bench.repeat)]
    for passes in zip(*(map(json.loads, text.splitlines()) for text in outputs), strict=True):
        longest = [each["longest"] for each in passes]
        table.add(
            passes[0]["shape"],
            round(median(each["slices"] for each in passes)),
            spread([each["median"] for each in passes]),
            spread(longest),
            f"{sum(pause <= LIMIT_MS for pause in longest)} of {len(longest)}",
            " to ".join(f"{size / 1e6:.1f}" for size in passes[0]["gaps"]),
        )
    yield table
