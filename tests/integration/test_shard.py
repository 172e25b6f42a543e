"""A shard under a writing client, through crashes, partitions and planned hand-overs."""

import signal
from contextlib import ExitStack, suppress

import pytest

from tests.harness import Ledger, ReplyError, wait_until
from tests.harness.memory_cap import capped
from tests.harness.relay import Relay


def direct_ledger(cluster):
    """Writes to whichever node says that it is the primary, as a plain client would."""

    def connect():
        for node in (node for node in cluster.nodes if node.running):
            with suppress(OSError):
                if node.call("ROLE")[0] == "master":
                    return node.connect()
        raise ConnectionError("no node is a primary")

    return Ledger(connect)


def wait_for_role(node, role):
    wait_until(lambda: node.call("ROLE")[0] == role, f"{node} to be a {role}")


def is_unacknowledged(connection):
    """Whether the request just sent ends in an error or a closed connection."""
    try:
        return isinstance(connection.read(), ReplyError)
    except ConnectionError:
        return True


def test_twenty_planned_failovers_lose_nothing_and_need_no_snapshot(lab):
    cluster = lab.cluster(proxies=0)
    with direct_ledger(cluster) as ledger:
        for _ in range(20):
            ledger.wait_for_writes(5)
            cluster.admin("failover", "shard0")
        ledger.wait_for_writes(5)
    ledger.verify()
    assert sum(node.info("stats")["sync_full"] for node in cluster.nodes) == 1


def test_a_primary_cut_off_with_a_client_acknowledges_nothing(lab):
    cluster = lab.cluster(proxies=0, start=False, down_after_milliseconds=1000)
    old, new = cluster.nodes
    with ExitStack() as stack:

        def relay(port, target):
            return stack.enter_context(Relay(port, target))

        # The first node reaches the others, and is reached, only through relays.
        front = lab.ports.take()
        outward = [relay(lab.ports.take() + 3100, s.port + 3100) for s in cluster.sentinels]
        relays = [relay(front, old.port), relay(front + 3100, old.port + 3100), *outward]
        old.settings["announce_port"] = front
        old.settings["sentinels"] = ",".join(f"127.0.0.1:{r.port - 3100}" for r in outward)
        for server in [*cluster.sentinels, old]:
            server.start()
        wait_for_role(old, "master")
        new.start()
        wait_until(lambda: new.call("ROLE")[3] == "connected")
        old.call("SET", "k", "before")

        writer = stack.enter_context(old.connect())
        reader = stack.enter_context(old.connect())
        for each in relays:
            each.stall()
        writer.send("SET", "doomed", 1)
        wait_for_role(new, "master")
        new.call("SET", "k", "after")
        reader.send("GET", "k")
        assert old.call("ROLE")[0] == "master"
        for each in relays:
            each.heal()
        assert is_unacknowledged(writer)
        assert is_unacknowledged(reader)
        wait_until(lambda: old.call("MGET", "k", "doomed") == ["after", None])


@pytest.mark.parametrize("disk", ["kept", "wiped", "none"])
def test_a_killed_primary_returns_as_a_replica(lab, disk):
    cluster = lab.cluster(proxies=0, node={"appendonly": disk != "none", "save": ""})
    old, (new,) = cluster.primary(), cluster.replicas()
    with direct_ledger(cluster) as ledger:
        ledger.wait_for_writes()
        old.wipe() if disk == "wiped" else old.kill()
        old.start()
        wait_for_role(new, "master")
        ledger.wait_for_writes()
        wait_until(lambda: old.call("ROLE")[3] == "connected")
    ledger.verify(new.connect)
    ledger.verify(old.connect)


def test_a_frozen_primary_acknowledges_nothing_on_thawing(lab):
    cluster = lab.cluster(down_after_milliseconds=1000)
    old = cluster.primary()
    with Ledger(cluster.proxy.connect) as ledger, old.connect() as stranded:
        ledger.wait_for_writes()
        old.pause()
        stranded.send("SET", "doomed", 1)
        ledger.wait_for_writes()
        old.resume()
        assert is_unacknowledged(stranded)
        cluster.wait_ready()
    ledger.verify()
    assert ledger.errors == []
    assert cluster.proxy.call("GET", "doomed") is None


def test_a_rolling_restart_hands_over_and_loses_nothing(lab):
    cluster = lab.cluster(proxies=0, down_after_milliseconds=2000)
    first = cluster.primary()
    with direct_ledger(cluster) as ledger:
        for server in [*cluster.replicas(), first, *cluster.sentinels]:
            ledger.wait_for_writes(10)
            server.stop()
            ledger.wait_for_writes(10)
            cluster.start()
    ledger.verify()
    assert "handing over" in first.log()
    assert first.call("ROLE")[0] == "slave"


def test_a_demoted_primary_closes_its_clients_so_that_they_look_again(lab):
    cluster = lab.cluster(proxies=0)
    old = cluster.primary()
    with old.connect() as idle:
        idle.call("SET", "k", 1)
        with suppress(ConnectionError):
            old.call("FAILOVER")
        assert idle.is_closed()
    with old.connect() as again:
        assert again.error("SET", "k", 2).startswith("READONLY")


def test_a_long_script_is_no_failure(lab):
    cluster = lab.cluster(proxies=0, down_after_milliseconds=2000)
    primary = cluster.primary()
    epoch = primary.info("replication")["repl_epoch"]
    spin = """local function now() local t = redis.call('TIME') return t[1] + t[2] / 1e6 end
              local stop = now() + 3
              while now() < stop do end
              return redis.call('INCR', 'runs')"""
    assert primary.call("EVAL", spin, 0) == 1
    assert primary.info("replication")["repl_epoch"] == epoch
    assert "left the in-sync set" not in primary.log()


def test_alone_a_primary_fsyncs_before_it_answers_or_refuses_if_told_to(lab):
    cluster = lab.cluster(proxies=0, node={"appendfsync": "no"})
    primary, (replica,) = cluster.primary(), cluster.replicas()
    replica.kill()
    with primary.connect() as client:
        client.call("SET", "k", 1)
        written = primary.info("replication")["master_repl_offset"]
        assert primary.info("persistence")["aof_synced_offset"] == written
        client.call("CONFIG", "SET", "min-replicas-to-write", 1)
        assert client.error("SET", "k", 2).startswith("NOREPLICAS")
        assert client.call("GET", "k") == "1"
        cluster.start()
        wait_until(lambda: client.call("SET", "k", 3))


def test_the_gate_holds_output_up_to_its_limit_and_async_holds_none(lab):
    limit = 100_000
    settings = {"held_output_limit": limit}
    cluster = lab.cluster(proxies=0, down_after_milliseconds=60_000, node=settings, start=False)
    for node in cluster.nodes:
        capped(node)
    primary, (replica,) = cluster.start().primary(), cluster.replicas()
    value = "x" * 1000
    primary.call("SET", "k", value)
    replica.pause()
    with primary.connect() as client:
        for _ in range(3000):
            client.send("GETSET", "k", value[:10])
            client.send("SETRANGE", "k", 999, "x")
        wait_until(lambda: primary.info("memory")["mem_held_output"] >= limit)
        assert primary.info("memory")["mem_held_output"] < 1_500_000
        primary.call("CONFIG", "SET", "durability", "async")
        assert [client.read() for _ in range(6000)][-1] == 1000


def test_one_clean_disk_restarts_the_shard(lab):
    cluster = lab.cluster(proxies=0)
    primary, (replica,) = cluster.primary(), cluster.replicas()
    primary.call("SET", "k", "v")
    for sentinel in cluster.sentinels:
        sentinel.kill()
    primary.kill()
    replica.signal(signal.SIGTERM)
    assert replica.wait_exit() == 0
    for server in [*cluster.sentinels, replica]:
        server.start()
    wait_for_role(replica, "master")
    assert replica.call("GET", "k") == "v"


def test_killing_every_process_loses_nothing(lab):
    cluster = lab.cluster(replicas=2, proxies=0)
    with direct_ledger(cluster) as ledger:
        ledger.wait_for_writes()
        cluster.kill()
        cluster.start()
        ledger.wait_for_writes()
    ledger.verify()
