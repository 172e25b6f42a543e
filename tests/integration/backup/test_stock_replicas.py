"""A Redis or a Valkey that follows a node."""

import pytest

from tests.harness import picket, wait_until
from tests.integration.persistence.samples import assert_same, contents, fill

from .tools import wait_until_mirrored


@pytest.mark.parametrize("kind", ["debian", "redis", "valkey"])
def test_a_stock_server_follows_a_lone_node_and_resumes(lab, node, kind):
    node.call("SET", "before", 1)
    peer = lab.peer(kind, replicaof=[node.host, node.port])
    wait_until_mirrored(node, peer)
    fill(node)
    peer.call("CLIENT", "KILL", "TYPE", "master")
    wait_until_mirrored(node, peer)
    assert_same(contents(peer), contents(node))
    assert peer.log().count("Full resync") == 1
    assert node.call("WAIT", 1, 1) == 0


def test_a_stock_replica_gets_only_released_writes_and_is_no_copy(lab):
    cluster = lab.cluster(1, 1, down_after_milliseconds=60_000)
    primary, replica = cluster.primary(), cluster.replicas()[0]
    peer = lab.peer("redis", replicaof=[primary.host, primary.port])
    wait_until_mirrored(cluster.proxy, peer)

    peer.pause()
    assert cluster.proxy.call("SET", "unhindered", 1) == "OK"
    peer.resume()
    wait_until_mirrored(cluster.proxy, peer)
    replica.pause()
    with primary.connect() as client:
        client.send("SET", "held", 1)
        # Its next acknowledgement is due in a second, and the write would take a hundredth.
        wait_until(lambda: peer.info("replication")["master_last_io_seconds_ago"] >= 2)
        assert peer.call("GET", "held") is None
        replica.resume()
        assert client.read() == "OK"

    cluster.admin("failover", "shard0")
    peer.call("REPLICAOF", replica.host, replica.port)
    wait_until_mirrored(cluster.proxy, peer)
    assert peer.call("MGET", "unhindered", "held") == ["1", "1"]
    assert peer.log().count("Full resync") == 1
    assert "rror" not in peer.log().partition("Full resync")[2].replace("reading from", "")
    assert len(cluster.status()["shards"][0]["nodes"]) == 2


def test_a_live_import_does_not_take_a_node_for_a_redis(lab, node):
    done = picket("import", f"redis://{lab.node().address}", "--to", node.address, check=False)
    assert "use picket mirror" in done.stderr
