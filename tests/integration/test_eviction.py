"""Eviction against real memory. The policies' choices are tested in tests/unit/engine."""

from tests.harness import wait_until

MEGABYTE = 1 << 20


def fill(client, prefix, count, size=1000):
    return client.pipeline(("SET", f"{prefix}{i}", "x" * size) for i in range(count))


def used(node):
    return node.info("memory")["used_memory"]


def test_a_cache_takes_every_write_and_stays_within_its_limit(node, client):
    limit = used(node) + 3 * MEGABYTE
    client("CONFIG", "SET", "maxmemory", limit, "maxmemory-policy", "allkeys-lru")
    assert set(fill(client, "k", 10_000)) == {"OK"}
    wait_until(lambda: used(node) < limit + MEGABYTE // 10, "memory to be within its limit")
    assert 1000 < client("DBSIZE") < 3200
    assert node.info("stats")["evicted_keys"] > 6800


def test_a_lowered_limit_is_reached_without_further_writes(node, client):
    fill(client, "k", 20_000, 100)
    client("CONFIG", "SET", "maxmemory-policy", "allkeys-random")
    client("CONFIG", "SET", "maxmemory", used(node) - 2 * MEGABYTE)
    wait_until(lambda: client("DBSIZE") < 10_000, "eviction in the background")


def test_a_large_value_that_is_freed_in_the_background_takes_no_others_with_it(node, client):
    client("SETRANGE", "large", 20 * MEGABYTE, "x")
    client("EXPIRE", "large", 1000)
    client.pipeline(("SET", f"k{i}", "v", "EX", 9000) for i in range(2))
    client("CONFIG", "SET", "maxmemory-policy", "volatile-ttl", "maxmemory-samples", 64)
    client("CONFIG", "SET", "maxmemory", used(node) - 10 * MEGABYTE)
    fill(client, "new", 100)
    assert client("EXISTS", "large") == 0
    assert client("DBSIZE") == 102


def test_scripts_that_store_much_do_not_outrun_eviction(node, client):
    script = """for i = 1, 2000 do redis.call('SET', ARGV[1] .. ':' .. i, ('x'):rep(200)) end
                return tonumber(redis.call('INFO', 'memory'):match('used_memory:(%d+)'))"""
    limit = used(node) + 3 * MEGABYTE
    client("CONFIG", "SET", "maxmemory", limit, "maxmemory-policy", "allkeys-lru")
    sha = client("SCRIPT", "LOAD", script)
    assert max(client.pipeline(("EVALSHA", sha, 0, n) for n in range(30))) < limit + 2 * MEGABYTE
