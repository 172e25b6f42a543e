"""JSON and the sketches in a cluster, and among what every type takes part in."""

import json

from tests.harness import wait_until

WRITES = {
    "json": "JSON.SET json $ [1]",
    "cuckoo": "CF.ADD cuckoo a",
    "cms": "CMS.INITBYDIM cms 9 2",
    "topk": "TOPK.RESERVE topk 3",
    "tdigest": "TDIGEST.CREATE tdigest",
}


def test_each_has_its_acl_category_and_its_events(node, client):
    client("CONFIG", "SET", "notify-keyspace-events", "Kd")
    with node.connect() as listener, node.connect() as user:
        listener("PSUBSCRIBE", "__keyspace@0__:*")
        for category, write in WRITES.items():
            client("ACL", "SETUSER", "u", "reset", "on", "nopass", "~*", "+@all", f"-@{category}")
            user("AUTH", "u", "any")
            assert user.error(*write.split()).startswith("NOPERM")
            client("ACL", "SETUSER", "u", "-@all", f"+@{category}")
            user(*write.split())
            assert listener.read()[2:] == [f"__keyspace@0__:{category}", write.split()[0].lower()]


def test_writes_wait_for_the_feature_level(lab, node):
    node.call(*WRITES["json"].split())
    with node.connect(binary=True) as connection:
        restore = ["RESTORE", "restored", 0, connection("DUMP", "json")]
    writes = [*map(str.split, WRITES.values()), restore]
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0, sentinel={"max_feature_level": 1})
    with cluster.primary().connect() as client:
        for write in writes:
            assert "needs feature level 2" in client.error(*write)
        assert "feature level" in client.error("EVAL", "redis.call('CF.ADD', 'k', 'a')", 0)
        assert client("JSON.GET", "json") is None
        assert client("BF.ADD", "bloom", "a") == 1

        cluster.sentinels[0].call("CONFIG", "SET", "max-feature-level", 0)
        wait_until(lambda: client.pipeline([restore]) == ["OK"], "the level to rise")
        client.pipeline(writes[:-1])
        assert client("DBSIZE") == len(writes) + 1


def test_the_proxy_splits_by_key_and_large_values_move(lab):
    settings = {"proto_max_bulk_len": "1mb", "enable_debug_command": "yes", "save": ""}
    cluster = lab.cluster(shards=2, sentinels=1, node=settings)
    with cluster.proxy.connect() as client:
        keys = [f"doc{n}" for n in range(8)]
        client("JSON.MSET", *(w for key in keys for w in (key, "$", json.dumps({"name": key}))))
        assert client("JSON.MGET", *keys, "absent", ".name") == [*map(json.dumps, keys), None]
        assert client("JSON.MSET", "doc0", "$.n", 1, "doc1", "$.no.where", 1) is None
        assert client("JSON.DEBUG", "MEMORY", "doc1") > 0
        client("DEL", *keys)

        client("JSON.SET", "{b}json", "$", "[]")
        client.pipeline([["JSON.ARRAPPEND", "{b}json", "$", json.dumps(["x" * 500] * 1000)]] * 3)
        client("CMS.INITBYDIM", "{b}cms", 100_000, 4)
        client("CMS.INCRBY", "{b}cms", "a", 5)
        digest = cluster.primary("shard0").call("DEBUG", "DIGEST")
        slot = cluster.primary("shard0").call("CLUSTER", "KEYSLOT", "b")
        cluster.admin("move", "--slots", f"{slot}-{slot}", "--to", "shard1")
        assert client("CMS.QUERY", "{b}cms", "a") == [5]
    for node in (cluster.primary("shard1"), *cluster.replicas("shard1")):
        wait_until(lambda node=node: node.call("DEBUG", "DIGEST") == digest, "an equal copy")
