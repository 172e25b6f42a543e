"""How the sentinels' work grows with the number of shards, in the simulator."""

import json
from collections.abc import Iterator

from tests.harness import PICKET
from tests.harness import run as run_program

from .frame import Bench, Table, progress

SIZES = (50, 500)
FEWEST, MOST = 5, 1024

# A figure of shards.cpp, its title, and the factor for the title's unit.
FIGURES = [
    ("topology_bytes", "Topology, KB", 1e-3),
    ("idle_bytes_per_second", "Idle control traffic, MB a second", 1e-6),
    ("idle_cores", "Idle leader, % of a core", 100),
    ("failover_bytes", "Sent for a failover, MB", 1e-6),
    ("failover_seconds", "Time without writes, simulated ms", 1e3),
    ("failover_cpu_seconds", "The leader's CPU meanwhile, ms", 1e3),
]


def simulate(shards: int) -> dict[str, float]:
    progress(f"{shards} shards")
    done = run_program(PICKET.parent / "tests/shards_bench", shards, timeout=900)
    figures: dict[str, float] = json.loads(done.stdout)
    return figures


def run(bench: Bench) -> Iterator[Table]:
    if not bench.wants("shards"):
        return
    sizes = [min(max(bench.scaled(size), FEWEST), MOST) for size in SIZES]
    results = [simulate(size) for size in sizes]
    table = Table(
        "Simulated shards of two nodes, and three sentinels. A failover is the mean of five kills. "
        "CPU time is real, and leaves out gRPC and the disk.",
        ["", *(f"{size} shards" for size in sizes)],
    )
    for name, title, factor in FIGURES:
        table.add(title, *(f"{result[name] * factor:.3g}" for result in results))
    yield table
