"""What a client sees at the nodes of a cluster with several shards."""

import pytest

from tests.harness import wait_until


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(shards=2, proxies=0, node={"appendonly": False, "save": ""})


# "bar" is in slot 5061, of shard0, and "foo" in slot 12182, of shard1.


def test_a_key_is_served_only_by_its_primary(cluster):
    first, second = cluster.primary("shard0"), cluster.primary("shard1")
    with first.connect() as client:
        assert client.call("MSET", "{bar}a", 1, "{bar}b", 2) == "OK"
        assert client.error("GET", "foo") == f"MOVED 12182 {second.address}"
        assert client.error("MGET", "bar", "foo").startswith("CROSSSLOT")
        client.pipeline([("MULTI",), ("GET", "bar"), ("GET", "b")])
        assert client.error("EXEC").startswith("CROSSSLOT")
        assert "non local key" in client.error("EVAL", "return redis.call('GET', 'foo')", 0)
        assert sorted(client.call("CLUSTER", "GETKEYSINSLOT", 5061, 9)) == ["{bar}a", "{bar}b"]
        assert client.call("CLUSTER", "COUNTKEYSINSLOT", 5061) == 2
        client.call("DEL", "{bar}a", "{bar}b")


def test_a_replica_reads_only_after_readonly(cluster):
    primary, (replica,) = cluster.primary("shard1"), cluster.replicas("shard1")
    primary.call("SET", "foo", "v")
    with replica.connect() as client:
        assert client.error("GET", "foo") == f"MOVED 12182 {primary.address}"
        client.call("READONLY")
        assert client.call("GET", "foo") == "v"
        assert client.error("SET", "foo", 1).startswith("MOVED")


def test_other_databases_live_whole_on_one_shard(cluster):
    outcomes = []
    for shard in ("shard0", "shard1"):
        with cluster.primary(shard).connect() as client:
            _, reply = client.pipeline([("SELECT", 3), ("MSET", "foo", 1, "bar", 2)])
            outcomes.append(str(reply).split()[0])
    assert sorted(outcomes) == ["MOVED", "OK"]


def test_select_cannot_smuggle_a_write_to_another_shard(cluster):
    with cluster.primary("shard0").connect() as client:
        client.call("MULTI")
        assert "SELECT is not allowed" in client.error("SELECT", 3)
        assert client.error("EXEC").startswith("EXECABORT")


def test_slots_are_covered_once(cluster):
    node = cluster.nodes[0]
    ranges = node.call("CLUSTER", "SLOTS")
    assert [entry[:2] for entry in ranges] == [[0, 8191], [8192, 16383]]
    assert ranges[1][2][1] == cluster.primary("shard1").port
    assert "cluster_state:ok" in node.call("CLUSTER", "INFO")
    assert len(node.call("CLUSTER", "NODES").splitlines()) == 4
    assert len(node.call("CLUSTER", "SHARDS")) == 2


def test_a_message_reaches_subscribers_on_every_node_once(cluster):
    subscribers = [node.connect() for node in cluster.nodes]
    for subscriber in subscribers:
        subscriber.call("SUBSCRIBE", "news")
    for node in cluster.nodes:
        node.call("PUBLISH", "news", node.name)
        for subscriber in subscribers:
            assert subscriber.read() == ["message", "news", node.name]
    for subscriber in subscribers:
        subscriber.close()


def test_cluster_failover_promotes_the_replica_that_is_asked(cluster):
    old, (new,) = cluster.primary("shard0"), cluster.replicas("shard0")
    assert new.call("CLUSTER", "FAILOVER") == "OK"
    wait_until(lambda: old.call("ROLE")[0] == "slave")
    with old.connect() as client:
        assert client.error("SET", "bar", 1) == f"MOVED 5061 {new.address}"


def test_a_lone_node_wears_either_face(client):
    assert "cluster support disabled" in client.error("CLUSTER", "SLOTS")
    client.call("CONFIG", "SET", "cluster-enabled", "yes")
    assert client.call("CLUSTER", "SLOTS")[0][:2] == [0, 16383]
    assert client.error("MGET", "foo", "bar").startswith("CROSSSLOT")
