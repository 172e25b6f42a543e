"""Ways in which two copies of the data could come to differ, and what happens when they do."""

import time

from tests.harness import Ledger, picket, wait_until
from tests.harness.web import metrics

EXPIRED_NAMES = [f"short:{n}" for n in range(300)]


def run_all(server, commands):
    with server.connect() as connection:
        return connection.pipeline(commands)


def outlive(server, millis):
    """Waits until the deadlines that were just set `millis` ahead have passed."""
    passed = time.time() + millis / 1000 + 0.002
    wait_until(lambda: time.time() > passed and server.call("PING"))


def make_primary(cluster, node):
    if cluster.primary() is not node:
        cluster.admin("failover", "shard0")
    assert cluster.wait_ready().primary() is node


def test_keys_and_fields_that_expire_before_a_refill_lose_no_later_write(lab):
    cluster = lab.cluster(proxies=0, node={"enable_debug_command": "yes"})
    old, (refilled,) = cluster.primary(), cluster.replicas()
    old.call("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    run_all(old, [("SET", name, 7, "PX", 1) for name in EXPIRED_NAMES])
    old.call("HSETEX", "hash", "PX", 1, "FIELDS", 1, "field", "text")
    outlive(old, 1)
    refilled.wipe()
    cluster.start()
    make_primary(cluster, refilled)

    lists, counters = EXPIRED_NAMES[:150], EXPIRED_NAMES[150:]
    writes = [("RPUSH", name, "kept") for name in lists] + [("INCR", name) for name in counters]
    assert run_all(refilled, [*writes, ("HINCRBY", "hash", "field", 1)]) == [1] * 301
    refilled.kill()

    assert cluster.primary() is old
    assert run_all(old, [("LRANGE", name, 0, -1) for name in lists]) == [["kept"]] * 150
    assert run_all(old, [("GET", name) for name in counters]) == ["1"] * 150
    assert old.call("HGET", "hash", "field") == "1"
    assert old.info("stats")["copy_differences"] == 0


def test_a_value_stored_over_an_expired_key_outlives_a_restart(lab):
    node = lab.node(enable_debug_command="yes")
    node.call("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    run_all(node, [("ZADD", "z", 1, "a"), ("SET", "d", "x", "PX", 1)])
    outlive(node, 1)
    node.call("ZRANGESTORE", "d", "z", 0, -1)
    assert node.restart(kill=True).call("EXISTS", "d") == 1


def alter_snapshot(node, old, new):
    """Changes bytes of a stopped node's snapshot, as a fault that no checksum sees would."""
    path = node.dir / "dump.rdb"
    content = path.read_bytes()
    assert content.count(old) == 1 and len(old) == len(new)
    path.write_bytes(content.replace(old, new)[:-8] + bytes(8))


def alter_replica(cluster, replica, old, new):
    replica.call("SAVE")
    replica.stop()
    alter_snapshot(replica, old, new)
    cluster.start()


def test_a_replica_that_cannot_replay_a_command_takes_a_snapshot(lab):
    cluster = lab.cluster(proxies=0, node={"audit_period_milliseconds": 0})
    primary, (replica,) = cluster.primary(), cluster.replicas()
    primary.call("SET", "counter", "1000000000000")
    alter_replica(cluster, replica, b"1000000000000", b"no number now")
    snapshots = primary.info("stats")["sync_full"]

    assert primary.call("INCR", "counter") == 1000000000001
    wait_until(lambda: primary.info("stats")["sync_full"] == snapshots + 1, "a resync")
    assert "left the in-sync set" in primary.log()
    assert "a replayed incr of" in replica.log()
    assert replica.info("stats")["copy_differences"] == 1
    cluster.wait_ready()
    primary.kill()
    assert cluster.primary().call("GET", "counter") == "1000000000001"


def test_a_node_reports_a_logged_command_that_fails_and_is_refilled(lab):
    cluster = lab.cluster(proxies=0, node={"audit_period_milliseconds": 0})
    primary, (replica,) = cluster.primary(), cluster.replicas()
    primary.call("SET", "counter", "1000000000000")
    replica.call("SAVE")
    primary.call("INCR", "counter")
    replica.kill()
    alter_snapshot(replica, b"1000000000000", b"no number now")

    cluster.start()
    assert "1 of the log's commands failed at start-up" in replica.log()
    assert replica.info("stats")["copy_differences"] == 1
    assert replica.call("GET", "counter") == "1000000000001"


def test_a_key_altered_on_a_replica_is_found_and_healed(lab):
    cluster = lab.cluster(proxies=0, node={"audit_period_milliseconds": 10})
    primary, (replica,) = cluster.primary(), cluster.replicas()
    run_all(primary, [("SET", f"key:{n}", n) for n in range(5000)])
    primary.call("SET", "altered", "the true value")
    alter_replica(cluster, replica, b"the true value", b"something else")

    wait_until(lambda: replica.call("GET", "altered") == "the true value", "the key to heal")
    cluster.wait_ready()
    assert 'key "altered" differs' in primary.log()
    assert "this copy differs from its primary's" in replica.log()
    assert metrics(replica)["picket_copy_differences_total"] == 1
    wait_until(
        lambda: 'key "altered" differs' in cluster.admin("status", check=False).stdout,
        "a line in status",
    )


def test_audits_find_nothing_under_writes_snapshots_and_hand_overs(lab):
    cluster = lab.cluster(replicas=2, node={"audit_period_milliseconds": 1})
    run_all(cluster.proxy, [("HSET", "large", n, n) for n in range(5000)])
    with Ledger(cluster.proxy.connect, pause=0) as ledger:
        for round in range(3):
            run_all(cluster.proxy, [("SET", f"brief:{n}", round, "PX", n + 1) for n in range(300)])
            cluster.primary().call("SAVE")
            assert "Every replica equals its primary" in cluster.admin("verify").stdout
            ledger.wait_for_writes()
            cluster.admin("failover", "shard0")
            cluster.wait_ready()
    ledger.verify()
    assert [node.info("stats")["copy_differences"] for node in cluster.nodes] == [0, 0, 0]


def test_verify_names_every_key_that_differs(lab):
    cluster = lab.cluster(shards=2, node={"audit_period_milliseconds": 0})
    run_all(cluster.proxy, [("SET", f"key:{n}", n) for n in range(20_000)])
    # Slots 3300 and 7365 are both shard0's, and many probes apart.
    run_all(cluster.proxy, [("SET", "{b}altered", "the true value"), ("SET", "{c}original", 1)])
    assert "20002 keys" in cluster.admin("verify").stdout
    (replica,) = cluster.replicas("shard0")
    replica.call("SAVE")
    replica.stop()
    alter_snapshot(replica, b"the true value", b"something else")
    alter_snapshot(replica, b"{c}original", b"{c}imposter")
    cluster.start()

    done = cluster.admin("verify", check=False)
    assert done.returncode == 1 and "3 differences" in done.stderr
    assert [
        line.partition(", key ")[2] for line in done.stdout.splitlines() if ", key " in line
    ] == [
        '"{b}altered" differs',
        '"{c}imposter" is only on the replica',
        '"{c}original" is missing from the replica',
    ]
    wait_until(lambda: cluster.admin("verify", check=False).returncode == 0, "the copy to heal")


def test_verify_fails_when_it_cannot_check_a_replica(lab):
    cluster = lab.cluster(replicas=2, proxies=0)
    missing = cluster.replicas()[0]
    missing.kill()
    done = cluster.admin("verify", check=False)
    assert done.returncode == 1 and f"{missing.address} was not checked" in done.stdout


def test_verify_takes_a_standalone_node_and_its_replicas(lab):
    primary = lab.node()
    alone = picket("verify", "--node", primary.address, check=False)
    assert alone.returncode == 1 and "no replica" in alone.stderr
    replica = lab.node(replicaof=["127.0.0.1", primary.port])
    primary.call("SET", "key", "value")
    assert primary.call("WAIT", 1, 60_000) == 1
    assert "Every replica equals" in picket("verify", "--node", primary.address).stdout
    assert replica.info("stats")["copy_differences"] == 0
