"""The setting `databases`, on a lone node and in a cluster."""

import pytest

from tests.harness import picket, wait_until
from tests.harness.compare import assert_same_replies, requests_in


def in_database(server, db, *words):
    with server.connect() as call:
        call("SELECT", db)
        return call(*words)


def offered(server):
    with server.connect() as call:
        return call.pipeline(["SELECT", db] for db in range(300)).count("OK")


def holders(cluster, db):
    return [shard["name"] for shard in cluster.status()["shards"] if db in shard["databases"]]


@pytest.mark.parametrize("count", [2, 256])
def test_a_lone_node_has_as_many_as_redis(lab, count):
    last = count - 1
    requests = requests_in(f"""
        config get databases
        select {count}
        mset a 1 b 2 c 3
        move a {last}
        move b {count}
        copy b b db {last}
        copy b b db {count}
        swapdb 0 {count}
        swapdb 0 {last}
        mget a b c
        select {last}
        mget a b c
        eval "redis.call('select', 0) return redis.call('dbsize')" 0
        flushall
        dbsize
    """)
    assert_same_replies(lab.node(databases=count), lab.peer(databases=count), requests)


@pytest.mark.parametrize("appendonly", [True, False])
def test_a_database_with_keys_stays_reachable_whatever_the_setting(lab, appendonly):
    node = lab.node(databases=256, appendonly=appendonly, save="" if appendonly else "3600 1")
    in_database(node, 3, "SET", "k", "v")
    in_database(node, 99, "SET", "brief", "v", "PX", 1)
    wait_until(lambda: "db99" not in node.info("keyspace"), "the expiry cycle")
    node.call("SWAPDB", 3, 200)
    node.restart(databases=1)
    assert (offered(node), in_database(node, 200, "GET", "k")) == (201, "v")
    assert node.info("keyspace")["db200"].startswith("keys=1,")

    replica = lab.node(replicaof=["127.0.0.1", node.port])
    wait_until(lambda: in_database(replica, 200, "GET", "k") == "v")
    node.call("CONFIG", "SET", "databases", 256)
    in_database(node, 200, "MOVE", "k", 255)
    wait_until(lambda: in_database(replica, 255, "GET", "k") == "v")
    assert picket("verify", "--node", node.address).returncode == 0


def test_a_number_out_of_range_stops_nothing(lab):
    node = lab.node(databases=1000)
    assert "the line is skipped" in node.log() and offered(node) == 16


@pytest.mark.parametrize("merge", [[], ["--merge"]])
def test_an_import_needs_a_target_with_enough_of_them(lab, node, merge):
    source = lab.peer(databases=64)
    for db in (0, 63):
        in_database(source, db, "SET", "k", db)
    source.call("SAVE")
    command = ("import", source.dir / "dump.rdb", "--to", node.address, *merge)
    assert "offers no database 63" in picket(*command, check=False).stderr
    assert node.info("keyspace") == {}
    verify = ("verify", "--against", source.address, "--node", node.address)
    assert 'db63 "k": missing' in picket(*verify, check=False).stdout

    node.call("CONFIG", "SET", "databases", 64)
    picket(*command)
    assert "the same 2 keys" in picket(*verify).stdout


def test_further_databases_are_served_moved_and_failed_over(lab):
    cluster = lab.cluster(2, sentinels=1, node={"databases": 64})
    proxy = cluster.proxy
    wait_until(lambda: offered(proxy) == 64)
    assert (holders(cluster, 62), holders(cluster, 63)) == (["shard1"], ["shard0"])
    for db in (62, 63):
        in_database(proxy, db, "MSET", "a", db, "b", db)
    wait_until(lambda: proxy.info("keyspace").keys() == {"db62", "db63"})
    with proxy.connect() as call:
        assert call.pipeline([["MULTI"], ["SELECT", 63], ["GET", "a"], ["EXEC"]])[3] == ["OK", "63"]

    cluster.admin("move", "--databases", 63, "--to", "shard1")
    wait_until(lambda: "db63" not in cluster.primary("shard0").info("keyspace"))
    cluster.admin("rebalance", "--by", "memory", "--dry-run")
    cluster.admin("verify")
    cluster.primary("shard1").kill()
    assert [in_database(proxy, db, "MGET", "a", "b") for db in (62, 63)] == [["62"] * 2, ["63"] * 2]

    cluster.kill()
    for node in cluster.nodes:
        node.settings["databases"] = 1
    cluster.start()
    assert in_database(proxy, 63, "GET", "a") == "63"
    assert "a cluster has at least 16 databases" in cluster.nodes[0].log()


def test_a_cluster_gains_them_only_at_the_second_feature_level(lab):
    cluster = lab.cluster(1, 0, sentinels=1, sentinel={"max_feature_level": 1})
    cluster.proxy.call("CONFIG", "SET", "databases", 18)
    empty = lab.add_shard(cluster, 0, databases=18)
    assert (offered(cluster.proxy), offered(cluster.primary())) == (16, 16)
    cluster.sentinels[0].call("CONFIG", "SET", "max-feature-level", 0)
    wait_until(lambda: offered(cluster.proxy) == 18)
    assert holders(cluster, 16) == holders(cluster, 17) == ["shard0"]

    in_database(cluster.proxy, 17, "SET", "k", "v")
    cluster.admin("drain", "shard0")
    assert (holders(cluster, 17), in_database(cluster.proxy, 17, "GET", "k")) == ([empty], "v")
