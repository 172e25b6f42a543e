"""What the differential test cannot show of containers: waiting, time, chance and large values."""

from collections import Counter

import pytest

from tests.harness import wait_until
from tests.harness.resp import parse_info

QUIET = {"save": "", "appendonly": False, "enable_debug_command": "yes"}


def block(node, *command):
    """A new connection, once it waits in the command."""
    before = node.info("clients")["blocked_clients"]
    connection = node.connect()
    connection.send(*command)
    wait_until(lambda: node.info("clients")["blocked_clients"] > before, f"{command} to block")
    return connection


def test_waiters_are_served_in_order_of_arrival(node, client):
    with (
        block(node, "BLPOP", "other", "jobs", 0) as first,
        block(node, "BLMPOP", 0, 1, "jobs", "RIGHT", "COUNT", 2) as second,
        block(node, "BLPOP", "jobs", 0) as third,
    ):
        assert client("RPUSH", "jobs", "a", "b", "c") == 3
        assert first.read() == ["jobs", "a"]
        assert second.read() == ["jobs", ["c", "b"]]
        assert client("EXISTS", "jobs") == 0
        client("RPUSH", "jobs", "d")
        assert third.read() == ["jobs", "d"]


def test_a_blocked_move_wakes_whoever_waits_for_its_target(node, client):
    with (
        block(node, "BLPOP", "last", 0) as consumer,
        block(node, "BRPOPLPUSH", "middle", "last", 0) as second,
        block(node, "BLMOVE", "first", "middle", "LEFT", "RIGHT", 0) as first,
    ):
        client("LPUSH", "first", "job")
        assert [first.read(), second.read(), consumer.read()] == ["job", "job", ["last", "job"]]
    assert client("DBSIZE") == 0


def test_a_blocked_move_to_the_wrong_type_leaves_the_element_to_the_next(node, client):
    client("SET", "text", "x")
    with (
        block(node, "BRPOPLPUSH", "jobs", "text", 0) as mover,
        block(node, "BRPOP", "jobs", 0) as popper,
    ):
        client("LPUSH", "jobs", "job")
        assert mover.read_raw().startswith(b"-WRONGTYPE")
        assert popper.read() == ["jobs", "job"]


def test_a_waiter_sees_only_what_a_transaction_leaves_and_only_its_own_type(node, client):
    with block(node, "BZPOPMIN", "key", 0) as waiter:
        client.pipeline([["MULTI"], ["ZADD", "key", 1, "gone"], ["DEL", "key"], ["EXEC"]])
        client("RPUSH", "key", "element")
        client("ZADD", "staged", 2, "b", 1, "a")
        client("RENAME", "staged", "key")
        assert waiter.read() == ["key", "a", "1"]


def test_a_waiter_that_left_takes_nothing(node, client):
    block(node, "BLPOP", "jobs", 0).close()
    wait_until(lambda: node.info("clients")["blocked_clients"] == 0, "the waiter to go")
    client("RPUSH", "jobs", "job")
    assert client("LLEN", "jobs") == 1


def test_a_timeout_ends_the_wait_and_the_pipeline_goes_on(client):
    waits = [
        ["BLPOP", "key", 0.01],
        ["BLMOVE", "key", "other", "LEFT", "LEFT", 0.01],
        ["BZMPOP", 0.01, 1, "key", "MIN"],
    ]
    assert client.pipeline([*waits, ["PING"]]) == [None, None, None, "PONG"]


@pytest.mark.parametrize("fields", [3, 2000])
def test_fields_expire_untouched_and_the_last_takes_the_key(client, fields):
    names = [f"field{i}" for i in range(fields)]
    pairs = [word for name in names for word in (name, "value")]
    client("HSET", "partly", "stays", "value")
    for key in ("partly", "wholly"):
        client("HSETEX", key, "PX", 20, "FIELDS", fields, *pairs)
    wait_until(lambda: client("DBSIZE") == 1, "the expiry cycle")
    assert client("HGETALL", "partly") == ["stays", "value"]


def test_an_expired_field_is_gone_before_the_cycle_finds_it(lab):
    client = lab.node(**QUIET).connect()
    client("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    client("HSET", "hash", "counter", 41, "other", "x")
    client("HPEXPIRE", "hash", 1, "FIELDS", 1, "counter")
    wait_until(lambda: client("HEXISTS", "hash", "counter") == 0, "the field to expire")
    assert client("HINCRBY", "hash", "counter", 1) == 1
    assert client("HTTL", "hash", "FIELDS", 1, "counter") == [-1]


def test_others_are_served_while_a_huge_hash_sheds_its_expired_fields(lab):
    node = lab.node(**QUIET)
    fields = 100_000
    with node.connect() as toucher, node.connect() as other:
        toucher("DEBUG", "SET-ACTIVE-EXPIRE", 0)
        toucher("HSET", "hash", "stays", 1)
        pairs = (word for n in range(fields) for word in (n, n))
        toucher("HSETEX", "hash", "PX", 1, "FIELDS", fields, *pairs)
        toucher("DEBUG", "SLEEP", 0.002)
        # Both requests are there when the node thaws, the toucher's first.
        node.pause()
        toucher.send("HLEN", "hash")
        other.send("INFO", "stats")
        node.resume()
        assert parse_info(other.read())["expired_subkeys"] < fields
        assert toucher.read() == 1
    assert node.info("stats")["expired_subkeys"] == fields


@pytest.mark.parametrize("fields", [1, 600])
def test_a_replica_hides_expired_fields_until_its_primary_removes_them(lab, fields):
    cluster = lab.cluster(sentinels=1, proxies=0, node=QUIET)
    with cluster.primary().connect() as primary, cluster.replicas()[0].connect() as replica:
        primary("DEBUG", "SET-ACTIVE-EXPIRE", 0)
        primary("HSET", "hash", "stays", 1)
        pairs = (word for n in range(fields) for word in (n, n))
        primary("HSETEX", "hash", "PX", 1, "FIELDS", fields, *pairs)
        assert primary("WAIT", 1, 0) == 1
        wait_until(lambda: replica("HGET", "hash", 0) is None, "the fields to be hidden")
        assert replica("HLEN", "hash") == 1
        assert replica("HGETALL", "hash") == ["stays", "1"]
        assert replica("HSCAN", "hash", 0, "COUNT", 1000) == ["0", ["stays", "1"]]
        assert replica("HRANDFIELD", "hash") == "stays"
        assert replica("HRANDFIELD", "hash", 5) == ["stays"]
        assert replica("HRANDFIELD", "hash", -3) == ["stays"] * 3

        hidden = replica("DUMP", "hash")
        assert primary("HLEN", "hash") == 1
        wait_until(lambda: len(replica("DUMP", "hash")) < len(hidden), "the removal to replicate")


ADDERS = {
    "S": lambda name: ["SADD", "key", name],
    "H": lambda name: ["HSET", "key", name, "value"],
    "Z": lambda name: ["ZADD", "key", 1, name],
}


def fill(client, kind, size):
    names = {f"name{i}" for i in range(size)}
    client.pipeline(map(ADDERS[kind], names))
    return names


@pytest.mark.parametrize("command", ["SRANDMEMBER", "HRANDFIELD", "ZRANDMEMBER"])
def test_random_picks_are_even_distinct_if_asked_and_bounded(client, command):
    for size in (20, 600):
        names = fill(client, command[0], size)
        for count in (2, size // 2, size + 1):
            picked = client(command, "key", count)
            assert len(picked) == len(set(picked) & names) == min(count, size)
        # 100 picks are expected of each; these bounds are over seven deviations away.
        picks = sum(client.pipeline([[command, "key", -size]] * 100), [])
        assert set(picks) == names
        assert all(30 < times < 200 for times in Counter(picks).values())

    assert client.error(command, "key", -(2**62)).startswith("ERR value is out of range")
    client("CONFIG", "SET", "proto-max-bulk-len", "1mb")
    assert client.error(command, "key", -150_000).startswith("ERR value is out of range")
    assert len(client(command, "key", -5000)) == 5000


@pytest.mark.parametrize("kind", ADDERS)
def test_a_scan_misses_nothing_while_the_container_grows(client, kind):
    names = fill(client, kind, 600)
    seen, cursor = set(), None
    while cursor != "0":
        cursor, found = client(f"{kind}SCAN", "key", cursor or 0)
        seen.update(found)
        client.pipeline(ADDERS[kind](f"{cursor}:{i}") for i in range(5))
    assert seen >= names


def test_large_random_and_sorted_writes_reach_the_replica_as_their_effects(lab):
    cluster = lab.cluster(sentinels=1, proxies=0, node=QUIET)
    with cluster.primary().connect() as primary, cluster.replicas()[0].connect() as replica:
        names = fill(primary, "S", 5000)
        popped = primary("SPOP", "key", 2500)
        assert primary("SORT", "key", "BY", "absent*", "ALPHA", "STORE", "list") == 2500
        wait_until(lambda: replica("EXISTS", "list"), "the list on the replica")
        assert set(replica("SMEMBERS", "key")) == names - set(popped)
        assert replica("LRANGE", "list", 0, -1) == primary("LRANGE", "list", 0, -1)


def test_sort_patterns_need_permission_to_read_every_key(client):
    client("RPUSH", "mine", 2, 1)
    client("ACL", "SETUSER", "narrow", "on", "nopass", "+@all", "~mine")
    client("AUTH", "narrow", "any")
    assert client("SORT", "mine") == ["1", "2"]
    for option in ("BY", "GET"):
        assert client.error("SORT", "mine", option, "secret*") == (
            f"ERR {option} option of SORT denied due to insufficient ACL permissions."
        )
