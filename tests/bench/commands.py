"""A command or two of each kind, and large values."""

from collections.abc import Iterator
from hashlib import sha1

from .frame import KEY, VALUE, Bench, Case, Table, compare, fill, speed_table, standalone_subjects

NUMBER = "__rand_int__"
SCRIPT = "return redis.call('GET', KEYS[1])"
LARGE = "v" * 16384

CASES = [
    Case("INCR", ["INCR", f"count:{NUMBER}"], 1_500_000),
    Case("HSET", ["HSET", "hash", KEY, VALUE], 1_500_000),
    Case("LPUSH", ["LPUSH", "list", VALUE], 1_500_000),
    Case("SADD", ["SADD", "set", KEY], 1_500_000),
    Case("ZADD", ["ZADD", "zset", NUMBER, KEY], 400_000),
    Case("XADD", ["XADD", "stream", "*", "field", VALUE], 1_000_000),
    Case("MGET of 10", ["MGET", *[KEY] * 10], 300_000),
    Case("LRANGE of 100", ["LRANGE", "hundred", 0, 99], 100_000),
    Case("EVALSHA", ["EVALSHA", sha1(SCRIPT.encode()).hexdigest(), 1, KEY], 500_000),
    Case("SET of 16 KB", ["SET", f"big:{NUMBER}", LARGE], 100_000, pipeline=1, keys=10_000),
    Case("GET of 16 KB", ["GET", "big"], 100_000, pipeline=1),
]


def run(bench: Bench) -> Iterator[Table]:
    table = speed_table(f"Pipeline 32, but for the 16 KB values; medians of {bench.repeat}.")
    with bench.lab() as lab:
        subjects = standalone_subjects(bench, lab)
        for subject in subjects:
            fill(subject.server, bench.scaled(1_000_000))
            subject.server.call("RPUSH", "hundred", *[VALUE] * 100)
            subject.server.call("SET", "big", LARGE)
            subject.server.call("SCRIPT", "LOAD", SCRIPT)
        for case in CASES:
            compare(bench, case, subjects, table)
            for subject in subjects:
                subject.server.call("DEL", "hash", "list", "set", "zset", "stream")
    yield table
