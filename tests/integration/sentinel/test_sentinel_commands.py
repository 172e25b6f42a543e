"""What Redis Sentinel's clients see on a sentinel's RESP port."""

import socket

import pytest
import redis

from tests.harness import encode, wait_until


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster()


@pytest.fixture
def sentinel(cluster):
    with cluster.sentinels[1].connect(protocol=3) as connection:
        wait_until(lambda: len(connection.call("SENTINEL", "MASTERS")) == 2)
        yield connection


def place(server):
    return f"127.0.0.1 {server.port}"


def read_until(subscriber, *wanted):
    """Reads events until each of `wanted` has begun one. The connection's timeout bounds it."""
    missing = set(wanted)
    while missing:
        _, _, channel, text = subscriber.read()
        missing = {start for start in missing if not f"{channel} {text}".startswith(start)}


def test_a_sentinel_says_what_it_is(cluster, sentinel):
    hello = sentinel.call("HELLO", 3, "SETNAME", "me")
    assert (hello["mode"], hello["proto"]) == ("sentinel", 3)
    assert sentinel.call("CLIENT", "SETINFO", "LIB-NAME", "test") == "OK"
    assert "name=me" in sentinel.call("CLIENT", "LIST")
    assert sentinel.call("ROLE") == ["sentinel", ["shard0", "picket"]]
    info = cluster.sentinels[1].info()
    assert info["process_id"] == cluster.sentinels[1].pid
    assert info["sentinel_masters"] == 2
    assert sentinel.call("SENTINEL", "MYID") in sentinel.call("INFO", "server")


def test_the_shard_is_described_in_redis_fields(cluster, sentinel):
    primary, (replica,) = cluster.primary(), cluster.replicas()
    master = sentinel.call("SENTINEL", "MASTER", "shard0")
    expected = {"name": "shard0", "ip": "127.0.0.1", "port": str(primary.port), "flags": "master"}
    expected |= {"num-slaves": "1", "num-other-sentinels": "2", "quorum": "2"}
    assert expected.items() <= master.items()
    for spelling in ("REPLICAS", "SLAVES"):
        (listed,) = sentinel.call("SENTINEL", spelling, "shard0")
        assert (listed["name"], listed["flags"]) == (replica.address, "slave")
        assert (listed["master-link-status"], listed["master-port"]) == ("ok", str(primary.port))
    others = {int(other["port"]) for other in sentinel.call("SENTINEL", "SENTINELS", "shard0")}
    assert others == {cluster.sentinels[0].port, cluster.sentinels[2].port}
    assert sentinel.call("SENTINEL", "CKQUORUM", "shard0").startswith("OK 3 usable")


def test_redis_py_finds_the_primary_a_replica_and_the_proxy(cluster, sentinel):
    finder = redis.Sentinel([(s.host, s.port) for s in cluster.sentinels], min_other_sentinels=2)
    assert finder.master_for("shard0").set("k", "v")
    assert finder.discover_slaves("shard0") == [("127.0.0.1", cluster.replicas()[0].port)]
    assert finder.discover_master("picket") == ("127.0.0.1", cluster.proxy.port)
    assert finder.master_for("picket").get("k") == b"v"


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("SENTINEL", "ERR wrong number of arguments for 'sentinel' command"),
        ("SENTINEL MASTER", "ERR wrong number of arguments for 'sentinel|master' command"),
        ("SENTINEL MASTER nope", "ERR No such master with that name"),
        ("SENTINEL NOPE", "ERR unknown subcommand 'NOPE'. Try SENTINEL HELP."),
        ("SENTINEL SET shard0 quorum 0", "ERR Invalid argument '0' for SENTINEL SET 'quorum'"),
        ("SENTINEL FAILOVER picket", "NOGOODSLAVE No suitable replica to promote"),
        ("GET k", "ERR unknown command 'GET', with args beginning with: 'k' "),
    ],
)
def test_a_bad_command_leaves_the_connection_open(sentinel, command, error):
    assert sentinel.error(*command.split()) == error
    assert sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "nope") is None


def test_a_malformed_frame_closes_only_its_connection(cluster, sentinel):
    with cluster.sentinels[1].connect() as bad:
        bad.send_raw(b"*1\r\n$-5\r\n")
        assert "Protocol error" in str(bad.read())
        assert bad.is_closed()
    assert sentinel.call("PING") == "PONG"


def test_sentinel_set_changes_the_setting(sentinel):
    assert sentinel.call("SENTINEL", "SET", "shard0", "failover-timeout", 12345) == "OK"
    assert sentinel.call("CONFIG", "GET", "failover-timeout") == {"failover-timeout": "12345"}
    assert sentinel.call("SENTINEL", "MASTER", "shard0")["failover-timeout"] == "12345"


def test_a_follower_starts_a_failover_and_keeps_its_replies_in_order(cluster):
    old, (new,) = cluster.primary(), cluster.replicas()
    follower = next(s for s in cluster.sentinels if s is not cluster.leader())
    with follower.connect() as subscriber, follower.connect() as operator:
        subscriber.call("PSUBSCRIBE", "*")
        assert operator.pipeline([("SENTINEL", "FAILOVER", "shard0"), ("PING",)]) == ["OK", "PONG"]
        read_until(subscriber, f"+switch-master shard0 {place(old)} {place(new)}")
    assert cluster.wait_ready().primary() is new


def test_subscribers_hear_the_whole_story_of_a_failure(lab):
    cluster = lab.cluster(proxies=2)
    old, (new,) = cluster.primary(), cluster.replicas()
    sentinel = cluster.leader()
    as_replica = f"slave {old.address} {place(old)} @ shard0 {place(new)}"
    with sentinel.connect() as subscriber:
        subscriber.call("PSUBSCRIBE", "*")
        old.kill()
        read_until(
            subscriber,
            f"+odown master shard0 {place(old)} #quorum",
            f"+switch-master shard0 {place(old)} {place(new)}",
            f"+slave {as_replica}",
        )
        old.start()
        read_until(
            subscriber, *(f"{e} {as_replica}" for e in ("-sdown", "-odown", "+slave-reconf-done"))
        )
        old.kill()
        read_until(subscriber, f"+sdown {as_replica}")

        port = int(sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "picket")[1])
        named, spare = sorted(cluster.proxies, key=lambda proxy: proxy.port != port)
        named.kill()
        read_until(subscriber, f"+switch-master picket {place(named)} {place(spare)}")

        other = next(s for s in cluster.sentinels if s is not sentinel)
        other.wipe()
        read_until(subscriber, "+sdown sentinel")
        other.start()
        read_until(
            subscriber, f"+sentinel sentinel {other.call('SENTINEL', 'MYID')} {place(other)}"
        )

    def reset_drops_the_dead_replica():
        assert sentinel.call("SENTINEL", "RESET", "shard*") == 1
        return sentinel.call("SENTINEL", "REPLICAS", "shard0") == []

    wait_until(reset_drops_the_dead_replica)
    assert sentinel.connect().error("SENTINEL", "FAILOVER", "shard0").startswith("NOGOODSLAVE")


def test_clients_hear_of_a_proxy_that_replaces_a_forgotten_one(lab):
    cluster = lab.cluster(replicas=0, sentinels=1)
    [sentinel], old = cluster.sentinels, cluster.proxy
    wait_until(lambda: sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "picket"))
    old.kill()
    wait_until(lambda: cluster.admin("forget", old.address, check=False).returncode == 0)
    with sentinel.connect(timeout=20) as subscriber:
        subscriber.call("PSUBSCRIBE", "*")
        new = lab.proxy(sentinels=cluster.sentinel_addresses)
        read_until(subscriber, f"+switch-master picket {place(new)} {place(new)}")


def test_whatever_is_down_says_since_when(lab):
    cluster = lab.cluster(proxies=0)
    watcher, _, other = cluster.sentinels
    with watcher.connect(protocol=3) as client:

        def down_times(*question):
            reply = client.call("SENTINEL", *question, "shard0")
            listed = reply if isinstance(reply, list) else [reply]
            assert all(("s_down" in one["flags"]) == ("s-down-time" in one) for one in listed)
            return [int(one["s-down-time"]) for one in listed if "s-down-time" in one]

        victims = [cluster.replicas()[0], cluster.primary(), other]
        for question, victim in zip(("REPLICAS", "MASTER", "SENTINELS"), victims, strict=True):
            victim.kill()
            [first] = wait_until(lambda q=question: down_times(q))
            wait_until(lambda q=question, t=first: down_times(q)[0] > t)


def test_each_side_of_a_private_network_is_told_an_address_it_can_reach(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0, start=False)
    (sentinel,), (node,) = cluster.sentinels, cluster.nodes
    sentinel.start(internal_networks="127.0.0.8/30")
    node.start(public_host="outside.example", public_port=7000)
    question = ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "shard0")
    assert wait_until(lambda: sentinel.call(*question)) == ["outside.example", "7000"]

    with socket.create_connection((sentinel.host, sentinel.port), 60, ("127.0.0.9", 0)) as inside:
        inside.sendall(encode(*question) + encode("QUIT"))
        assert inside.makefile("rb").read() == encode("127.0.0.1", node.port) + b"+OK\r\n"


def test_passwords_guard_both_ports(lab):
    cluster = lab.cluster(sentinels=1, proxies=0, requirepass="pw", masterauth="pw")
    with cluster.sentinels[0].connect(password=None) as stranger:
        assert stranger.error("SENTINEL", "MASTERS").startswith("NOAUTH")
        assert stranger.error("SUBSCRIBE", "+sdown").startswith("NOAUTH")
    outsider = lab.node(sentinels=cluster.sentinel_addresses, shard="shard0", start=False).spawn()
    wait_until(lambda: "differ in cluster-secret" in outsider.log())
    assert len(cluster.status()["shards"][0]["nodes"]) == 2
