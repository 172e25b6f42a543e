"""Memory in a full sync, and on kernels with other page sizes."""

import os
import re
import time
from itertools import cycle
from pathlib import Path

import pytest

from tests.harness import PATIENCE, PICKET, ReplyError, wait_until
from tests.harness.disks import MB, SlowDisk, in_container, with_page_size
from tests.harness.programs import is_sanitized

from .samples import run_all, wait_for_snapshots

KEYS = 50_000


def fill(node, prefix, keys=KEYS):
    """With 50,000 keys, about 100 MB that do not compress, both in slabs and outside."""
    script = "for n = ARGV[2], ARGV[2] + 999 do redis.call('set', ARGV[1] .. n, ARGV[3]) end"
    values = cycle([os.urandom(900), os.urandom(3000)])
    run_all(node, [("EVAL", script, 0, prefix, n, next(values)) for n in range(0, keys, 1000)])


def resident(node, field):
    status = Path(f"/proc/{node.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024


def follow(replica, primary):
    replica.call("REPLICAOF", primary.host, primary.port)


def sizes_during_sync(replica, primary):
    """Every answer to DBSIZE, or the code of its error."""
    seen = set()
    deadline = time.monotonic() + PATIENCE
    with replica.connect() as connection:
        follow(replica, primary)
        while time.monotonic() < deadline:
            [size, is_new] = connection.pipeline([("DBSIZE",), ("EXISTS", "new0")])
            seen.add(str(size).split()[0])
            if is_new == 1:
                return seen
            time.sleep(0.002)
    raise AssertionError(f"the sync did not end; DBSIZE gave {seen}")


@pytest.fixture(scope="module")
def primary(module_lab):
    node = module_lab.node(save="", appendonly=False, repl_backlog_size="1mb")
    fill(node, "new")
    return node


@pytest.mark.parametrize("limit", ["maxmemory", "container"])
def test_a_replica_without_room_for_two_copies_holds_only_one(lab, primary, limit):
    replica = lab.node(start=False, save="", appendonly=False, repl_backlog_size="1mb")
    if limit == "maxmemory":
        replica.settings["maxmemory"] = "180mb"
    else:
        in_container(replica, 200 * MB)
    fill(replica.start(), "old")
    one_copy = resident(replica, "VmRSS")
    assert sizes_during_sync(replica, primary) == {str(KEYS), "LOADING"}
    peak = resident(replica, "VmHWM")
    print(f"the peak was {peak / one_copy:.2f} times {one_copy // MB} MB")
    assert is_sanitized() or peak < 1.25 * one_copy


def test_a_replica_with_room_serves_its_old_data_throughout(lab, primary):
    replica = lab.node(save="", maxmemory="300mb")
    fill(replica, "old")
    assert sizes_during_sync(replica, primary) == {str(KEYS)}


@pytest.mark.parametrize("end", ["kill", "stop", "damage"])
def test_the_disk_keeps_the_old_data_until_the_new_is_loaded(lab, primary, end):
    replica = lab.node(start=False, maxmemory="110mb")
    disk = SlowDisk(replica)
    fill(replica.start(), "old", 10_000)
    with disk.stalling("map", "picket-temp-"):
        follow(replica, primary)
        wait_until(lambda: replica.info("persistence")["loading"], "the old data to be dropped")
        for command in ("GET old0", "DBSIZE", "REPLICAOF NO ONE", "SAVE", "EVAL return 0"):
            with pytest.raises(ReplyError, match="LOADING"):
                replica.call(*command.split())
        if end == "damage":
            [received] = replica.dir.glob("picket-temp-*")
            with received.open("r+b") as file:
                file.seek(MB)
                file.write(bytes(10_000))
        else:
            getattr(replica, end)()
    if end == "damage":
        assert replica.wait_exit() == 1
    assert replica.start().call("DBSIZE") == 10_000
    assert replica.call("EXISTS", "old0") == 1


def test_a_replica_that_is_promoted_while_loading_serves_only_the_whole_data(lab):
    settings = {"save": "", "maxmemory": "35mb", "repl_backlog_size": "64kb"}
    cluster = lab.cluster(sentinels=1, proxies=0, node=settings)
    primary, [replica] = cluster.primary(), cluster.replicas()
    fill(primary, "old", 10_000)
    replica.stop()
    fill(primary, "new", 2000)
    primary.call("BGREWRITEAOF")
    wait_for_snapshots(primary)

    with SlowDisk(replica).stalling("map", "picket-temp-"):
        replica.spawn()
        wait_until(lambda: replica.info("persistence")["loading"], "the old data to be dropped")
        primary.kill()
        wait_until(
            lambda: "+odown master shard0" in cluster.sentinels[0].log(), "the primary to be missed"
        )
        forced = ("failover", "shard0", "--accept-data-loss")
        failover = lab.background(PICKET, *forced, "--sentinels", cluster.sentinel_addresses)
        wait_until(lambda: "+switch-master shard0" in cluster.sentinels[0].log(), "the promotion")
        with pytest.raises(ReplyError, match="LOADING"):
            replica.call("DBSIZE")
    assert failover.wait_exit() == 0
    assert cluster.primary() is replica
    assert replica.call("DBSIZE") == 12_000


def test_freeing_keys_leaves_the_others_alone_with_pages_of_64_kb(lab):
    node = with_page_size(lab.node(start=False, save="", appendonly=False), 64 << 10).start()
    # Values of two sizes lie in different slabs, which then take turns in memory.
    kept = {f"kept{n}": f"{n:0500}" for n in range(8000)}
    for _ in range(2):
        pairs = [("MSET", key, value, f"un{key}", "x" * 600) for key, value in kept.items()]
        run_all(node, pairs)
        assert node.call("DEL", *(f"un{key}" for key in kept)) == len(kept)
        assert node.call("MGET", *kept) == list(kept.values())
