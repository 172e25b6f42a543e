"""picket mirror."""

import time

import pytest
import redis

from tests.harness import PICKET, picket, wait_until
from tests.harness.certificates import Authority
from tests.harness.server import as_flags
from tests.integration.persistence.redis_cluster import RedisCluster
from tests.integration.persistence.samples import FAR, assert_same, contents, fill, run_all
from tests.integration.security.test_tls import encrypt, tls_cluster

from .bank import Bank
from .tools import start, wait_until_mirrored


def mirror(lab, cluster, target):
    return start(lab, cluster, "mirror", "--to", target.address)


def cut_over(cluster, target, *more, **options):
    return cluster.admin("mirror", "--to", target.address, "--cut-over", *more, **options)


@pytest.mark.parametrize("kind", ["picket", "node", "debian", "redis", "valkey"])
def test_a_target_equals_the_source_after_the_cut_over(lab, kind):
    cluster = lab.cluster(2, 0)
    makers = {"picket": lambda: lab.cluster(3, 0).proxy, "node": lab.node}
    target = makers.get(kind, lambda: lab.peer(kind))()
    has_field_deadlines = kind in ("picket", "node", "redis")
    fill(cluster.proxy, field_deadlines=has_field_deadlines)
    process = mirror(lab, cluster, target)
    wait_until_mirrored(cluster.proxy, target)
    run_all(cluster.proxy, [("SELECT", 3), ("SET", "gone", 1), ("SWAPDB", 3, 4), ("FLUSHALL",)])
    fill(cluster.proxy, field_deadlines=has_field_deadlines)
    run_all(cluster.proxy, [("RENAME", "list", "other"), ("SELECT", 9), ("FLUSHDB",)])
    process.stop()
    assert target.call("EXISTS", "other", "picket:mirror") == 2
    cut_over(cluster, target)
    assert_same(contents(target), contents(cluster.proxy))
    cluster.admin("verify", "--against", target.address)


@pytest.mark.parametrize("kind", ["picket", "redis"])
def test_a_stream_s_history_and_producers_are_mirrored(lab, kind):
    cluster = lab.cluster(1, 0)
    target = lab.cluster(2, 1).proxy if kind == "picket" else lab.peer(kind)
    process = mirror(lab, cluster, target)
    wait_until_mirrored(cluster.proxy, target)
    request = ("XADD", "stream", "IDMP", "producer", "request", "*", "field", 1)
    first = cluster.proxy.call(*request)
    run_all(
        cluster.proxy,
        [
            request,
            *(("XADD", "stream", f"{2**50}-{n}", "field", n) for n in range(5)),
            ("XDEL", "stream", f"{2**50}-0"),
            ("XGROUP", "CREATE", "stream", "group", 0),
            ("XREADGROUP", "GROUP", "group", "reader", "COUNT", 1, "STREAMS", "stream", ">"),
            ("XREADGROUP", "GROUP", "group", "reader", "NOACK", "STREAMS", "stream", ">"),
            ("XTRIM", "stream", "MAXLEN", 2, "ACKED"),
        ],
    )
    process.stop()
    cut_over(cluster, target)
    assert_same(contents(target), contents(cluster.proxy))
    assert target.call(*request) == first


def test_a_standby_takes_no_other_writes_and_expires_nothing(lab):
    cluster, standby = lab.cluster(1, 0), lab.cluster(2, 1)
    process = mirror(lab, cluster, standby.proxy)
    wait_until_mirrored(cluster.proxy, standby.proxy)
    soon = int(time.time() * 1000) + 1500
    dump = cluster.proxy.call("DUMP", "beacon")
    run_all(
        cluster.proxy,
        [
            ("SET", "a", 1, "PXAT", soon),
            ("PSETEX", "b", 1500, 1),
            ("MSETEX", 1, "c", 1, "PX", 1500),
            ("RESTORE", "d", 1500, dump),
            ("INCREX", "e", "PX", 1500),
            ("SET", "f", 1),
            ("GETEX", "f", "PX", 1500),
            ("HSETEX", "g", "PXAT", soon, "FIELDS", 1, "field", 1),
            ("SET", "stays", 1, "PXAT", FAR),
        ],
    )
    process.stop()
    run_all(
        cluster.proxy,
        [*(("PERSIST", key) for key in "abc"), ("HPERSIST", "g", "FIELDS", 1, "field")],
    )
    standby.admin("failover", "shard0")
    standby.admin("move", "--slots", "0-5000", "--to", "shard1")
    wait_until(lambda: cluster.proxy.call("EXISTS", *"def") == 0)
    assert standby.proxy.call("EXISTS", *"abcdefg") == 7
    with standby.proxy.connect() as client:
        script = "redis.call('GET', 'a') return redis.call('SET', 'b', 2)"
        for write in (
            ("SET", "a", 2),
            ("MSET", "a", 2, "b", 2),
            ("EVAL", script, 0),
            ("FLUSHALL",),
        ):
            assert "STANDBY" in client.error(*write)
        assert client("EVAL", "return redis.call('MGET', 'a', 'b')", 0) == ["1", "1"]
    cut_over(cluster, standby.proxy)
    assert_same(contents(standby.proxy), contents(cluster.proxy))
    assert standby.proxy.call("SET", "a", 2) == "OK"


def test_a_mirror_that_is_killed_repeats_nothing_and_outlasts_its_source(lab):
    cluster, standby = lab.cluster(2, 1), lab.cluster(2, 1)
    process = mirror(lab, cluster, standby.proxy)
    with Bank(cluster.proxy).open() as bank:
        for event in (
            lambda: cluster.primary("shard0").kill(),
            lambda: standby.primary("shard1").kill(),
            lambda: cluster.admin("move", "--slots", "0-5000", "--to", "shard1"),
            lambda: standby.admin("move", "--slots", "9000-14000", "--to", "shard0"),
        ):
            wait_until_mirrored(cluster.proxy, standby.proxy)
            event()
            bank.wait_for_more()
            process.kill()
            process.spawn()
    wait_until_mirrored(cluster.proxy, standby.proxy)
    second = mirror(lab, cluster, standby.proxy)
    assert process.wait_exit() == 1
    assert "another mirror has taken" in process.log()
    second.kill()
    cluster.kill()
    assert "the source is out of reach" in cut_over(cluster, standby.proxy).stdout
    bank.audit(standby.proxy, time.time())
    assert standby.proxy.call("SET", "open", 1) == "OK"


def test_no_data_is_given_up_without_replace(lab, node):
    cluster, other = lab.cluster(1, 0), lab.cluster(1, 0)
    cluster.proxy.call("SET", "theirs", 1)
    node.call("SET", "mine", 1)
    assert "--replace" in cut_over(cluster, node, check=False).stderr
    assert "very cluster" in cut_over(cluster, cluster.proxy, "--replace", check=False).stderr
    assert node.call("KEYS", "*") == ["mine"]
    process = start(lab, cluster, "mirror", "--to", node.address, "--replace")
    wait_until_mirrored(cluster.proxy, node)
    process.stop()
    assert "another cluster" in cut_over(other, node, check=False).stderr
    cut_over(cluster, node)
    assert sorted(node.call("KEYS", "*")) == ["beacon", "theirs"]


def test_the_manual_s_switch_there_and_back(lab):
    first, second = lab.cluster(2, 0), lab.cluster(1, 0)
    first.proxy.call("SET", "written", "at the first")
    first.admin("config", "set", "standby", "yes")
    cut_over(first, second.proxy)
    assert second.proxy.call("GETSET", "written", "at the second") == "at the first"
    second.admin("config", "set", "standby", "yes")
    assert "--replace" in cut_over(second, first.proxy, check=False).stderr
    cut_over(second, first.proxy, "--replace")
    assert first.proxy.call("GETSET", "written", "back") == "at the second"


def test_what_the_target_cannot_hold_is_reported(lab):
    cluster, peer = lab.cluster(1, 0), lab.peer("redis", databases=2)
    cluster.proxy.call("JSON.SET", "copied", "$", "{}")
    process = mirror(lab, cluster, peer)
    wait_until_mirrored(cluster.proxy, peer)
    changes = [
        ("JSON.SET", "changed", "$", "1"),
        ("SET", "plain", 1),
        ("SELECT", 5),
        ("SET", "far", 1),
    ]
    run_all(cluster.proxy, [("MULTI",), *changes, ("EXEC",)])
    process.stop()
    assert all(key in process.log() for key in ("copied", "changed", "far"))
    done = cut_over(cluster, peer, check=False)
    assert done.returncode == 1
    assert "cut over, but the target could not hold 3 writes" in done.stderr
    assert sorted(peer.call("KEYS", "*")) == ["beacon", "plain"]


def test_an_application_moves_in_from_redis_cluster_and_back(lab):
    old, new = RedisCluster(lab), RedisCluster(lab, "redis")
    cluster = lab.cluster(2, 1)
    entries = []

    def client_of(peers):
        return redis.RedisCluster(
            peers.primaries[0].host, peers.primaries[0].port, decode_responses=True
        )

    def work(client, rounds=300):
        for _ in range(rounds):
            entries.append(str(len(entries)))
            client.rpush(f"list:{len(entries) % 50}", entries[-1])
            client.incr(f"count:{len(entries) % 7}")
            client.set(f"session:{len(entries) % 20}", entries[-1], pxat=FAR)

    work(client_of(old))
    source = f"redis://{old.primaries[0].address}"
    importer = lab.background(PICKET, "import", source, "--to", cluster.proxy.address)
    wait_until(lambda: cluster.proxy.call("DBSIZE") == 77)
    work(client_of(old))
    importer.stop()

    application = cluster.proxy.redis()
    process = mirror(lab, cluster, new.primaries[0])
    for event in (
        lambda: cluster.admin("failover", "shard0"),
        lambda: new.reshard(new.primaries[0], new.primaries[1], 100),
        lambda: application.mset({f"pair:{n}": n for n in range(20)}),
        lambda: [application.rename(f"pair:{n}", f"moved:{n}") for n in range(10)],
        lambda: [application.lmove(f"list:{n}", f"list:{n + 1}") for n in range(20)],
        lambda: application.delete(*(f"pair:{n}" for n in range(15))),
    ):
        work(application, 100)
        event()
        work(application, 20)
        process.kill()
        process.spawn()
    process.kill()
    cut_over(cluster, new.primaries[0])
    cluster.admin("verify", "--against", new.primaries[0].address)
    back = client_of(new)
    work(back)
    assert sorted(e for n in range(50) for e in back.lrange(f"list:{n}", 0, -1)) == sorted(entries)
    assert sum(int(back.get(f"count:{n}")) for n in range(7)) == len(entries)
    assert back.pexpiretime("session:0") == FAR


@pytest.mark.parametrize("encrypted", ["source", "target", "both"])
def test_the_feed_s_commands_use_tls_and_secrets(lab, encrypted):
    identity = Authority(lab.folder).issue("server")
    secret = {"cluster_secret": "of the cluster", "requirepass": "of its clients"}
    plain = encrypted == "target"
    cluster = lab.cluster(1, 0, **secret) if plain else tls_cluster(lab, identity, 1, 0, **secret)
    target = lab.node(start=False, requirepass="of the target")
    url = target.address
    if encrypted != "source":
        url = f"rediss://{encrypt(target, identity).address}"
    target.start()
    cluster.proxy.call("SET", "key", "value")
    certificates = as_flags(identity.settings())
    to = ("--to", url, "--password", "of the target", *certificates)

    wrong = cluster.admin("mirror", *to, "--cut-over", "--cluster-secret", "wrong", check=False)
    assert "cluster-secret" in wrong.stderr
    cluster.admin("mirror", *to, "--cut-over")
    assert target.call("GETDEL", "key") == "value"
    cluster.admin("backup", "--to", lab.folder / "archive")
    picket("restore", "--from", lab.folder / "archive", *to)
    assert target.call("GET", "key") == "value"
