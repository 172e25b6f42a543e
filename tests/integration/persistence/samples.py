"""Data of every type, and a way to tell whether two servers hold the same."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from tests.harness import Connection, ReplyError, Server, wait_until
from tests.harness.resp import Word

FAR = int(time.time() + 30 * 86400) * 1000
"""A deadline that no test outlives."""

LIBRARY = "#!lua name=sample\nredis.register_function('answer', function() return 42 end)"

Contents = dict[tuple[int, str], Any]


def run_all(server: Server, commands: Iterable[Sequence[Word]]) -> None:
    with server.connect() as connection:
        errors = [r for r in connection.pipeline(commands) if isinstance(r, ReplyError)]
    assert not errors, errors[:3]


def fill(server: Server, *, field_deadlines: bool = False) -> None:
    """Every type that all peers share, each in its packed and its large form."""
    numbers = [0, -1, 127, 128, -4096, 4096, 70000, -(2**23), 2**31, -(2**63), 2**63 - 1]
    words: list[Word] = [*numbers, "", "007", "é\0\r\n", b"\xff\xfe"]
    many = [f"element-{n}" for n in range(1500)]
    commands: list[Sequence[Word]] = [("SET", f"string:{n}", word) for n, word in enumerate(words)]
    commands += [
        ("SET", "", "an empty key"),
        ("SET", "k" * 300, "a long key"),
        ("SET", "compressible", "abc" * 5000, "PXAT", FAR),
        ("SETRANGE", "huge", 600_000, "end"),
        ("PFADD", "counter", *many),
        ("RPUSH", "list", *words),
        ("RPUSH", "list:large", *many, "x" * 100, "y" * 5000, "z" * 20000),
        ("SADD", "set:integers", *numbers),
        ("SADD", "set", *words),
        ("SADD", "set:large", *many),
        ("ZADD", "zset", 1.5, "a", "-inf", "b", "inf", "c", 1e-300, 7, 3, "d"),
        ("ZADD", "zset:large", *(w for n, word in enumerate(many) for w in (n / 7, word))),
        ("HSET", "hash", *(w for word in words for w in (word, word))),
        ("HSET", "hash:large", *many),
        ("PEXPIREAT", "hash", FAR + 1),
        *(("XADD", "stream", f"{n // 3 + 1}-{n % 3}", "n", n) for n in range(250)),
        ("XADD", "stream", f"{2**63}-0", "other", "fields", "long", "v" * 5000),
        ("XDEL", "stream", "2-1"),
        ("XGROUP", "CREATE", "stream", "workers", 0),
        ("XGROUP", "CREATE", "stream", "idle", "$"),
        ("XGROUP", "CREATECONSUMER", "stream", "idle", "nobody"),
        ("XREADGROUP", "GROUP", "workers", "ann", "COUNT", 3, "STREAMS", "stream", ">"),
        ("XREADGROUP", "GROUP", "workers", "bob", "COUNT", 2, "STREAMS", "stream", ">"),
        ("XACK", "stream", "workers", "1-1"),
        ("XGROUP", "CREATE", "stream:empty", "group", "$", "MKSTREAM"),
        ("FUNCTION", "LOAD", "REPLACE", LIBRARY),
    ]
    if field_deadlines:
        commands += [
            ("HPEXPIREAT", "hash", FAR + 2, "FIELDS", 2, "127", "007"),
            ("HPEXPIREAT", "hash:large", FAR + 3, "FIELDS", 1, "element-2"),
            ("HPEXPIREAT", "hash:large", FAR + 4, "FIELDS", 1, "element-4"),
        ]
    run_all(server, [*commands, ("SELECT", 9), ("SET", "elsewhere", "in database 9")])


def pairs(flat: list[Any]) -> dict[Any, Any]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def read_stream(call: Connection, key: str) -> Any:
    stream = pairs(call("XINFO", "STREAM", key))
    groups = []
    for group in map(pairs, call("XINFO", "GROUPS", key)):
        name = group["name"]
        pending = [(p[0], p[1], p[3]) for p in call("XPENDING", key, name, "-", "+", 1000)]
        consumers = [pairs(c)["name"] for c in call("XINFO", "CONSUMERS", key, name)]
        groups.append((name, group["last-delivered-id"], pending, consumers))
    history = [stream[f] for f in ("last-generated-id", "max-deleted-entry-id", "entries-added")]
    return call("XRANGE", key, "-", "+"), history, groups


def read_hash(call: Connection, key: str) -> Any:
    fields = pairs(call("HGETALL", key))
    try:
        times = call("HPEXPIRETIME", key, "FIELDS", len(fields), *fields)
    except ReplyError:  # The server is too old to have any.
        times = [-1] * len(fields)
    return {name: (fields[name], at) for name, at in zip(fields, times, strict=True)}


def read_value(call: Connection, key: str) -> Any:
    match call("TYPE", key):
        case "string":
            return call("GET", key)
        case "list":
            return call("LRANGE", key, 0, -1)
        case "set":
            return set(call("SMEMBERS", key))
        case "zset":
            return {m: float(s) for m, s in pairs(call("ZRANGE", key, 0, -1, "WITHSCORES")).items()}
        case "hash":
            return read_hash(call, key)
        case "stream":
            return read_stream(call, key)
    return call("DUMP", key)


def contents(server: Server) -> Contents:
    found: Contents = {}
    with server.connect() as call:
        for db in range(16):
            call("SELECT", db)
            for key in call("KEYS", "*"):
                found[db, key] = read_value(call, key), call("PEXPIRETIME", key)
        found[-1, "libraries"] = [pairs(x)["library_name"] for x in call("FUNCTION", "LIST")]
    return found


def assert_same(actual: Contents, expected: Contents) -> None:
    differing = [k for k in actual | expected if actual.get(k) != expected.get(k)]
    shown = [(k, str(actual.get(k))[-300:], str(expected.get(k))[-300:]) for k in differing[:3]]
    assert not differing, f"{len(differing)} keys differ: {shown}"


def wait_for_snapshots(server: Server) -> None:
    def idle() -> bool:
        info = server.info("persistence")
        busy = ("rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled")
        return not any(info[field] for field in busy)

    wait_until(idle, f"{server} to finish its snapshots")
