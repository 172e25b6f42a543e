"""How far the sketches are from the truth."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from math import pi, sqrt
from random import Random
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


Row = tuple[str, str, str]
"""What is measured, its bound, and the figure."""


def in_batches(items: Sequence[float]) -> Iterator[Sequence[float]]:
    return (items[at : at + 1000] for at in range(0, len(items), 1000))


def skewed(count: int) -> list[int]:
    """Of 100,000 items, the n-th comes about as often as 1 / n."""
    random = Random(1)
    return [int(100_000 ** random.random()) for _ in range(count)]


def cuckoo_errors(client: Connection, count: int) -> Iterator[Row]:
    for bucket_size in (2, 4):
        client("DEL", "sketch")
        client("CF.RESERVE", "sketch", count, "BUCKETSIZE", bucket_size)
        for batch in in_batches(range(count)):
            client("CF.INSERT", "sketch", "ITEMS", *batch)
        wrong = sum(map(sum, send(client, "CF.MEXISTS", "sketch", "absent", count)))
        info = client("CF.INFO", "sketch")
        layers = info[info.index("Number of filters") + 1]
        what = f"false positives; bucket size {bucket_size}, layers {layers}"
        yield what, f"{2 * bucket_size * layers / 255:.2%}", f"{wrong / count:.2%}"


def count_min_errors(client: Connection, count: int) -> Iterator[Row]:
    client("CMS.INITBYPROB", "sketch", 0.001, 0.01)
    truth = Counter(skewed(count))
    client.pipeline(["CMS.INCRBY", "sketch", *pair] for pair in truth.items())
    estimates = client("CMS.QUERY", "sketch", *truth)
    excess = [(seen - true) / count for seen, true in zip(estimates, truth.values(), strict=True)]
    yield "items over by more than 0.1% of all", "1%", f"{fmean(e > 0.001 for e in excess):.2%}"
    yield "the largest excess, as a share of all", "", f"{max(excess):.3%}"
    yield "items counted too low", "0", str(sum(e < 0 for e in excess))


def top_k_errors(client: Connection, count: int) -> Iterator[Row]:
    client("TOPK.RESERVE", "sketch", 100, 1000, 5, 0.9)
    stream = skewed(count)
    for batch in in_batches(stream):
        client("TOPK.ADD", "sketch", *batch)
    truth, words = Counter(stream), client("TOPK.LIST", "sketch", "WITHCOUNT")
    listed = dict(zip(map(int, words[::2]), words[1::2], strict=True))
    missed = sum(item not in listed for item, _ in truth.most_common(100))
    yield "items counted too high", "0", str(sum(n > truth[item] for item, n in listed.items()))
    yield "missing from the true top 100", "", str(missed)
    yield (
        "the largest shortfall",
        "",
        f"{max(1 - n / truth[item] for item, n in listed.items()):.2%}",
    )


def t_digest_errors(client: Connection, count: int) -> Iterator[Row]:
    client("TDIGEST.CREATE", "sketch")
    random = Random(1)
    values = [random.lognormvariate(0, 2) for _ in range(count)]
    for batch in in_batches(values):
        client("TDIGEST.ADD", "sketch", *batch)
    values.sort()
    for q in (0.5, 0.9, 0.99, 0.999):
        rank = bisect_left(values, float(client("TDIGEST.QUANTILE", "sketch", q)[0]))
        bound = pi * sqrt(q * (1 - q)) / 100
        yield f"error in rank at quantile {q}", f"{bound:.3%}", f"{abs(rank / count - q):.3%}"


def other_errors(bench: Bench, client: Connection) -> Table:
    count = bench.scaled(1_000_000)
    table = Table(f"Errors after {count:,} additions.", ["Sketch", "What", "Bound", "Measured"])
    for name, errors in [
        ("cuckoo filter", cuckoo_errors),
        ("count-min", count_min_errors),
        ("Top-K", top_k_errors),
        ("t-digest", t_digest_errors),
    ]:
        if bench.wants(name):
            progress(name)
            for row in errors(client, count):
                table.add(name, *row)
            client("DEL", "sketch")
    return table


def run(bench: Bench) -> Iterator[Table]:
    with bench.lab() as lab, start(lab, "picket").connect() as client:
        yield bloom_errors(bench, client)
        yield hyperloglog_errors(bench, client)
        yield other_errors(bench, client)
