"""Zones, spares, and replicas that are slow or frozen."""

from tests.harness import Ledger, wait_until
from tests.harness.relay import Relay
from tests.harness.web import fetch


def in_sync(cluster):
    return {node["address"] for node in cluster.status()["shards"][0]["nodes"] if node["in_sync"]}


def test_a_spare_restores_the_second_zone_and_can_then_be_preferred(lab):
    cluster = lab.cluster(replicas=2, sentinels=1, start=False)
    for node, zone in zip(cluster.nodes, "aab", strict=True):
        node.settings["availability_zone"] = zone
    lost = cluster.start().nodes[2]
    spare = lab.node(sentinels=cluster.sentinel_addresses, availability_zone="c")
    wait_until(lambda: [it["zone"] for it in cluster.status()["spares"] if it["up"]] == ["c"])
    wait_until(lambda: fetch(spare, "/readyz").status == 200)
    cluster.proxy.call("SET", "k", "kept")

    lost.kill()
    wait_until(lambda: "is in one zone, a" in str(cluster.status()["warnings"]), "the warning")
    cluster.admin("config", "set", "preferred-zone", "c")
    cluster.admin("config", "set", "spare-after-milliseconds", 100)
    wait_until(lambda: spare.address in in_sync(cluster), "the spare to be filled")
    wait_until(lambda: cluster.status()["healthy"] and not cluster.status()["warnings"])

    cluster.primary().kill()
    wait_until(lambda: spare.call("ROLE")[0] == "master", "the preferred zone to take over")
    assert cluster.proxy.call("GET", "k") == "kept"


def test_writes_go_on_without_a_frozen_replica_long_before_the_timeout(lab):
    # The timeout is longer than any test's patience, so only the shorter limit can end the wait.
    cluster = lab.cluster(replicas=2, sentinels=1, node={"down_after_milliseconds": 600_000})
    frozen = cluster.replicas()[0]
    with Ledger(cluster.proxy.connect) as ledger:
        frozen.pause()
        cluster.primary().call("CONFIG", "SET", "replica-patience-milliseconds", 100)
        wait_until(lambda: frozen.address not in in_sync(cluster), "the replica to be dropped")
        ledger.wait_for_writes(5)
    frozen.resume()
    cluster.wait_ready()
    ledger.verify(frozen.connect)
    assert ledger.errors == []


def test_reads_work_when_the_replicas_round_trip_is_longer_than_the_lease(lab):
    cluster = lab.cluster(sentinels=1, proxies=0, start=False)
    primary, replica = cluster.nodes
    front = lab.ports.take()
    with Relay(front, primary.port) as way, Relay(front + 3100, primary.port + 3100):
        cluster.sentinels[0].start()
        primary.start(announce_port=front)
        wait_until(lambda: primary.call("SET", "k", "v"))
        replica.start()
        wait_until(lambda: replica.address in in_sync(cluster))
        way.delay = 0.06
        assert [primary.call("GET", "k") for _ in range(5)] == ["v"] * 5
        assert "left the in-sync set" not in primary.log()
