"""What a change to a JSON document costs, and the memory that a document takes."""

import json
from collections.abc import Callable, Iterator
from random import Random
from statistics import median

from .frame import Bench, Case, Subject, Table, load, measure, progress, start

WORDS = ["amber", "brook", "cedar", "delta", "ember", "fjord", "grove", "harbour", "island"]


def text_of(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def order(number: int) -> dict[str, object]:
    """About 1 KB of what an application might store."""
    random = Random(number)

    def words(count: int) -> str:
        return " ".join(random.choices(WORDS, k=count))

    def line() -> dict[str, object]:
        return {
            "sku": f"SKU-{random.randrange(10**6):06}",
            "title": words(3),
            "quantity": random.randint(1, 9),
            "unit_price": random.randrange(100, 10_000) / 100,
            "gift": random.random() < 0.2,
        }

    return {
        "id": number,
        "status": "shipped",
        "created_at": "2026-03-01T12:00:00Z",
        "customer": {
            "name": words(2),
            "email": f"user{number}@example.com",
            "address": {"street": words(2), "city": words(1), "zip": "10115", "country": "DE"},
        },
        "lines": [line() for _ in range(6)],
        "tags": random.sample(WORDS, 4),
        "coupon": None,
        "note": words(16),
    }


def flat(fields: int) -> dict[str, object]:
    return {f"field_{n:05}": f"value_{n:05}" for n in range(fields)}


#: Each makes a document of about so many kilobytes, and names a field in its middle.
SHAPES: dict[str, Callable[[int], tuple[object, str]]] = {
    "an array of orders": lambda kb: ([order(n) for n in range(kb)], f"$[{kb // 2}].customer.name"),
    "one flat object": lambda kb: (flat(36 * kb), f"$.field_{18 * kb:05}"),
}


def cost_of_a_field(bench: Bench) -> Table:
    table = Table(
        "CPU time of a JSON.SET of one field. The ratio should be at most 2.",
        ["Document", "In 1 KB, ns", "In 1 MB, ns", "Ratio"],
    )
    for name, make in SHAPES.items():
        if not bench.wants(name):
            continue
        progress(name)
        with bench.lab() as lab:
            server = start(lab, "picket")
            cases = []
            for kilobytes in (1, 1024):
                document, path = make(kilobytes)
                server.call("JSON.SET", kilobytes, "$", text_of(document))
                cases.append(Case(name, ["JSON.SET", kilobytes, path, '"another value"'], 500_000))
            subject = Subject("Picket", server, [server])
            rounds = [[measure(bench, c, subject) for c in cases] for _ in range(bench.repeat)]
        small, large = (median(1e9 / each[n].per_cpu_second for each in rounds) for n in (0, 1))
        table.add(name, f"{small:,.0f}", f"{large:,.0f}", f"{large / small:.2f}")
    return table


def memory_of_documents(bench: Bench) -> Table:
    count = bench.scaled(20_000)
    table = Table(
        f"Bytes for each of {count:,} documents, with its key. The ratio should be at most 2.",
        ["Document", "Text", "Used memory", "Ratio"],
    )
    makers: dict[str, Callable[[int], object]] = {"an order": order, "flat": lambda _: flat(36)}
    for name, make in makers.items():
        if not bench.wants(name):
            continue
        progress(name)
        texts = [text_of(make(n)) for n in range(count)]
        with bench.lab() as lab:
            server = start(lab, "picket")
            # The first key brings the database's own tables.
            server.call("SET", "first", 1)
            before = server.info("memory")["used_memory"]
            load(server, (["JSON.SET", f"doc:{n}", "$", text] for n, text in enumerate(texts)))
            used = (server.info("memory")["used_memory"] - before) / count
        text = sum(map(len, texts)) / count
        table.add(name, f"{text:,.0f}", f"{used:,.0f}", f"{used / text:.2f}")
    return table


def run(bench: Bench) -> Iterator[Table]:
    yield cost_of_a_field(bench)
    yield memory_of_documents(bench)
