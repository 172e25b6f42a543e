"""Nodes on small file systems that really fill up."""

import os

import pytest

from tests.harness import ReplyError, wait_until
from tests.harness.disks import MB, SmallDisk
from tests.harness.web import fetch, is_ready, metrics

from .samples import wait_for_snapshots

# With this the log never asks for a compaction, so a disk that is full stays full.
NO_COMPACTION = {"save": "", "auto_aof_rewrite_percentage": 0}


def shard_on_small_disks(lab, **settings):
    cluster = lab.cluster(sentinels=1, start=False, node=NO_COMPACTION | settings)
    disks = {node: SmallDisk(lab, node, 60) for node in cluster.nodes}
    return cluster.start(), disks


def write_until_refused(node):
    """Returns how often it has appended 50,000 bytes to the key `long`."""
    with node.connect() as call, pytest.raises(ReplyError, match="MISCONF"):
        for done in range(1000):  # noqa: B007
            call("APPEND", "long", "x" * 50_000)
    return done


def test_a_primary_with_a_full_disk_hands_over_and_says_why(lab):
    cluster, disks = shard_on_small_disks(lab)
    full, [other] = cluster.primary(), cluster.replicas()
    disks[full].fill()
    appended = write_until_refused(full)

    wait_until(lambda: cluster.proxy.call("SET", "after", 1), "writes to be taken again")
    assert cluster.primary() is other
    assert cluster.proxy.call("STRLEN", "long") == appended * 50_000
    readiness = fetch(full, "/readyz")
    assert readiness.status == 503 and "No space left on device" in readiness.text
    wait_until(lambda: "No space left on device" in " ".join(cluster.status()["problems"]))
    assert metrics(full)["picket_refusing_writes"] == 1
    assert metrics(full)["picket_disk_free_bytes"] < MB
    assert metrics(other)["picket_refusing_writes"] == 0

    cluster.proxy.call("SET", "more than the reserve", "x" * MB)
    disks[full].make_room()
    wait_until(lambda: is_ready(full))
    cluster.wait_ready().admin("failover", "shard0")
    assert full.call("STRLEN", "more than the reserve") == MB


@pytest.mark.parametrize("backlog", ["16mb", "64kb"])
def test_it_hands_over_after_a_write_that_did_not_fit(lab, backlog):
    cluster, disks = shard_on_small_disks(lab, repl_backlog_size=backlog)
    full, [other] = cluster.primary(), cluster.replicas()
    disks[full].fill()
    assert cluster.proxy.call("APPEND", "large", "x" * 6 * MB) == 6 * MB
    assert cluster.primary() is other
    assert cluster.proxy.call("STRLEN", "large") == 6 * MB


def test_while_every_disk_is_full_the_primary_stays_and_serves_reads(lab):
    cluster, disks = shard_on_small_disks(lab)
    first, [second] = cluster.primary(), cluster.replicas()
    for disk in disks.values():
        disk.fill()
    appended = write_until_refused(first)
    # Its own clock shows that the primary has had time to think of a hand-over.
    began = first.info("server")["uptime_in_seconds"]
    with first.connect() as call:
        while first.info("server")["uptime_in_seconds"] < began + 3:
            assert call("STRLEN", "long") == appended * 50_000
    assert "handing over" not in first.log()

    disks[second].make_room()
    wait_until(lambda: cluster.proxy.call("SET", "after", 1), "writes to be taken again")
    assert cluster.primary() is second


def test_a_node_of_a_cluster_starts_on_a_full_disk(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0, start=False, node=NO_COMPACTION)
    [node] = cluster.nodes
    disk = SmallDisk(lab, node, 20)
    cluster.start()
    node.call("SET", "k", "v")
    # All that is free at the next start is what the log has reserved, which is just one step.
    node.restart(aof_segment_size=4096)
    disk.fill()
    node.restart(kill=True)
    assert wait_until(lambda: node.call("GET", "k")) == "v"


def overwrite(node, megabytes):
    """Keeps 100 KB alive. Returns the replies."""
    values = [os.urandom(500).hex() for _ in range(100)]
    batch = [("SET", n, value) for n, value in enumerate(values)]
    with node.connect() as connection:
        return {str(r) for _ in range(megabytes * 10) for r in connection.pipeline(batch)}


def test_the_log_is_compacted_before_it_fills_a_small_disk(lab):
    node = lab.node(start=False, save="")
    SmallDisk(lab, node, 40)
    assert overwrite(node.start(), 90) == {"OK"}
    last = node.call("GET", 99)
    assert node.restart(kill=True).call("GET", 99) == last


def test_a_log_that_has_filled_the_disk_is_compacted_in_its_own_reserve(lab):
    node = lab.node(start=False, **NO_COMPACTION)
    disk = SmallDisk(lab, node, 10)
    assert any("MISCONF" in reply for reply in overwrite(node.start(), 11))
    disk.fill()
    node.call("CONFIG", "SET", "auto-aof-rewrite-percentage", 100)
    wait_until(lambda: node.call("SET", "again", 1), "writes to be taken again")
    assert node.restart(kill=True).call("DBSIZE") == 101


def test_a_replica_that_lags_does_not_fill_its_primarys_disk(lab):
    primary = lab.node(start=False, save="", repl_backlog_size="64kb")
    SmallDisk(lab, primary, 20)
    primary.start()
    replica = lab.node(save="", replicaof=[primary.host, primary.port])
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    replica.pause()
    overwrite(primary, 40)
    wait_until(lambda: primary.call("SET", "last", 1), "writes to be taken")
    replica.resume()
    wait_until(lambda: replica.call("GET", "last"), "the replica to catch up")


def test_data_that_outgrows_the_disk_is_not_compacted_over_and_over(lab):
    node = lab.node(start=False, save="")
    SmallDisk(lab, node, 20)
    with node.start().connect() as call, pytest.raises(ReplyError, match="MISCONF"):
        for written in range(1000):
            call("SET", written, os.urandom(50_000))
    wait_for_snapshots(node)
    assert written * 50_000 > 8 * MB
    assert node.info("persistence")["aof_rewrites"] < 10
    assert node.restart(kill=True).call("DBSIZE") == written
