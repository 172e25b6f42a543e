"""`replica-read-only no`: writes that stay on one replica."""

import pytest

from tests.harness import picket, wait_until
from tests.harness.compare import assert_same_replies, requests_in

QUICK = {"audit_period_milliseconds": 5, "save": ""}


def offset(server):
    return server.info("replication")["master_repl_offset"]


def catch_up(replica, primary):
    def is_level():
        linked = replica.info("replication")["master_link_status"] == "up"
        return linked and offset(replica) == offset(primary)

    wait_until(is_level, f"{replica} to catch up")
    return replica


def follower(lab, primary, **settings):
    return catch_up(lab.node(replicaof=["127.0.0.1", primary.port], **QUICK | settings), primary)


@pytest.fixture
def primary(lab):
    return lab.node(**QUICK)


@pytest.fixture
def replica(lab, primary):
    return follower(lab, primary, replica_read_only=False)


def test_it_takes_what_redis_takes(lab, node):
    requests = requests_in(f"""
        replicaof 127.0.0.1 {lab.node(start=False).port}
        set a 1
        config set slave-read-only no
        config get replica-read-only
        set a 1
        eval "return redis.call('incr', 'a')" 0
        multi
        rpush l x y
        blpop l 0
        exec
        config set replica-read-only yes
        del a
        get a
    """)
    requests.insert(5, ["EVAL", "#!lua\nreturn redis.call('incr', 'a')", 0])
    assert_same_replies(node, lab.peer("redis"), requests)


def test_its_writes_reach_no_other_node_and_cause_no_resync(lab, primary, replica):
    below = follower(lab, replica)
    primary.call("SET", "shared", 1)
    with replica.connect() as call:
        call.pipeline([["SET", "own", 1], ["SELECT", 2], ["RPUSH", "own", 1]])
    assert replica.info("replication")["slave_read_only"] == 0
    wait_until(lambda: primary.info("stats")["sync_partial_ok"] == 1, "it to decline audits")
    primary.call("INCR", "shared")
    assert catch_up(replica, primary).call("MGET", "shared", "own") == ["2", "1"]
    assert catch_up(below, primary).call("MGET", "shared", "own") == ["2", None]
    assert picket("verify", "--node", primary.address, check=False).returncode != 0

    replica.call("SAVE")
    replica.call("SET", "unsaved", 1)
    primary.call("INCR", "shared")
    catch_up(replica, primary).restart(kill=True)
    assert catch_up(replica, primary).call("MGET", "shared", "own", "unsaved") == ["3", "1", None]
    assert replica.info("replication")["replica_has_own_writes"] == 1
    assert primary.info("stats")["sync_full"] == 1
    assert [node.info("stats")["copy_differences"] for node in (replica, below)] == [0, 0]


def test_it_expires_its_own_keys_and_no_others(lab):
    primary = lab.node(enable_debug_command="yes")
    primary.call("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    replica = follower(lab, primary, replica_read_only=False)
    for key in ("theirs", "reused"):
        primary.call("SET", key, "old", "PX", 1)
    wait_until(lambda: catch_up(replica, primary).call("EXISTS", "theirs", "reused") == 0)
    with replica.connect() as call:
        assert call("RPUSH", "reused", "new") == 1
        call("SET", "own", 1, "PX", 1)
        call("HSETEX", "hash", "PX", 1, "FIELDS", 1, "f", "v")
        wait_until(lambda: call("DBSIZE") == 2)
        call.pipeline([["SET", "saved", 1, "PX", 500], ["SAVE"]])
    replica.restart(kill=True)
    wait_until(lambda: replica.call("DBSIZE") == 2)


def test_a_write_of_the_primary_that_its_own_stand_in_the_way_of_refills_it(primary, replica):
    replica.call("MSET", "list", "text", "own", 1)
    primary.call("RPUSH", "list", "a")
    wait_until(lambda: replica.call("LRANGE", "list", 0, -1) == ["a"])
    assert replica.call("EXISTS", "own") == 0
    assert replica.info("replication")["replica_has_own_writes"] == 0


def test_a_promotion_makes_its_writes_durable_and_refills_the_others(lab, primary, replica):
    below, beside = follower(lab, replica), follower(lab, primary)
    replica.call("SET", "n", 5)
    replica.call("REPLICAOF", "NO", "ONE")
    assert replica.call("INCR", "n") == 6
    beside.call("REPLICAOF", "127.0.0.1", replica.port)
    for node in (below, beside):
        wait_until(lambda node=node: node.call("GET", "n") == "6")
        assert node.info("stats")["copy_differences"] == 0


def test_writes_after_a_promotion_are_replayed_on_top_of_its_own(replica):
    replica.call("SET", "n", 5)
    replica.call("REPLICAOF", "NO", "ONE")
    replica.call("INCR", "n")
    assert replica.restart(kill=True, replicaof=None).call("GET", "n") == "6"


def test_with_sentinels_a_replica_stays_read_only(lab):
    cluster = lab.cluster(sentinels=1, proxies=0, node={"replica_read_only": False})
    [replica] = cluster.replicas()
    assert replica.connect().error("SET", "k", 1).startswith("READONLY")
    assert replica.info("replication")["slave_read_only"] == 1
    assert "replica-read-only has no effect with sentinels" in replica.log()
