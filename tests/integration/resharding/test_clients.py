"""What clients notice of a move. MOVE_HASH_FIELDS sets the size of the large hash."""

import os
import time

import pytest

from tests.harness import wait_until

from .moving import IN_MEMORY, owned, repeating, slot_of, store

FIELDS = int(os.environ.get("MOVE_HASH_FIELDS", 60_000))


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(shards=2, sentinels=1, proxies=2, node=IN_MEMORY)


def owner_of(cluster, key):
    slot = slot_of(key)
    return next(s for s, ranges in owned(cluster).items() if any(a <= slot <= b for a, b in ranges))


def move_away(cluster, key):
    target = "shard1" if owner_of(cluster, key) == "shard0" else "shard0"
    cluster.admin("move", "--slots", slot_of(key), "--to", target)
    return cluster.primary(target)


def test_a_huge_hash_moves_while_it_is_written(cluster):
    expected = {f"f{n}": n for n in range(FIELDS)}
    with cluster.proxy.connect() as client:
        for start in range(0, FIELDS, 5000):
            numbers = range(start, min(start + 5000, FIELDS))
            client("HSET", "huge", *(word for n in numbers for word in (f"f{n}", n)))
    epochs = [shard["epoch"] for shard in cluster.status()["shards"]]
    waits, seen_half_way = [], []

    def write(client, number):
        field = f"f{number * 7919 % FIELDS}"
        if number % 3:
            expected[field] = expected.get(field, 0) + 1
            assert client("HINCRBY", "huge", field, 1) == expected[field]
        else:
            assert client("HDEL", "huge", field) == (expected.pop(field, None) is not None)

    def use_other_keys(client, number):
        began = time.monotonic()
        client("SET", f"other:{number % 100}", number)
        waits.append(time.monotonic() - began)
        seen_half_way.append(source.info("cluster").get("move_bytes_sent", 0) > FIELDS)

    # The limit makes the copy last about a second, so that requests certainly fall within it.
    source = cluster.primary(owner_of(cluster, "huge"))
    source.call("CONFIG", "SET", "move-rate-limit", FIELDS * 25)
    with repeating(cluster.proxy, write, use_other_keys):
        target = move_away(cluster, "huge")
    source.call("CONFIG", "SET", "move-rate-limit", 0)

    print(f"the longest wait for another key was {max(waits) * 1000:.1f} ms")
    assert any(seen_half_way)
    assert [shard["epoch"] for shard in cluster.status()["shards"]] == epochs
    [replica] = cluster.replicas(target.shard)
    for node in (target, replica):
        with node.connect() as client:
            client("READONLY")
            words = wait_until(lambda c=client: c("HGETALL", "huge"))
        assert dict(zip(words[::2], map(int, words[1::2]), strict=True)) == expected


def test_transactions_through_the_proxy_are_all_or_nothing(cluster):
    committed = []

    def transfer(client, _):
        client("WATCH", "{t}a")
        value = int(client("GET", "{t}a") or 0)
        steps = [["MULTI"], ["SET", "{t}a", value + 1], ["INCR", "{t}b"], ["EXEC"]]
        outcome = client.pipeline(steps)[-1]
        assert outcome in (None, ["OK", value + 1])
        if outcome:
            committed.append(value + 1)

    with repeating(cluster.proxy, transfer), repeating(cluster.proxies[1], transfer):
        for _ in range(4):
            move_away(cluster, "t")
            goal = len(committed) + 5
            wait_until(lambda goal=goal: len(committed) >= goal)
    assert sorted(committed) == list(range(1, len(committed) + 1))
    assert cluster.proxy.call("MGET", "{t}a", "{t}b") == [str(len(committed))] * 2


def test_counting_and_listing_are_exact_while_slots_change_hands(cluster):
    keys = sorted(f"counted:{n}" for n in range(300))
    cluster.proxy.call("FLUSHALL")
    store(cluster.proxy, keys)

    def count_keys(client, _):
        assert client.pipeline([["DBSIZE"]] * 20) == [len(keys)] * 20

    def list_keys(client, _):
        assert sorted(client("KEYS", "*")) == keys

    def scan_keys(_client, _):
        assert sorted(set(cluster.proxy.redis().scan_iter(count=30))) == keys

    with repeating(cluster.proxy, count_keys, list_keys, scan_keys):
        for target in ("shard0", "shard1"):
            cluster.admin("move", "--slots", "0-16383", "--to", target)
        cluster.admin("rebalance")


def test_requests_without_keys_follow_their_database(cluster):
    def count_by_script(client, number):
        client("SELECT", 3)
        script = ["EVAL", "return redis.call('incr', 'n')", 0]
        counts = client.pipeline([script] * 10 + [["MULTI"], ["DBSIZE"], ["EXEC"]])
        assert counts == [*range(10 * number + 1, 10 * number + 11), "OK", "QUEUED", [1]]

    with repeating(cluster.proxy, count_by_script):
        for target in ("shard0", "shard1") * 3:
            cluster.admin("move", "--databases", 3, "--to", target)
    cluster.proxy.call("FLUSHALL")


def test_a_watch_does_not_survive_the_move_of_its_key(cluster):
    source = cluster.primary(owner_of(cluster, "w"))
    with cluster.proxy.connect() as proxied, source.connect() as direct:
        proxied("WATCH", "w")
        direct("WATCH", "w")
        move_away(cluster, "w")
        cluster.proxies[1].call("SET", "w", "theirs")
        assert proxied.pipeline([["MULTI"], ["SET", "w", "mine"], ["EXEC"]])[-1] is None
        assert direct.pipeline([["MULTI"], ["PING"], ["EXEC"]])[-1] is None
    assert cluster.proxy.call("GET", "w") == "theirs"


def test_blocked_and_subscribed_clients_follow_their_slot(cluster):
    source = cluster.primary(owner_of(cluster, "q"))
    near, far = cluster.proxies
    with (
        near.connect() as blocked,
        near.connect() as subscriber,
        source.connect() as blocked_at_node,
        source.connect() as subscriber_at_node,
    ):
        blocked.send("BLPOP", "q", 0)
        blocked_at_node.send("BLPOP", "q", 0)
        subscriber("SSUBSCRIBE", "{q}news")
        subscriber("SUBSCRIBE", "{q}all")
        subscriber_at_node("SSUBSCRIBE", "{q}news")
        wait_until(lambda: source.info("clients")["blocked_clients"] == 2)

        target = move_away(cluster, "q")
        assert str(blocked_at_node.read()) == f"MOVED {slot_of('q')} {target.address}"
        assert subscriber_at_node.read() == ["sunsubscribe", "{q}news", 0]

        far.call("RPUSH", "q", "job")
        assert blocked.read() == ["q", "job"]
        far.call("PUBLISH", "{q}all", "hello")
        assert subscriber.read() == ["message", "{q}all", "hello"]
        wait_until(lambda: far.call("SPUBLISH", "{q}news", "extra") == 1)
        assert subscriber.read() == ["smessage", "{q}news", "extra"]
