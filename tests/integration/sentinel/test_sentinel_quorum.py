"""Forming, replacing and recovering the sentinels themselves.

PICKET_FORMINGS=50 repeats the random start that many times.
"""

import os
import random
import socket

import pytest

from tests.harness import Ledger, picket, wait_until


def has_voters(cluster, count):
    """Every running sentinel has the same commit, in which exactly they are the voters."""
    running = [s for s in cluster.sentinels if s.running]
    views = [s.info("sentinel") for s in running]
    listed = {other["runid"] for other in others_of(running[0])}
    return (
        len({view["topology_version"] for view in views}) == 1
        and all(view["sentinel_voters"] == count for view in views)
        and listed == {s.call("SENTINEL", "MYID") for s in running[1:]}
    )


def others_of(sentinel):
    with sentinel.connect(protocol=3) as connection:
        return connection.call("SENTINEL", "SENTINELS", "shard0")


def check_failover_keeps(cluster, key):
    old = cluster.wait_ready().primary()
    old.call("SET", key, "kept")
    old.kill()
    assert wait_until(lambda: cluster.primary().call("GET", key)) == "kept"
    old.start()
    cluster.wait_ready()


def fails_to_start(server, **settings):
    """Returns what the server said."""
    before = dict(server.settings)
    server.settings |= settings
    assert server.spawn().wait_exit() == 1
    server.settings = before
    return server.log_tail(3)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PICKET_FORMINGS", "3"))))
def test_any_start_order_gives_each_shard_one_primary(lab, seed):
    cluster = lab.cluster(shards=2, start=False)
    servers = cluster.servers
    chance = random.Random(seed)
    chance.shuffle(servers)
    for server in servers:
        server.spawn()
        if chance.random() < 0.3:
            server.wait_ready()
    cluster.wait_ready()
    primaries = [node.shard for node in cluster.nodes if node.call("ROLE")[0] == "master"]
    assert primaries == ["shard0", "shard1"]


def test_a_sentinel_that_missed_two_failovers_starts_first(lab):
    cluster = lab.cluster(proxies=0)
    behind = cluster.sentinels[0]
    behind.kill()
    check_failover_keeps(cluster, "first")
    check_failover_keeps(cluster, "second")
    epoch = cluster.status()["shards"][0]["epoch"]
    cluster.kill()

    behind.start()
    for node in cluster.nodes:
        node.start()
    assert behind.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "shard0") is None
    cluster.start()
    assert cluster.status()["shards"][0]["epoch"] > epoch
    assert cluster.primary().call("MGET", "first", "second") == ["kept", "kept"]


def test_every_sentinel_is_replaced_by_a_blank_one_five_times(lab):
    cluster = lab.cluster(proxies=0)
    for sentinel in cluster.sentinels * 5:
        sentinel.wipe()
        sentinel.start()
        wait_until(lambda: has_voters(cluster, 3))
    cluster.leader().kill()
    check_failover_keeps(cluster, "k")


def test_five_sentinels_grown_from_three_survive_the_loss_of_two(lab):
    cluster = lab.cluster(proxies=0)
    ports = [lab.ports.take(), lab.ports.take()]
    peers = ",".join([cluster.sentinel_addresses, *(f"127.0.0.1:{port}" for port in ports)])
    cluster.sentinels += [lab.sentinel(port=port, peers=peers, shards="shard0") for port in ports]
    wait_until(lambda: has_voters(cluster, 5))
    gone = cluster.sentinels[:2]
    for sentinel in gone:
        sentinel.kill()
    check_failover_keeps(cluster, "k")
    for sentinel in gone:
        cluster.admin("forget", sentinel.address)
    wait_until(lambda: has_voters(cluster, 3))


def test_shards_serve_with_every_sentinel_down(lab):
    cluster = lab.cluster()
    primary = cluster.primary()
    with Ledger(cluster.proxy.connect) as ledger:
        for sentinel in cluster.sentinels:
            sentinel.kill()
        ledger.wait_for_writes(200)
        cluster.start()
        ledger.wait_for_writes()
    ledger.verify()
    assert not ledger.errors
    assert cluster.primary() is primary


def test_status_warns_when_every_sentinel_seems_up_but_none_leads(lab):
    # A leader is missed within seconds, but silent sentinels count as up for this long.
    cluster = lab.cluster(proxies=0, down_after_milliseconds=60_000)
    wait_until(lambda: cluster.admin("status", check=False).stderr == "")
    for sentinel in cluster.sentinels[1:]:
        sentinel.pause()
    warning = "No sentinel leads, so there can be no failover until one is elected.\n"
    wait_until(lambda: cluster.admin("status", check=False).stderr == warning)
    for sentinel in cluster.sentinels[1:]:
        sentinel.resume()
    wait_until(lambda: cluster.admin("status", check=False).stderr == "")


def test_a_frozen_primary_is_replaced_although_the_leader_froze_with_it(lab):
    cluster = lab.cluster(proxies=0, down_after_milliseconds=1000)
    old, leader = cluster.primary(), cluster.leader()
    old.call("SET", "k", "kept")
    leader.pause()
    old.pause()
    assert wait_until(lambda: cluster.primary().call("GET", "k")) == "kept"
    leader.resume()
    old.resume()
    cluster.wait_ready()


def test_one_survivor_recovers_with_what_the_nodes_remember(lab):
    cluster = lab.cluster(proxies=0)
    survivor, *lost = cluster.sentinels
    survivor.kill()
    wait_until(lambda: any(s.info()["sentinel_role"] == "leader" for s in lost))
    check_failover_keeps(cluster, "first")
    assert "still leads a majority" in fails_to_start(survivor, force_new_quorum=True)

    primary, (replica,) = cluster.primary(), cluster.replicas()
    for sentinel in lost:
        sentinel.wipe()
    replica.pause()
    assert "--accept-data-loss" in fails_to_start(survivor, force_new_quorum=True)
    replica.resume()
    survivor.start(force_new_quorum=True)
    assert cluster.start().primary() is primary
    wait_until(lambda: has_voters(cluster, 3))
    check_failover_keeps(cluster, "second")


def test_data_loss_needs_an_operator(lab):
    cluster = lab.cluster(proxies=0)
    primary, (replica,) = cluster.primary(), cluster.replicas()
    primary.call("SET", "old", 1)
    replica.stop()
    primary.call("SET", "new", 1)
    primary.kill()
    replica.start()
    refusal = cluster.admin("failover", "shard0", check=False)
    assert refusal.returncode != 0
    assert "--accept-data-loss" in refusal.stderr
    wait_until(
        lambda: (
            not cluster.admin("failover", "shard0", "--accept-data-loss", check=False).returncode
        )
    )
    assert wait_until(lambda: cluster.primary().call("MGET", "old", "new")) == ["1", None]


def test_a_node_of_another_cluster_on_a_reused_address_is_refused(lab):
    ours, theirs = (lab.cluster(sentinels=1, proxies=0) for _ in range(2))
    ours.primary().call("SET", "owner", "ours")
    theirs.primary().call("SET", "owner", "theirs")
    gone, stranger = ours.replicas()[0], theirs.replicas()[0]
    gone.kill()
    stranger.restart(port=gone.port)
    wait_until(lambda: f"Refusing the process at {gone.address}" in ours.sentinels[0].log())
    assert theirs.wait_ready().replicas()[0].call("GET", "owner") == "theirs"
    assert [node["up"] for node in ours.status()["shards"][0]["nodes"]].count(True) == 1

    stranger.restart(sentinels=ours.sentinel_addresses)
    wait_until(lambda: "Refusing the sentinel" in stranger.log())
    assert ours.primary().call("GET", "owner") == "ours"


def test_a_sentinel_that_cannot_start_says_why(lab):
    (sentinel,) = lab.cluster(shards=1, sentinels=1, start=False).sentinels
    with socket.create_server(("127.0.0.1", sentinel.port + 3100)):
        assert "control port" in fails_to_start(sentinel)
    sentinel.start()
    second = picket(
        *("sentinel", "--port", lab.ports.take(), "--dir", sentinel.dir),
        *("--bind", "127.0.0.1", "--peers", sentinel.address, "--shards", "s"),
        check=False,
    )
    assert "another sentinel is using" in second.stderr
    sentinel.stop()

    state = sentinel.dir / "sentinel.state"
    damaged = state.read_bytes()[:-1]
    state.write_bytes(damaged)
    assert "checksum does not match" in fails_to_start(sentinel)
    assert state.read_bytes() == damaged


def test_a_sentinel_that_cannot_form_a_cluster_says_what_is_missing(lab):
    cluster = lab.cluster(start=False, down_after_milliseconds=100)
    first = cluster.sentinels[0].start()
    stray = lab.sentinel(peers=cluster.sentinel_addresses, shards="s", down_after_milliseconds=100)
    wait_until(lambda: f"no word from {cluster.sentinels[1].address}" in first.log())
    wait_until(lambda: "none of the addresses in peers leads to it" in stray.log())
