"""Moves that are large for their target."""

import re

from .moving import IN_MEMORY, keys_within, owned, store, stored_keys


def test_a_cache_that_lacks_the_room_refuses_a_move_and_evicts_nothing(lab):
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1, proxies=0, node=IN_MEMORY)
    source, target = cluster.primary("shard0"), cluster.primary("shard1")
    store(source, keys_within(range(8192), 4000), "v" * 1000)
    store(target, keys_within(range(8192, 16384), 2000), "v" * 1000)
    limit = target.info("memory")["used_memory"] + 2_000_000
    target.call("CONFIG", "SET", "maxmemory", limit, "maxmemory-policy", "allkeys-lru")
    before = owned(cluster)

    refused = cluster.admin("move", "--slots", "0-8191", "--to", "shard1", check=False)
    assert target.info("stats")["evicted_keys"] == 0
    assert refused.returncode == 1
    figures = re.search(r"needs about (\d+) .* room for (\d+)", refused.stdout + refused.stderr)
    assert int(figures[1]) > 4_000_000 > int(figures[2])
    assert owned(cluster) == before
    assert stored_keys(target) == 2000

    cluster.admin("move", "--slots", "0-999", "--to", "shard1")
    assert stored_keys(target) > 2000


def test_a_stream_and_a_filter_larger_than_any_request_move(lab):
    settings = IN_MEMORY | {"proto_max_bulk_len": "1mb", "enable_debug_command": "yes"}
    cluster = lab.cluster(shards=2, sentinels=1, proxies=0, node=settings)
    source, target = cluster.primary("shard0"), cluster.primary("shard1")
    stream, bloom = keys_within(range(100), 2)
    with source.connect() as client:
        client.pipeline(("XADD", stream, n, "f", "v" * 1000) for n in range(1, 2001))
        client("XGROUP", "CREATE", stream, "g", 0)
        client("XREADGROUP", "GROUP", "g", "c", "COUNT", 1500, "STREAMS", stream, ">")
        client("XDEL", stream, 7)
        client("BF.RESERVE", bloom, 0.01, 1_500_000)
        client("BF.MADD", bloom, *range(100))
    digest = source.call("DEBUG", "DIGEST")

    cluster.admin("move", "--slots", "0-99", "--to", "shard1")
    assert target.call("XPENDING", stream, "g")[0] == 1500
    for node in (target, *cluster.replicas("shard1")):
        assert node.call("DEBUG", "DIGEST") == digest
