"""CLIENT PAUSE, UNBLOCK and NO-TOUCH, and MONITOR, through the proxy."""

import re
import time

import pytest

from tests.harness import ReplyError, wait_until
from tests.integration.resharding.moving import IN_MEMORY, keys_within

[HERE] = keys_within(range(8192), 1)
[THERE] = keys_within(range(8192, 16384), 1)
LONG = 50_000


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(2, 0, sentinels=1, proxies=2, node=IN_MEMORY, proxy_threads=2)


@pytest.fixture
def near(cluster):
    with cluster.proxy.connect() as connection:
        connection("FLUSHALL")
        yield connection


@pytest.fixture
def far(cluster):
    """A client of the other proxy."""
    with cluster.proxies[1].connect() as connection:
        yield connection


def test_a_pause_of_writes_holds_at_every_proxy_and_node_and_lets_reads_pass(cluster, near, far):
    with cluster.primary().connect() as direct:
        assert near("CLIENT", "PAUSE", LONG, "WRITE") == "OK"
        far.send("SET", THERE, 1)
        wait_until(lambda: " cmd=set " in cluster.proxies[1].call("CLIENT", "LIST"))
        direct.send("SET", HERE, 1)
        wait_until(lambda: " flags=b " in cluster.primary().call("CLIENT", "LIST"))
        for proxy in cluster.proxies:
            assert proxy.call("MGET", HERE, THERE) == [None, None]
        assert near("CLIENT", "UNPAUSE") == "OK"
        assert [far.read(), direct.read()] == ["OK", "OK"]
    assert near("MGET", HERE, THERE) == ["1", "1"]


@pytest.mark.parametrize(
    ("mode", "commands"),
    [
        ("ALL", [["PING"]]),
        ("ALL", [["GET", HERE]]),
        ("WRITE", [["MULTI"], ["SET", HERE, 1], ["SET", THERE, 1], ["EXEC"]]),
        ("WRITE", [["EVAL", "return 1", 0]]),
        ("WRITE", [["PUBLISH", "channel", 1]]),
    ],
    ids=str,
)
def test_a_pause_lasts_its_time_and_ends_by_itself(near, far, mode, commands):
    began = time.monotonic()
    near("CLIENT", "PAUSE", 300, mode)
    assert not any(isinstance(reply, ReplyError) for reply in far.pipeline(commands))
    assert time.monotonic() - began >= 0.29


def test_a_wrong_pause_is_refused(near):
    assert "WRITE or ALL" in near.error("CLIENT", "PAUSE", 10, "READ")
    assert "timeout" in near.error("CLIENT", "PAUSE", -1)


@pytest.mark.parametrize(
    ("command", "timed_out"),
    [
        (["BLPOP", HERE, 0], None),
        (["BLPOP", HERE, THERE, 0], None),
        (["BLMOVE", HERE, THERE, "LEFT", "LEFT", 0], None),
        (["XREAD", "BLOCK", 0, "STREAMS", HERE, "$"], None),
        (["WAIT", 5, 0], 0),
    ],
    ids=str,
)
def test_unblock_ends_a_wait_and_takes_no_element(cluster, near, command, timed_out):
    error = ReplyError("UNBLOCKED client unblocked via CLIENT UNBLOCK")
    with cluster.proxy.connect() as waiter:
        number = waiter("CLIENT", "ID")
        assert near("CLIENT", "UNBLOCK", number) == 0
        for reason, reply in (("TIMEOUT", timed_out), ("ERROR", error)):
            waiter.send(*command)
            wait_until(lambda r=reason: near("CLIENT", "UNBLOCK", number, r) == 1)
            assert waiter.read() == reply
        assert waiter("RPUSH", HERE, "stays") == 1
        assert near("LRANGE", HERE, 0, -1) == ["stays"]


@pytest.mark.parametrize(
    "reads",
    [
        [["GET", HERE]],
        [["MULTI"], ["GET", HERE], ["EXEC"]],
        [["EVAL", "redis.call('GET', KEYS[1])", 1, HERE]],
    ],
    ids=["command", "transaction", "script"],
)
def test_no_touch_leaves_a_keys_use_uncounted_for_that_client_alone(cluster, near, reads):
    near("CONFIG", "SET", "maxmemory-policy", "allkeys-lfu", "lfu-log-factor", 0)
    near("CONFIG", "SET", "lfu-decay-time", 0)
    wait_until(
        lambda: all(n.call("CONFIG", "GET", "lfu-decay-time")[1] == "0" for n in cluster.nodes)
    )
    near("MSET", HERE, 1, THERE, 1)

    def uses():
        return sum(near("OBJECT", "FREQ", key) for key in (HERE, THERE))

    before = uses()
    near("CLIENT", "NO-TOUCH", "ON")
    assert " flags=T " in near("CLIENT", "INFO")
    near.pipeline(reads * 10)
    assert uses() == before
    for _ in range(4):
        cluster.proxy.call("GET", HERE)
    assert uses() == before + 4
    near("TOUCH", HERE)
    assert uses() == before + 5
    near("CLIENT", "NO-TOUCH", "OFF")
    near("GET", HERE)
    assert uses() == before + 6


def address_of(client):
    return "{}:{}".format(*client.socket.getsockname())


def test_monitor_shows_each_command_of_the_cluster_once_with_its_real_client(cluster, near, far):
    with cluster.proxy.connect() as monitor, cluster.primary().connect() as direct:
        assert monitor("MONITOR") == "OK"
        near("MSET", HERE, "a\n", THERE, "b")
        near.error("AUTH", "nobody", "secret")
        far("SELECT", 3)
        far("EVAL", "return redis.call('GET', 'k')", 0)
        direct("GET", HERE)
        expected = [
            f'[0 {address_of(near)}] "MSET" "{HERE}" "a\\n" "{THERE}" "b"',
            f'[0 {address_of(near)}] "AUTH" "(redacted)" "(redacted)"',
            f'[3 {address_of(far)}] "SELECT" "3"',
            f'[3 {address_of(far)}] "EVAL" "return redis.call(\'GET\', \'k\')" "0"',
            '[3 lua] "GET" "k"',
            f'[0 {address_of(direct)}] "GET" "{HERE}"',
        ]
        # Each process's lines keep their order, so its last one shows that no more are to come.
        for server in (*cluster.proxies, *cluster.nodes):
            server.call("ECHO", "end")
        lines, ends = [], 0
        while ends < 4:
            time_, line = monitor.read().split(" ", 1)
            assert re.fullmatch(r"\d+\.\d{6}", time_)
            ends += line.endswith('"end"')
            lines += [] if line.endswith('"end"') else [line]
        assert sorted(lines) == sorted(expected)
        assert " flags=O " in near("CLIENT", "LIST")
    wait_until(lambda: all(" flags=O " not in s.call("CLIENT", "LIST") for s in cluster.servers))


def test_a_user_needs_the_right_to_watch_or_hold_up_others(cluster, near):
    near("ACL", "SETUSER", "app", "on", ">word", "~*", "+@all", "-@admin")
    with cluster.proxy.connect() as app:
        app("AUTH", "app", "word")
        for command in (
            "MONITOR",
            "PICKET MONITOR",
            "PICKET TOP",
            "PICKET STATS",
            "PICKET PAUSE 9",
        ):
            assert app.error(*command.split()).startswith("NOPERM")


def test_the_processes_ask_each_other_with_the_cluster_secret(lab):
    secrets = {"cluster_secret": "between-processes", "requirepass": "for-clients"}
    cluster = lab.cluster(1, 0, sentinels=1, proxies=2, node=IN_MEMORY, **secrets)
    with cluster.proxy.connect() as near, cluster.proxies[1].connect() as far:
        for command in ("PICKET MONITOR", "PICKET TOP", "PICKET STATS", "PICKET PAUSE 9"):
            assert "secret" in near.error(*command.split())
        far("ECHO", "counted")
        assert "cmdstat_echo" in cluster.proxy.info("commandstats")
        assert near("MONITOR") == "OK"
        far("GET", HERE)
        assert near.read().endswith(f'[0 {address_of(far)}] "GET" "{HERE}"')
