"""A disk that stands still holds up snapshots and syncs, and no client."""

import os
import threading

import pytest

from tests.harness import wait_until
from tests.harness.disks import MB, SlowDisk

from .samples import run_all, wait_for_snapshots

SNAPSHOTS = "picket-temp-"
VALUE_BYTES = 100_000


def slow_node(lab, **settings):
    node = lab.node(start=False, save="", appendonly=False, rdbcompression=False, **settings)
    disk = SlowDisk(node)
    return node.start(), disk


def write_all(node, megabytes, letter):
    """Makes or changes that much data, in values that end with `letter`."""
    run_all(node, [("SETRANGE", key, VALUE_BYTES, letter) for key in range(megabytes * 10)])


def letters(node):
    with node.connect() as call:
        return set(call.pipeline(("GETRANGE", key, -1, -1) for key in call("KEYS", "*")))


def wait_for_sync(replica):
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up", "the sync")


def test_writes_go_on_while_a_snapshot_waits_for_the_disk(lab):
    node, disk = slow_node(lab)
    write_all(node, 40, "a")
    with disk.stalling("write", SNAPSHOTS):
        node.call("BGSAVE")
        write_all(node, 40, "b")
    wait_for_snapshots(node)
    assert letters(node.restart(kill=True)) == {"a"}


def test_a_snapshot_that_falls_too_far_behind_starts_again(lab):
    node, disk = slow_node(lab)
    write_all(node, 150, "a")
    before = node.info("memory")["used_memory_rss"]
    with disk.stalling("write", SNAPSHOTS):
        node.call("BGSAVE")
        write_all(node, 150, "b")
        assert node.info("memory")["used_memory_rss"] < before + 110 * MB
    wait_for_snapshots(node)
    assert node.info("persistence")["rdb_last_bgsave_status"] == "ok"
    assert letters(node.restart(kill=True)) == {"b"}


def test_its_second_attempt_makes_writers_wait_but_no_reader(lab):
    node, disk = slow_node(lab, maxmemory="50mb", maxmemory_policy="allkeys-lru")
    write_all(node, 40, "a")
    with disk.stalling("write", SNAPSHOTS + "1"):
        node.call("BGSAVE")
        write_all(node, 40, "b")
        disk.move_stall("write", SNAPSHOTS + "2")
        disk.wait_for_stall()
        writer = threading.Thread(target=write_all, args=(node, 40, "c"))
        writer.start()
        wait_until(lambda: node.info("persistence")["snapshot_holds_writes"])
        assert letters(node) == {"b", "c"}
    writer.join()
    wait_for_snapshots(node)
    assert letters(node) == {"c"}
    assert node.info("stats")["evicted_keys"] == 0
    assert letters(node.restart(kill=True)) == {"b"}


def test_a_replica_answers_while_its_own_snapshot_holds_up_a_sync(lab):
    primary = lab.node(save="")
    primary.call("SET", "new", 1)
    replica, disk = slow_node(lab)
    replica.call("SET", "old", 1)
    with disk.stalling("write", SNAPSHOTS + "1"):
        replica.call("BGSAVE")
        disk.wait_for_stall()
        replica.call("REPLICAOF", primary.host, primary.port)
        wait_until(lambda: replica.info("persistence")["async_loading"])
        assert replica.call("KEYS", "*") == ["old"]
    wait_for_sync(replica)
    assert replica.call("KEYS", "*") == ["new"]


@pytest.mark.parametrize("side", ["sender", "receiver"])
def test_both_ends_of_a_full_sync_answer_while_the_file_waits(lab, side):
    (primary, sending), (replica, receiving) = slow_node(lab), slow_node(lab)
    write_all(primary, 40, "a")
    disk, stall = (sending, ("read", ".rdb")) if side == "sender" else (receiving, ("write", "/"))
    with disk.stalling(*stall):
        replica.call("REPLICAOF", primary.host, primary.port)
        disk.wait_for_stall()
        assert primary.call("SET", "during", "b") == "OK"
        assert replica.info("memory")["used_memory"] < 30 * MB
    wait_until(lambda: letters(replica) == {"a", "b"})
    assert replica.call("DBSIZE") == 401


def test_a_primary_answers_while_it_reads_its_log_for_a_replica(lab):
    primary = lab.node(start=False, save="", repl_backlog_size="64kb")
    disk = SlowDisk(primary)
    replica = lab.node(save="", replicaof=[primary.start().host, primary.port])
    wait_for_sync(replica)
    replica.stop()
    missed = os.urandom(MB).hex()
    primary.call("SET", "missed", missed)
    with disk.stalling("read", ".log"):
        replica.start()
        disk.wait_for_stall()
        assert primary.call("SET", "during", 1) == "OK"
    wait_until(lambda: replica.call("MGET", "missed", "during") == [missed, "1"])
    assert primary.info("stats")["sync_partial_ok"] == 1
