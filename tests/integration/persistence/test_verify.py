"""`picket verify --against`: Picket beside a Redis, a Redis Cluster or another Picket."""

import re

import pytest

from tests.harness import picket

from .redis_cluster import RedisCluster
from .samples import FAR, LIBRARY, fill, run_all

CHANGES = {
    "string:0": [("APPEND", "string:0", "!")],
    "compressible": [("PEXPIREAT", "compressible", FAR + 1)],
    "huge": [("PEXPIREAT", "huge", FAR)],
    "counter": [("PFADD", "counter", *range(100))],
    "list": [("LMOVE", "list", "list", "LEFT", "RIGHT")],
    "list:large": [("LSET", "list:large", -1, "other")],
    "set": [("SREM", "set", "007"), ("SADD", "set", 7)],
    "set:large": [("DEL", "set:large"), ("SET", "set:large", "a string")],
    "zset:large": [("ZINCRBY", "zset:large", 1e-9, "element-9")],
    "hash": [("HSET", "hash", 128, "other")],
    "hash:large": [("HPERSIST", "hash:large", "FIELDS", 1, "element-2")],
    "stream": [("XACK", "stream", "workers", "1-2")],
    "stream:empty": [("XGROUP", "CREATECONSUMER", "stream:empty", "group", "ann")],
    "zset": [("DEL", "zset")],
    "extra": [("SET", "extra", 1)],
    "elsewhere": [("SELECT", 9), ("DEL", "elsewhere")],
    "far away": [("SELECT", 20), ("SET", "far away", 1)],
}


def named_keys(done):
    assert done.returncode == 1, done.stdout
    return dict(re.findall(r'^db\d+ "(.*)": (.*)$', done.stdout, re.MULTILINE))


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_equal_data_in_other_encodings_passes_and_each_difference_is_named(lab, kind):
    large_forms = {"hash_max_listpack_entries": 0, "hll_sparse_max_bytes": 0}
    peer = lab.peer(kind, requirepass="theirs", databases=32, **large_forms)
    node = lab.node(requirepass="ours")
    for server in (peer, node):
        fill(server, field_deadlines=True)
    sides = ("--against", peer.address, "--node", node.address)
    verify = ("verify", *sides, "--against-password", "theirs", "--password", "ours")
    assert "equal" in picket(*verify).stdout
    assert "NOAUTH" in picket("verify", *sides, check=False).stderr

    peer.call("FUNCTION", "LOAD", "REPLACE", LIBRARY.replace("42", "43"))
    assert 'library "#!lua name=sample"' in picket(*verify, check=False).stdout

    run_all(peer, [command for commands in CHANGES.values() for command in commands])
    named = named_keys(picket(*verify, check=False))
    assert named.keys() == CHANGES.keys()
    assert named["zset"] == f"missing from {peer.address}"
    assert named["extra"] == "missing from Picket"
    assert named["huge"] == "the deadlines differ"


def test_a_cluster_is_compared_with_a_redis_cluster(lab):
    theirs = RedisCluster(lab)
    ours = lab.cluster(shards=2, replicas=0, sentinels=1, cluster_secret="between us")
    writes = [("SET", f"key{n}", n) for n in range(3000)]
    theirs.run_all(writes)
    run_all(ours.proxy, writes)
    verify = ("verify", "--against", theirs.primaries[1].address)
    assert "the same 3000 keys" in ours.admin(*verify).stdout

    theirs.run_all([("INCR", "key1"), ("DEL", "key2"), ("SET", "theirs", 1)])
    run_all(ours.proxy, [("SELECT", 14), ("SET", "ours", 1)])
    named = named_keys(ours.admin(*verify, check=False))
    assert named.keys() == {"key1", "key2", "theirs", "ours"}


def test_another_picket_is_reached_through_its_proxy_or_any_node(lab, node):
    other = lab.cluster(shards=2, replicas=0, sentinels=1)
    for server in (node, other.proxy):
        fill(server, field_deadlines=True)
        run_all(server, [("BF.ADD", "filter", "a"), ("SELECT", 2), ("SET", "second", 2)])
    entrances = [other.proxy, *other.nodes]
    for entrance in entrances:
        picket("verify", "--node", node.address, "--against", entrance.address)

    run_all(other.proxy, [("BF.ADD", "filter", "b"), ("SELECT", 9), ("SET", "new", 1)])
    for entrance in entrances:
        done = picket("verify", "--node", node.address, "--against", entrance.address, check=False)
        assert named_keys(done).keys() == {"filter", "new"}
