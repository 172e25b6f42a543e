"""REPLICAOF between standalone nodes: how a replica is brought up to date, and kept there."""

import os

import pytest

from tests.harness import Ledger, wait_until
from tests.harness.relay import Relay

NO_LOG = {"appendonly": False, "save": ""}


def fill(node, count, size=1000, prefix="key"):
    with node.connect() as connection:
        connection.pipeline(
            ("SET", f"{prefix}:{n}", os.urandom(size // 2).hex()) for n in range(count)
        )


def contents(node):
    with node.connect() as connection:
        keys = sorted(connection.call("KEYS", "*"))
        return dict(zip(keys, connection.pipeline(("GET", key) for key in keys), strict=True))


def wait_equal(primary, replica):
    def caught_up():
        own, theirs = replica.info("replication"), primary.info("replication")
        fields = ("master_replid", "master_repl_offset")
        return own["master_link_status"] == "up" and all(own[f] == theirs[f] for f in fields)

    wait_until(caught_up, "the replica to catch up")
    assert contents(replica) == contents(primary)


def syncs(node):
    """Snapshot syncs, and partial ones."""
    stats = node.info("stats")
    return stats["sync_full"], stats["sync_partial_ok"]


def follow(replica, port):
    assert replica.call("REPLICAOF", "127.0.0.1", port) == "OK"
    return replica


def test_a_replica_copies_follows_and_can_be_promoted(lab):
    primary, replica = lab.node(**NO_LOG), lab.node(**NO_LOG)
    fill(primary, 10)
    replica.call("SET", "replaced", 1)
    wait_equal(primary, follow(replica, primary.port))
    with primary.connect() as writer, replica.connect() as reader:
        writer.pipeline([("SELECT", 3), ("MULTI",), ("INCR", "n"), ("INCR", "n"), ("EXEC",)])
        assert writer.call("WAIT", 1, 0) == 1
        assert writer.call("WAIT", 2, 20) == 1
        assert reader.pipeline([("SELECT", 3), ("GET", "n")]) == ["OK", "2"]
        assert reader.error("SET", "n", 0).startswith("READONLY")
        assert reader.call("ROLE")[:4] == ["slave", "127.0.0.1", primary.port, "connected"]
        assert writer.call("ROLE")[2][0][:2] == ["127.0.0.1", str(replica.port)]
        reader.call("SUBSCRIBE", "news")
        writer.call("PUBLISH", "news", "hello")
        assert reader.read() == ["message", "news", "hello"]

    assert replica.call("REPLICAOF", "NO", "ONE") == "OK"
    replica.call("SET", "newer", 1)
    wait_equal(replica, follow(primary, replica.port))
    assert syncs(replica) == (0, 1)


@pytest.mark.parametrize(
    ("log", "missed", "expected"),
    [(False, 10, (1, 1)), (False, 500, (2, 0)), (True, 500, (1, 1))],
    ids=["from the backlog", "by snapshot", "from the log"],
)
def test_a_replica_that_missed_writes_catches_up(lab, log, missed, expected):
    primary = lab.node(appendonly=log, save="", repl_backlog_size="64kb")
    replica = lab.node(**NO_LOG)
    wait_equal(primary, follow(replica, primary.port))
    follow(replica, lab.ports.take())
    wait_until(lambda: primary.info("replication")["connected_slaves"] == 0)
    fill(primary, missed)
    wait_equal(primary, follow(replica, primary.port))
    assert syncs(primary) == expected


def test_either_side_restarts_without_a_snapshot(lab):
    primary = lab.node()
    replica = lab.node(replicaof=["127.0.0.1", primary.port])
    fill(primary, 10)
    wait_equal(primary, replica)
    replica.kill()
    fill(primary, 20)
    wait_equal(primary, replica.start())
    assert syncs(primary) == (1, 1)
    fill(primary.restart(kill=True), 30)
    wait_equal(primary, replica)
    assert syncs(primary) == (0, 1)


def test_a_node_past_the_fork_point_takes_a_snapshot(lab):
    first, second = lab.node(), lab.node()
    wait_equal(first, follow(second, first.port))
    second.call("REPLICAOF", "NO", "ONE")
    first.call("SET", "abandoned", 1)
    fill(second, 10)
    wait_equal(second, follow(first, second.port))
    assert syncs(second) == (1, 0)


def test_a_write_larger_than_the_backlog_needs_no_new_sync(lab):
    primary, replica = lab.node(**NO_LOG, repl_backlog_size="16kb"), lab.node(**NO_LOG)
    wait_equal(primary, follow(replica, primary.port))
    fill(primary, 2, size=3_000_000)
    wait_equal(primary, replica)
    assert syncs(primary) == (1, 0)


@pytest.mark.parametrize("log", [False, True], ids=["spilled", "logged"])
def test_a_small_backlog_a_slow_link_and_constant_writes_take_one_snapshot(lab, log):
    primary = lab.node(appendonly=log, save="", repl_backlog_size="1mb")
    replica = lab.node(**NO_LOG)
    fill(primary, 2000)
    with Relay(lab.ports.take(), primary.port) as relay, Ledger(primary.connect) as ledger:
        relay.bytes_per_second = 1e6
        follow(replica, relay.port)
        wait_until(lambda: syncs(primary) == (1, 0))
        relay.stall()
        memory = primary.info("memory")["used_memory"]
        for _ in range(4):
            fill(primary, 2000)
        assert primary.info("memory")["used_memory"] < memory + 2e6
        assert primary.info("replication")["repl_backlog_histlen"] <= 1 << 20
        relay.bytes_per_second = None
        relay.heal()
        ledger.wait_for_writes()
        ledger.__exit__()
        wait_equal(primary, replica)
    assert syncs(primary) == (1, 0)


def test_a_replica_that_dies_while_it_receives_a_snapshot_keeps_its_data(lab):
    primary, replica = lab.node(**NO_LOG), lab.node()
    replica.call("SET", "own", 1)
    fill(primary, 3000)
    with Relay(lab.ports.take(), primary.port) as relay:
        relay.bytes_per_second = 4e5
        follow(replica, relay.port)
        wait_until(lambda: replica.info("replication").get("master_sync_read_bytes"))
        relay.stall()
        memory = primary.info("memory")["used_memory"]
        fill(primary, 3000)
        assert primary.info("memory")["used_memory"] < memory * 1.1
        replica.kill()
    wait_until(lambda: primary.info("replication")["connected_slaves"] == 0)
    assert contents(replica.start()) == {"own": "1"}


def test_a_snapshot_is_cancelled_when_its_replica_dies(lab):
    primary = lab.node(**NO_LOG)
    primary.call("EVAL", "for n = 1, 300000 do redis.call('SET', n, n) end", 0)
    replica = lab.node(**NO_LOG, replicaof=["127.0.0.1", primary.port], start=False)

    def dies_before_the_snapshot_is_saved():
        begun, saved = syncs(primary)[0], primary.log().count("saved a snapshot")
        replica.spawn()
        while syncs(primary)[0] == begun:
            assert replica.running
        replica.kill()
        wait_until(lambda: primary.info("persistence")["snapshot_in_progress"] == 0)
        return primary.log().count("saved a snapshot") == saved

    wait_until(dies_before_the_snapshot_is_saved)
    wait_until(lambda: not list(primary.dir.glob("picket-temp-*")), "the unfinished file to go")


def test_noreplicas_never_stops_a_script_halfway(lab):
    primary = lab.node(**NO_LOG, min_replicas_to_write=1, busy_reply_threshold=1)
    replica = follow(lab.node(**NO_LOG), primary.port)
    wait_equal(primary, replica)
    script = """redis.call('SET', 'first', 1)
                while redis.call('INFO', 'replication'):find('connected_slaves:1') do end
                return redis.call('SET', 'second', 2)"""
    with primary.connect() as client, primary.connect() as other:
        client.send("EVAL", script, 0)
        wait_until(lambda: str(other.pipeline([("PING",)])[0]).startswith("BUSY"))
        replica.kill()
        assert client.read() == "OK"
        assert client.error("SET", "third", 3).startswith("NOREPLICAS")


def test_waitaof_counts_fsynced_copies(lab):
    primary = lab.node(appendfsync="no")
    for replica in (lab.node(appendfsync="always"), lab.node(**NO_LOG)):
        wait_equal(primary, follow(replica, primary.port))
    with primary.connect() as connection:
        connection.call("SET", "k", "v")
        assert connection.call("WAITAOF", 1, 1, 0) == [1, 1]
        assert connection.call("WAITAOF", 0, 2, 20) == [1, 1]
    with replica.connect() as connection:
        assert "replica instances" in connection.error("WAITAOF", 0, 0, 0)


def test_a_wrong_password_is_reported_and_the_right_one_works(lab):
    primary = lab.node(**NO_LOG, requirepass="right")
    replica = follow(lab.node(**NO_LOG, masterauth="wrong"), primary.port)
    wait_until(lambda: "WRONGPASS" in replica.log())
    replica.call("CONFIG", "SET", "masterauth", "right")
    wait_equal(primary, replica)


def test_bad_handshakes_change_nothing(node, client):
    assert client.error("REPLICAOF", "127.0.0.1", "port") == "ERR Invalid master port"
    assert "version 1" in client.error("PICKET", "FOLLOW", 99)
    assert "only a primary" in client.error("PICKET", "EPOCH", 9, "a" * 40, 0)
    assert client.call("PICKET", "FOLLOW", 1) == "OK"
    client.send("PING")
    assert client.is_closed()
    assert node.call("ROLE") == ["master", 0, []]
