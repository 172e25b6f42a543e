"""What the differential test cannot see: the passing of time, and cursors."""

from tests.harness import wait_until


def test_keys_expire_unread_and_subscribers_hear_of_it(node, client):
    client("CONFIG", "SET", "notify-keyspace-events", "Ex")
    with node.connect() as subscriber:
        subscriber("SUBSCRIBE", "__keyevent@0__:expired")
        client.pipeline(("SET", f"k{i}", "v", "PX", 1) for i in range(2000))
        client("SET", "stays", "v", "EX", 1000)
        assert {subscriber.read()[2] for _ in range(2000)} == {f"k{i}" for i in range(2000)}
    assert client("KEYS", "*") == ["stays"]
    assert node.info()["expired_keys"] == 2000


def test_a_plain_set_clears_the_deadline_and_keepttl_keeps_it(client):
    assert client("TTL", "k") == -2
    client("SET", "k", "v", "EXAT", 4_000_000_000)
    client("SET", "k", "w", "KEEPTTL")
    assert client("PEXPIRETIME", "k") == 4_000_000_000_000
    client("SET", "k", "x")
    assert client("TTL", "k") == -1


def test_a_scan_finds_every_key_that_stays_while_others_come_and_go(client):
    staying = {f"{tag}stay:{i}" for i in range(1000) for tag in ("", "{crowded}")}
    client.pipeline(("SET", key, "v") for key in staying)
    found, cursor = set(), "0"
    for step in range(10_000):
        cursor, keys = client("SCAN", cursor, "MATCH", "*stay:*", "COUNT", 50)
        found.update(keys)
        if cursor == "0":
            break
        passing = [f"{{crowded}}{step}:{i}" for i in range(100)]
        client.pipeline(("SET", key, "v") for key in passing)
        client("DEL", *passing[: 50 if step < 30 else 100])
    assert (cursor, found) == ("0", staying)


def test_memory_is_given_back_when_keys_go(node, client):
    empty = node.info()["used_memory"]
    client.pipeline(("SET", f"k{i}", "v" * 500) for i in range(20_000))
    assert node.info()["used_memory"] > empty + 10_000_000
    client("FLUSHALL", "ASYNC")
    wait_until(lambda: node.info()["used_memory"] < empty + 1_000_000)
