"""Who becomes the primary, and each way of asking for a hand-over."""

from contextlib import suppress

import pytest
import redis

from tests.harness import Ledger, wait_until


def sentinel_failover(cluster):
    cluster.sentinels[2].call("SENTINEL", "FAILOVER", "shard0")


def cluster_failover(cluster):
    cluster.replicas()[0].call("CLUSTER", "FAILOVER")


def picket_failover(cluster):
    cluster.admin("failover", "shard0")


def sigterm(cluster):
    cluster.primary().stop()


@pytest.mark.parametrize("ask", [picket_failover, sentinel_failover, cluster_failover, sigterm])
def test_a_planned_hand_over_loses_nothing_and_needs_no_snapshot(lab, ask):
    cluster = lab.cluster(node={"cluster_enabled": True})
    old, (new,) = cluster.primary(), cluster.replicas()
    with Ledger(cluster.proxy.connect) as ledger:
        ledger.wait_for_writes()
        ask(cluster)
        wait_until(lambda: cluster.primary() is new, "the hand-over")
        ledger.wait_for_writes()
        cluster.start()
    ledger.verify()
    assert ledger.errors == []
    assert "handing over" in old.log()
    stats = new.info("stats")
    assert (stats["sync_full"], stats["sync_partial_ok"] > 0) == (0, True)


def test_the_lowest_priority_is_promoted_and_zero_never(lab):
    cluster = lab.cluster(replicas=3, proxies=0)
    first, (never, usual, preferred) = cluster.primary(), cluster.replicas()
    never.restart(replica_priority=0)
    preferred.restart(replica_priority=10)
    cluster.wait_ready()
    first.call("SET", "k", "kept")
    refusal = cluster.admin("failover", "shard0", "--to", never.address, check=False)
    assert "has replica-priority 0" in refusal.stderr

    for dying, heir in [(first, preferred), (preferred, usual)]:
        dying.kill()
        assert cluster.primary() is heir
        cluster.wait_ready()
    usual.kill()
    wait_until(lambda: "replica-priority 0" in cluster.admin("status", check=False).stderr)
    assert never.call("ROLE")[0] == "slave"

    never.call("CONFIG", "SET", "replica-priority", 1)
    assert cluster.primary() is never
    assert never.call("GET", "k") == "kept"


def test_a_sentinel_client_of_the_name_picket_moves_to_a_live_proxy(lab):
    cluster = lab.cluster(proxies=2)
    finder = redis.Sentinel([(s.host, s.port) for s in cluster.sentinels], socket_timeout=60)
    client = finder.master_for("picket")

    def answering_proxy():
        with suppress(redis.ConnectionError):
            pid = client.info("server")["process_id"]
            return next(p for p in cluster.proxies if p.running and p.pid == pid)
        return None

    named = wait_until(answering_proxy)
    assert client.set("k", "kept")
    named.kill()
    assert wait_until(answering_proxy) is not named
    assert client.get("k") == b"kept"
