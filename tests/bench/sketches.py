"""How far Bloom filters and HyperLogLogs are from the truth."""

from collections.abc import Iterator
from math import sqrt
from statistics import fmean

from tests.harness import Connection

from .frame import Bench, Table, progress, start

HYPERLOGLOG_STANDARD_ERROR = 0.0081


def send(client: Connection, command: str, key: str, prefix: str, count: int) -> list[list[int]]:
    """Applies the command to `count` distinct items, a thousand at a time."""
    batches = (range(at, min(at + 1000, count)) for at in range(0, count, 1000))
    return [client(command, key, *(f"{prefix}{n}" for n in batch)) for batch in batches]


def bloom_errors(bench: Bench, client: Connection) -> Table:
    items = bench.scaled(1_000_000)
    table = Table(
        f"False positives of a Bloom filter of {items:,} items, among as many absent ones.",
        ["Filter", "Asked for", "Measured", "Layers", "Bits for each item"],
    )
    for name, rate, capacity in [
        ("Bloom, reserved", 0.01, items),
        ("Bloom, reserved", 0.001, items),
        ("Bloom, grown from 100", 0.01, 100),
    ]:
        if not bench.wants(name):
            continue
        progress(name)
        client("BF.RESERVE", "filter", rate, capacity)
        send(client, "BF.MADD", "filter", "present", items)
        wrong = sum(map(sum, send(client, "BF.MEXISTS", "filter", "absent", items)))
        [layers], [size] = (client("BF.INFO", "filter", fact) for fact in ("FILTERS", "SIZE"))
        table.add(name, f"{rate:.1%}", f"{wrong / items:.3%}", layers, f"{size * 8 / items:.1f}")
        client("DEL", "filter")
    return table


def hyperloglog_errors(bench: Bench, client: Connection) -> Table:
    counters = 10 * bench.repeat
    table = Table(
        f"Relative error of {counters} HyperLogLogs of each size. "
        f"The standard error should be at most {HYPERLOGLOG_STANDARD_ERROR:.2%}.",
        ["Distinct items", "Bias", "Standard error", "Worst"],
    )
    for count in map(bench.scaled, [1000, 10_000, 50_000, 500_000]):
        if not bench.wants("HyperLogLog"):
            continue
        progress(f"HyperLogLog of {count:,}")
        errors = []
        for counter in range(counters):
            send(client, "PFADD", "counter", f"{counter}:", count)
            errors.append(client("PFCOUNT", "counter") / count - 1)
            client("DEL", "counter")
        spread = sqrt(fmean(error**2 for error in errors))
        figures = (fmean(errors), spread, max(map(abs, errors)))
        table.add(f"{count:,}", *(f"{figure:.2%}" for figure in figures))
    return table


def run(bench: Bench) -> Iterator[Table]:
    with bench.lab() as lab, start(lab, "picket").connect() as client:
        yield bloom_errors(bench, client)
        yield hyperloglog_errors(bench, client)
