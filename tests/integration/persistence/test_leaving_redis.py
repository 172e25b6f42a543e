"""Starting in Redis's folder, and cutting over from a Redis that is watched."""

import os
import shutil
import time

import pytest

from tests.harness import ReplyError, picket, wait_until

from .samples import fill, pairs


@pytest.fixture
def outgrown(lab):
    """A stopped Redis whose append-only file was switched off before its last writes."""
    peer = lab.peer(appendonly=True)
    peer.call("SET", "key", "old")
    peer.restart(appendonly=False).call("SET", "key", "new")
    peer.call("SAVE")
    peer.stop()
    return peer


def copy_of(peer, lab, **settings):
    node = lab.node(start=False, **settings)
    shutil.copytree(peer.dir, node.dir, dirs_exist_ok=True)
    return node


def assert_names_both(message):
    assert "dump.rdb may be newer than" in message
    assert "appendonly.aof.manifest" in message


def test_an_old_append_only_file_is_loaded_only_on_request(lab, outgrown, node):
    undecided = copy_of(outgrown, lab).spawn()
    wait_until(lambda: not undecided.running or "is ready" in undecided.log())
    assert_names_both(undecided.log())
    assert undecided.wait_exit() == 1
    assert_names_both(picket("check", outgrown.dir, check=False).stderr)
    assert_names_both(picket("import", outgrown.dir, "--to", node.address, check=False).stderr)

    assert undecided.start(appendonly=False).call("GET", "key") == "new"
    assert copy_of(outgrown, lab, appendonly=True).start().call("GET", "key") == "old"


def test_times_that_a_copy_gave_the_files_are_not_believed(outgrown):
    for order, file in enumerate(sorted(outgrown.dir.rglob("*"), reverse=True)):
        os.utime(file, (time.time() + 86400 + order,) * 2)
    assert_names_both(picket("check", outgrown.dir, check=False).stderr)


def test_a_later_snapshot_of_the_same_data_is_no_obstacle(lab):
    peer = lab.peer(appendonly=True, save="3600 1")
    fill(peer)
    peer.stop()
    assert copy_of(peer, lab).start().call("SCARD", "set:large") == 1500


def test_redis_sentinel_does_not_undo_a_cut_over(lab, node):
    peer = lab.peer(repl_diskless_sync_delay=0)
    node.call("REPLICAOF", peer.host, peer.port)
    wait_until(lambda: node.info("replication").get("master_link_status") == "up")

    sentinel = lab.peer(start=False, save=None, sentinel=[])
    sentinel.config_file = sentinel.dir / "sentinel.conf"
    sentinel.config_file.write_text(f"sentinel monitor old {peer.host} {peer.port} 1\n")
    sentinel.start()
    [replica] = wait_until(lambda: sentinel.call("SENTINEL", "REPLICAS", "old"))
    assert pairs(replica)["port"] != str(node.port)

    # What one does that has the address from before.
    node.call("REPLICAOF", "NO", "ONE")
    with node.connect() as call:
        call("CLIENT", "SETNAME", "sentinel-0123abcd-cmd")
        *_, [reply] = call.pipeline([("MULTI",), ("SLAVEOF", peer.host, peer.port), ("EXEC",)])
    assert isinstance(reply, ReplyError)
    assert node.call("ROLE")[0] == "master"
