"""What one client does, at a proxy or at a node, costs the others nothing."""

from contextlib import ExitStack, suppress

import pytest

from tests.harness import ReplyError, encode, wait_until

MB = 1 << 20
IN_MEMORY = {"save": "", "appendonly": False}
LARGE_REPLY = ["EVAL", "return string.rep(string.rep('x', 1024), 1024)", 1, "k"]


def start(lab, shards=1, replicas=0, *, node=None, **proxy):
    """One thread, so that all clients of the proxy share a link."""
    settings = {"node": IN_MEMORY | (node or {}), "proxy": {"proxy_threads": 1} | proxy}
    return lab.cluster(shards, replicas, sentinels=1, **settings)


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def connect(stack, server, count):
    return [stack.enter_context(server.connect(binary=True)) for _ in range(count)]


def calls_of(node, command):
    return node.redis().info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


def test_wait_asks_only_the_shards_that_the_client_has_written_to(lab):
    cluster = start(lab, 2, 1)
    cluster.replicas("shard1")[0].kill()
    wait_until(lambda: cluster.primary("shard1").info("replication")["connected_slaves"] == 0)
    # "b" lives on the first shard, and "a" on the second.
    for write in (["SET", "a", 1], ["MSET", "a", 1, "b", 1], ["EVAL", "return 1", 1, "a"]):
        with cluster.proxy.connect() as call:
            call("SET", "b", 1)
            call("GET", "a")
            assert call("WAIT", 1, 5000) == 1
            call(*write)
            assert call("WAIT", 1, 20) == 0
    with cluster.proxy.connect() as call:
        call.pipeline([["SET", "b", 1], ["MULTI"], ["SET", "a", 1], ["EXEC"]])
        assert call("WAIT", 1, 20) == 0


def test_a_transaction_whose_multi_the_node_refuses_does_not_run(lab):
    proxy = start(lab).proxy
    with proxy.connect() as admin, proxy.connect() as call:
        admin("ACL", "SETUSER", "app", "on", ">pw", "+@all", "~mine")
        call("AUTH", "app", "pw")
        call("MULTI")
        call("EVAL", "return redis.call('SET', 'theirs', 1)", 0)
        admin("ACL", "SETUSER", "app", "-multi")
        reply = call.pipeline([["EXEC"]])[0]
        assert admin("EXISTS", "theirs") == 0
        assert str(reply).startswith("EXECABORT")


def test_rules_that_the_node_refuses_cost_their_client_one_error(lab):
    cluster = start(lab)
    cluster.primary().call("ACL", "SETUSER", "default", "-picket|as")
    with cluster.proxy.connect() as admin, cluster.proxy.connect() as call:
        admin("ACL", "SETUSER", "app", "on", ">pw", "+@all", "~mine")
        call("AUTH", "app", "pw")
        script = ["EVAL", "return redis.call('SET', 'theirs', 1)", 0]
        assert "refused this user's rules" in call.error(*script)
        assert str(call.pipeline([["MULTI"], script, ["EXEC"]])[2]).startswith("EXECABORT")
        assert admin("EXISTS", "theirs") == 0


def test_keys_that_are_too_large_to_gather_cost_one_error(lab):
    cluster = start(lab, 2, node={"transaction_max_bytes": "2mb"})
    with cluster.proxy.connect(binary=True) as call:
        call("SADD", "b", "x")
        call("SADD", "a", bytes(300_000))
        assert len(call("SUNION", "b", "a")) == 2
        call("SADD", "a", bytes(3 * MB))
        assert "transaction-max-bytes" in call.error("SUNION", "b", "a")


@pytest.mark.parametrize(
    ("limit", "commands"),
    [
        ("client-output-buffer-limit", [["LPOP", "list"]]),
        ("proto-max-bulk-len", [["SET", "k", bytes(2 * MB)]]),
        ("client-query-buffer-limit", [["RPUSH", "k", *[bytes(MB // 2)] * 6]]),
        ("EXECABORT", [["MULTI"], ["SET", "k", 1], ["SET", "k", bytes(2 * MB)], ["EXEC"]]),
    ],
    ids=["reply", "argument", "request", "transaction"],
)
def test_passing_a_limit_of_the_node_costs_one_error_and_no_link(lab, limit, commands):
    cluster = start(lab, proxy_hold_milliseconds=3000)
    node = cluster.primary()
    with cluster.proxy.connect() as call, node.connect() as admin:
        call("RPUSH", "list", bytes(2 * MB))
        admin("CONFIG", "SET", "client-output-buffer-limit", "normal 1mb 0 0")
        admin("CONFIG", "SET", "proto-max-bulk-len", "1mb", "client-query-buffer-limit", "2560kb")
        reply = call.pipeline(commands)[-1]
        assert isinstance(reply, ReplyError) and limit in str(reply)
        assert call("EXISTS", "k") == 0
        assert "cmdstat_picket|resume" not in admin("INFO", "commandstats")


def fill_cache(node):
    with node.connect() as call:
        call.pipeline([["SET", f"key{i}", bytes(1000)] for i in range(1000)])
        room = node.info("memory")["used_memory"] + 6 * MB
        call("CONFIG", "SET", "maxmemory", room, "maxmemory-policy", "allkeys-lru")


def test_stored_replies_evict_nothing_even_after_their_proxy_has_died(lab, stack):
    cluster = start(lab)
    node = cluster.primary()
    clients = connect(stack, cluster.proxy, 12)
    fill_cache(node)
    # Newcomers would use the side lane, whose link cannot be opened to a paused node.
    assert [client("EXISTS", "key0") for client in clients] == [1] * 12
    node.pause()
    for client in clients:
        client.send(*LARGE_REPLY)
    wait_until(lambda: cluster.proxy.call("CLIENT", "LIST").count("cmd=eval") == 12)
    cluster.proxy.call("PING")
    cluster.proxy.pause()
    node.resume()
    wait_until(lambda: node.info("stats")["proxy_link_bytes"] > 4 * MB)
    cluster.proxy.kill()
    node.call("CONFIG", "SET", "maxmemory", node.info("memory")["maxmemory"] - 3 * MB)
    assert node.call("SET", "another", 1) == "OK"
    assert node.call("DBSIZE") == 1001
    assert node.info("memory")["mem_stored_replies"] > 4 * MB


def test_a_queued_transaction_evicts_nothing(node):
    fill_cache(node)
    with node.connect() as call:
        replies = call.pipeline([["MULTI"], *[["SET", "k", bytes(MB)]] * 12, ["DISCARD"]])
        assert replies == ["OK", *["QUEUED"] * 12, "OK"]
        assert call("DBSIZE") == 1000


def test_more_replies_than_a_shard_can_store_are_all_delivered(lab, stack):
    cluster = start(lab)
    node = cluster.primary()
    node.call("SET", "k", bytes(2 * MB))
    clients = connect(stack, cluster.proxy, 150)
    assert cluster.proxy.call("EXISTS", "k") == 1
    node.pause()
    for client in clients:
        client.send("GETEX", "k")
    wait_until(lambda: cluster.proxy.call("CLIENT", "LIST").count("cmd=getex") == 150)
    node.resume()
    assert [client.read() == bytes(2 * MB) for client in clients] == [True] * 150
    assert calls_of(node, "getex") == 150


def test_clients_that_ask_for_much_and_read_nothing_are_passed_by(lab, stack):
    cluster = start(lab)
    node = cluster.primary()
    node.call("SET", "large", bytes(MB))
    greedy = connect(stack, cluster.proxy, 3)
    for client in greedy:
        client.pipeline([["EXISTS", "large"]] * 200)
    for client in greedy:
        client.send_raw(encode("GET", "large") * 200)
    wait_until(lambda: cluster.proxy.call("CLIENT", "LIST").count("cmd=get") == 3)
    assert cluster.proxy.call("INCR", "n") == 1
    assert calls_of(node, "get") < 200
    assert cluster.proxy.info("clients")["mem_clients_normal"] < 30 * MB
    assert all(greedy[0].read() == bytes(MB) for _ in range(200))


@pytest.mark.parametrize("role", ["node", "proxy"])
def test_over_maxmemory_clients_only_the_largest_client_is_closed(lab, stack, role):
    server = lab.node(**IN_MEMORY) if role == "node" else start(lab).proxy
    server.call("CONFIG", "SET", "maxmemory-clients", "8MB")
    small, spared, large = connect(stack, server, 3)
    spared("CLIENT", "NO-EVICT", "on")
    for client, megabytes in ((small, 2), (spared, 10), (large, 5)):
        client.pipeline([["MULTI"], *[["SET", "k", bytes(MB)]] * megabytes])
    assert server.info("stats")["evicted_clients"] == 0
    # It is not the client that passes the limit that goes.
    small("SET", "k", bytes(3 * MB // 2))
    wait_until(lambda: server.info("stats")["evicted_clients"] == 1)
    assert large.is_closed()
    assert [len(small("EXEC")), len(spared("EXEC"))] == [3, 10]

    [endless] = connect(stack, server, 1)
    with suppress(ConnectionError):
        endless.send_raw(b"*2\r\n$4\r\nECHO\r\n$99999999\r\n" + bytes(9 * MB))
    assert endless.is_closed()


def test_a_node_slows_a_reader_down_before_it_would_close_it(node, client):
    client("CONFIG", "SET", "maxmemory", "100mb", "maxmemory-clients", "8%")
    assert client("CONFIG", "GET", "maxmemory-clients")[1] == "8%"
    assert "less or equal to 100" in client.error("CONFIG", "SET", "maxmemory-clients", "101%")
    client("SET", "large", "v" * MB)
    assert client.pipeline([["GET", "large"]] * 40) == ["v" * MB] * 40


def test_replicas_and_shared_links_get_in_when_maxclients_is_used_up(lab, stack):
    cluster = start(lab, 1, 1)
    primary, [replica] = cluster.primary(), cluster.replicas()
    admin = stack.enter_context(primary.connect())
    waiters = connect(stack, cluster.proxy, 5)
    for waiter in waiters:
        waiter.send("BLPOP", "jobs", 0)
    wait_until(lambda: "blocked_clients:5" in admin("INFO", "clients"))
    admin("CONFIG", "SET", "maxclients", 1)

    with primary.connect() as talker, primary.connect() as silent:
        assert "max number of clients" in talker.error("PING")
        assert "max number of clients" in str(silent.read()) and silent.is_closed()
    with primary.connect() as waiter_link:
        assert "max number of clients" in waiter_link.error("PICKET", "LINK", "7", 0)
    replica.restart(kill=True)
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    assert cluster.proxy.call("RPUSH", "jobs", *range(5)) == 5
    assert sorted(int(waiter.read()[1]) for waiter in waiters) == list(range(5))
