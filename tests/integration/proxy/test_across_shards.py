"""Transactions, scripts and blocking commands on keys of several shards."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.harness import ReplyError, wait_until

# Each of these keys lives on another shard.
A, B, C = "a", "b", "c"
TRANSFER = "redis.call('decrby', KEYS[1], 1) return redis.call('incrby', ARGV[1], 1)"


@pytest.fixture(scope="module")
def cluster(module_lab):
    node = {"save": "", "appendonly": False, "busy_reply_threshold": 10}
    return module_lab.cluster(3, 0, sentinels=1, node=node, proxy={"proxy_threads": 1})


@pytest.fixture
def connect(cluster):
    cluster.proxy.call("FLUSHALL")
    with ExitStack() as stack:
        yield lambda: stack.enter_context(cluster.proxy.connect())
    wait_until(lambda: total(cluster, "locks_held") == 0, "every lock to be released")


@pytest.fixture
def client(connect):
    return connect()


def total(cluster, figure):
    return sum(node.info()[figure] for node in cluster.nodes)


def commands(text):
    return [line.split() for line in text.strip().splitlines()]


def test_no_reader_sees_half_of_a_transfer(connect):
    connect()("MSET", A, 0, B, 0, C, 0)

    def transfer(client, source, target):
        for _ in range(60):
            client("EVAL", TRANSFER, 1, source, target)
            client.pipeline([["MULTI"], ["INCR", source], ["DECR", target], ["EXEC"]])

    reader = connect()
    with ThreadPoolExecutor() as pool:
        work = [pool.submit(transfer, connect(), *keys) for keys in ["ab", "ba", "bc", "ca"]]
        while not all(each.done() for each in work):
            assert sum(map(int, reader("MGET", A, B, C))) == 0
    assert [each.result() for each in work] == [None] * 4
    assert reader("MGET", A, B, C) == ["0", "0", "0"]


def test_a_script_without_keys_sees_the_whole_database(client):
    client("MSET", *(word for n in range(60) for word in (f"k{n}", n)), "other", 1)
    count_by_scan = """
        local cursor, count = '0', 0
        repeat
          local page = redis.call('scan', cursor, 'count', 7)
          cursor, count = page[1], count + #page[2]
        until cursor == '0'
        return count"""
    assert client("EVAL", count_by_scan, 0) == 61
    assert client("EVAL", "return redis.call('del', unpack(redis.call('keys', 'k*')))", 0) == 60
    assert client("KEYS", "*") == ["other"]


def test_a_watch_fires_for_a_key_on_any_shard(client, connect):
    transaction = commands("MULTI \n INCR a \n PUBLISH news done \n EXEC")
    listener = connect()
    listener("SUBSCRIBE", "news")
    client("WATCH", B, C)
    connect()("SET", C, 1)
    assert client.pipeline(transaction)[-1] is None
    client("WATCH", B, C)
    assert client.pipeline(transaction)[-1][0] == 1
    assert listener.read() == ["message", "news", "done"]
    assert listener("PING") == ["pong", ""]


def test_keys_go_from_one_database_to_another(client):
    client("MSET", A, 1, B, 2, C, 3)
    client("PEXPIRE", B, 10**8)
    script = "MULTI \n MOVE a 1 \n COPY b d DB 2 \n SELECT 1 \n INCR a \n SWAPDB 0 2 \n EXEC"
    assert client.pipeline(commands(script))[-1] == [1, 1, "OK", 2, "OK"]
    listing = "KEYS * \n SELECT 0 \n KEYS * \n SELECT 2 \n MGET a b c"
    assert client.pipeline(commands(listing)) == [["a"], "OK", ["d"], "OK", [None, "2", "3"]]
    assert client("PTTL", B) > 10**7


def test_a_key_that_is_overwritten_on_another_shard_can_keep_its_deadline(client):
    client("SET", B, 1, "EX", 1000)
    client("MSETEX", 2, A, "x", B, "y", "KEEPTTL")
    assert client("GET", B) == "y" and client("TTL", B) > 900


def test_a_script_across_shards_can_ask_about_the_cluster_but_not_migrate(client):
    assert len(client("EVAL", "return redis.call('cluster', 'slots')", 2, A, B)) == 3
    migrate = "return redis.call('migrate', '127.0.0.1', 1, KEYS[1], 0, 100)"
    assert "MIGRATE" in client.error("EVAL", migrate, 2, A, B)


def test_a_transaction_whose_watches_the_node_refuses_does_not_run(lab):
    limit = {"proto_max_bulk_len": "1mb"}
    client = lab.cluster(1, 0, sentinels=1, node=limit).nodes[0].connect()
    client("PICKET", "LINK", "mine", 0, "SEATS")
    expect = ["PICKET", "EXPECT", 0, bytes(2 << 20), 1]
    reply = client.pipeline([expect, *commands("MULTI \n SET a 1 \n EXEC")])[-1]
    assert str(reply).startswith("EXECABORT") and client("GET", A) is None


def test_waiters_are_served_in_order_and_by_the_order_of_their_keys(cluster, client, connect):
    client.pipeline(commands("RPUSH c 1 \n RPUSH b 2"))
    assert [client("BLPOP", A, B, C, 0) for _ in range(2)] == [[B, "2"], [C, "1"]]
    assert client("BLPOP", A, B, 0.01) is None
    first, gone = connect(), connect()
    for waiter in (gone, first):
        waiter.send("BLMOVE", C, A, "LEFT", "LEFT", 0)
    wait_until(lambda: total(cluster, "transactions_open") == 2, "both to wait")
    gone.close()
    wait_until(lambda: total(cluster, "transactions_open") == 1, "one to leave")
    client("RPUSH", C, "x", "y")
    assert first.read() == "x"
    assert client.pipeline(commands("LRANGE a 0 -1 \n LRANGE c 0 -1")) == [["x"], ["y"]]


def test_many_waiters_and_watchers_need_no_more_connections_than_a_few(cluster, client, connect):
    def wait(count):
        before = total(cluster, "blocked_clients")
        waiters = [connect() for _ in range(count)]
        for number, waiter in enumerate(waiters):
            waiter("WATCH", A, B, C)
            waiter.send("BLPOP", "abc"[number % 3], 0)
        wait_until(lambda: total(cluster, "blocked_clients") == before + count, "all to wait")
        return waiters

    waiters = wait(3)
    links = total(cluster, "proxy_links")
    waiters += wait(300)
    assert total(cluster, "proxy_links") == links
    for key in (A, B, C):
        client("RPUSH", key, *range(101))
    assert sorted(int(waiter.read()[1]) for waiter in waiters) == sorted([*range(101)] * 3)


def test_a_killed_script_leaves_nothing_on_any_shard(client, connect):
    client("MSET", A, 1, B, 1)
    runner = connect()
    runner.send("EVAL", "redis.call('mset', 'a', 2, 'b', 2) while true do end", 2, A, B)
    assert client("INCR", C) == 1
    wait_until(lambda: client("SCRIPT", "KILL"), "the script to be slow")
    assert "killed" in str(runner.read())
    assert client("MGET", A, B) == ["1", "1"]


@pytest.mark.parametrize(
    ("limit", "value", "rest"),
    [
        ("transaction-max-keys", 20, "for i = 1, 30 do redis.call('set', i, 1) end"),
        ("transaction-max-bytes", 10_000, "redis.call('set', 'c', string.rep('x', 20000))"),
        ("transaction-max-milliseconds", 50, "while true do end"),
    ],
)
def test_a_transaction_beyond_a_limit_has_no_effect(cluster, client, limit, value, rest):
    usual = cluster.nodes[0].call("CONFIG", "GET", limit)
    for node in cluster.nodes:
        node.call("CONFIG", "SET", limit, value)
    error = client.error("EVAL", f"redis.call('mset', 'a', 1, 'b', 1) {rest}", 2, A, B)
    for node in cluster.nodes:
        node.call("CONFIG", "SET", *usual)
    assert limit in error
    assert client("DBSIZE") == 0


def test_a_shard_that_refuses_its_part_stops_the_whole(lab):
    cluster = lab.cluster(2, 0, sentinels=1)
    cluster.primary("shard0").call("CONFIG", "SET", "maxmemory", 1)
    client = cluster.proxy.connect()
    assert client.error("MSET", A, 1, B, 1).startswith("OOM")
    reply = client.pipeline(commands("MULTI \n SET a 1 \n SET b 1 \n EXEC"))[-1]
    assert isinstance(reply, ReplyError) and "OOM" in str(reply)
    assert client("DBSIZE") == 0


def test_a_users_rules_hold_on_every_shard(client, connect):
    client("ACL", "SETUSER", "narrow", "on", ">word", "~a", "~b", "+@all")
    guest = connect()
    guest("AUTH", "narrow", "word")
    assert guest("EVAL", TRANSFER, 1, A, B) == 1
    assert "ACL failure" in guest.error("EVAL", TRANSFER, 1, A, C)
    assert "ACL" in guest.error("SORT", B, "BY", "c*")


def test_split_commands_are_no_transactions(lab):
    cluster = lab.cluster(2, 0, sentinels=1, proxy={"proxy_split_commands": True})
    client = cluster.proxy.connect()
    assert client.pipeline(commands("MSET a 1 b 2 \n MGET b a")) == ["OK", ["2", "1"]]
    assert total(cluster, "transactions_committed") == 0
    assert client("RENAME", A, B) == "OK"
    line = "Transactions across shards: 1 committed"
    wait_until(lambda: line in cluster.admin("status").stdout, "status to count it")


def test_ordered_pipelines_start_one_command_at_a_time(lab):
    cluster = lab.cluster(2, 0, sentinels=1, proxy={"proxy_ordered_pipelines": True})
    first, second = cluster.primary("shard1"), cluster.primary("shard0")
    first.call("CLIENT", "PAUSE", 60_000, "WRITE")
    client = cluster.proxy.connect()
    client.send_raw(b"SET a 1\r\nSET b 1\r\n")
    wait_until(lambda: "cmd=set" in cluster.proxy.call("CLIENT", "LIST"), "the proxy to read")
    cluster.proxy.call("SET", "{b}later", 1)
    assert second.call("GET", B) is None
    first.call("CLIENT", "UNPAUSE")
    assert [client.read(), client.read()] == ["OK", "OK"]


def test_below_feature_level_2_several_slots_are_refused_with_a_hint(lab):
    client = lab.cluster(2, 0, sentinels=1, max_feature_level=1).proxy.connect()
    for words in commands("RENAME a b \n BLPOP a b 0 \n WATCH a b \n EVAL return(1) 2 a b"):
        error = client.error(*words)
        assert error.startswith("CROSSSLOT") and "hash tag" in error and "SELECT" in error
    assert client.pipeline(commands("MSET a 1 b 2 \n MGET b a")) == ["OK", ["2", "1"]]
    assert client.pipeline(commands("SET b 12 \n LCS a b")) == ["OK", "1"]
    client.pipeline([["CONFIG", "SET", "proxy-buffer-limit", 2000], ["SADD", "set", *range(2000)]])
    assert "too large to gather" in client.error("SUNION", "set", "other")
