"""A disk that is full, or that fails, and then recovers."""

import os
import resource

import pytest

from tests.harness import ReplyError, encode, picket, wait_until
from tests.harness.resp import parse_info

from .samples import run_all, wait_for_snapshots


def limit_files(node, size):
    """No file of the node may grow beyond `size` bytes. None lifts the limit."""
    _, hard = resource.prlimit(node.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.pid, resource.RLIMIT_FSIZE, (hard if size is None else size, hard))


def test_a_full_disk_refuses_writes_and_loses_nothing(lab):
    node = lab.node(save="")
    limit_files(node, 5 << 20)
    with node.connect() as call:
        with pytest.raises(ReplyError, match="MISCONF Errors writing to the AOF file"):
            for written in range(1000):
                call("SET", written, os.urandom(50_000))
        assert call("DBSIZE") == written
        assert node.info("persistence")["aof_last_write_status"] == "err"
        limit_files(node, None)
        wait_until(lambda: call("SET", "again", 1), "writes to be taken again")
    assert node.restart(kill=True).call("DBSIZE") == written + 1


def test_a_write_that_does_not_fit_is_acknowledged_only_once_it_does(lab):
    node = lab.node(save="")
    limit_files(node, 300_000)
    with node.connect() as writer:
        writer.send("SET", "large", "x" * 1_000_000)
        wait_until(lambda: "refusing writes" in node.log())
        writer.socket.setblocking(False)
        with pytest.raises(BlockingIOError):
            writer.socket.recv(1)
        writer.socket.settimeout(60)
        limit_files(node, None)
        assert writer.read() == "OK"
    assert node.restart(kill=True).call("STRLEN", "large") == 1_000_000


def test_reads_go_on_while_keys_expire_on_a_full_disk(lab):
    node = lab.node(save="", enable_debug_command="yes")
    keys = [f"{n:0500}" for n in range(1000)]
    node.call("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    run_all(node, [("SET", "stays", 1), *(("SET", key, 1, "PX", 1) for key in keys)])
    limit_files(node, 5 << 20)
    with node.connect() as call:
        with pytest.raises(ReplyError, match="MISCONF"):
            for _ in range(1000):
                call("SETRANGE", "filler", 0, "x" * 10_000)
        call("DEBUG", "SET-ACTIVE-EXPIRE", 1)
        # Their DELs would take twice the room that is left.
        assert call("MGET", *keys, "stays") == [None] * len(keys) + ["1"]
        assert sorted(call("KEYS", "*")) == ["filler", "stays"]
        limit_files(node, None)
        wait_until(lambda: call("DBSIZE") == 2, "expiry to go on")


@pytest.mark.parametrize("policy", ["always", "everysec"])
def test_a_snapshot_rescues_a_log_whose_sync_failed(lab, policy):
    node = lab.node(save="", appendfsync=policy, aof_segment_size=1024)
    node.call("SET", "n", 1)
    write = ("SET", "large", "x" * 2000)
    offset = node.info("persistence")["aof_written_offset"] + len(encode(*write))
    # A sync ends by giving the new segment its name, which fails while a folder has it.
    obstacle = node.dir / "appendonlydir" / f"{offset:020}.log"
    obstacle.mkdir()
    with node.connect() as writer:
        writer.send(*write)
        wait_until(lambda: "refusing writes" in node.log(), "the sync to fail")
        with pytest.raises(ReplyError, match="MISCONF"):
            node.call("INCR", "n")
        assert node.call("GET", "n") == "1"
        obstacle.rmdir()
        assert writer.read() == "OK"
        assert wait_until(lambda: writer("INCR", "n"), "writes to be taken again") == 2
        assert writer("WAITAOF", 1, 0, 0) == [1, 0]
    wait_for_snapshots(node)
    assert node.info("persistence")["aof_rewrites"] == 1
    node.kill()
    picket("check", node.dir)
    assert node.start().call("MGET", "n", "large") == ["2", write[2]]


def test_a_sync_goes_on_after_a_shutdown_that_could_not_save(lab):
    primary = lab.node(save="", appendonly=False, enable_debug_command="yes")
    primary.call("DEBUG", "POPULATE", 300_000)
    replica = lab.node(save="", appendonly=False)

    def fails_to_shut_down_while_loading():
        call("REPLICAOF", "NO", "ONE")
        call("FLUSHALL")
        call("REPLICAOF", primary.host, primary.port)
        wait_until(lambda: loading(call("INFO", "persistence")) or call("DBSIZE"), "the snapshot")
        limit_files(replica, 10)
        refusal, info = call.pipeline([("SHUTDOWN", "SAVE"), ("INFO", "persistence")])
        limit_files(replica, None)
        assert refusal == ReplyError("ERR Errors trying to SHUTDOWN. Check logs.")
        wait_until(lambda: call("DBSIZE") == 300_000, "the sync to finish")
        return loading(info)

    def loading(info):
        return parse_info(info)["async_loading"]

    with replica.connect() as call:
        wait_until(fails_to_shut_down_while_loading)
        primary.call("SET", "later", 1)
        wait_until(lambda: call("GET", "later"), "the replica to follow")
