"""Through the proxy, three shards answer as one Redis does."""

import hashlib
import socket

import pytest

from tests.harness import ReplyError, encode, wait_until

# Each of these keys lives on another shard.
A, B, C = "a", "b", "c"


@pytest.fixture(scope="module")
def cluster(module_lab):
    node = {"save": "", "appendonly": False}
    return module_lab.cluster(3, 0, sentinels=1, node=node, proxy={"proxy_threads": 2})


@pytest.fixture
def proxy(cluster):
    cluster.proxy.call("FLUSHALL")
    return cluster.proxy


@pytest.fixture
def client(proxy):
    with proxy.connect() as connection:
        yield connection


def commands(text):
    return [line.split() for line in text.strip().splitlines()]


SAME_AS_REDIS = commands("""
    MSET a 1 b 2 c 3
    MGET a nothing b c a
    EXISTS a a b nothing
    TOUCH a b
    DBSIZE
    LCS a b
    DEL a nothing
    UNLINK b c
    RANDOMKEY
    MSET a
    SADD a 1 2 3
    SADD b 2 3 4
    ZADD c 1 2 5 9
    SUNION a b nothing
    SINTER a b
    SDIFF a b
    SINTERCARD 2 a b LIMIT 1
    SUNION a c
    ZUNION 2 a c WEIGHTS 2 3 AGGREGATE MAX WITHSCORES
    ZINTER 2 b c WITHSCORES
    ZDIFF 2 c a
    ZINTERCARD 2 a c
    ZUNION 2 a c WEIGHTS 1
    FLUSHDB
    PFADD a 1 2 3
    PFADD b 3 4
    PFCOUNT a b c
    FLUSHALL ASYNC
    XADD a 1-1 f v
    XADD b 2-1 f v
    XREAD COUNT 5 STREAMS a c b 0 0 0
    XREAD BLOCK 0 STREAMS a b 0 0
    XREAD BLOCK 5 STREAMS a b $ $
    XREAD STREAMS a b 0
    BLPOP list 0.01
    BLPOP list soon
    BLPOP a 0
    KEYS b*
    SCAN nonsense
    SCAN 0 COUNT 0
    MULTI
    MULTI
    WATCH x
    INCR {t}1
    ECHO between
    LPOP {t}1
    BLPOP {t}2 0
    EXEC
    EXEC
    DISCARD
    MULTI
    NONSENSE
    GET x
    EXEC
    MULTI
    EXEC
    SELECT 16
    SELECT 5
    MSETNX a 1 b 2
    RENAME a c
    MULTI
    INCR b
    INCR c
    DBSIZE
    PUBLISH channel text
    EXEC
    EVAL return(redis.call('get','c')) 0
    CLIENT SETNAME me
    CLIENT GETNAME
    CLUSTER SLOTS
    PING one two
    SUBSCRIBE x
    PING
    PSUBSCRIBE y*
    UNSUBSCRIBE
    PUNSUBSCRIBE y*
    SUNSUBSCRIBE
    RESET
    DBSIZE
""")


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_pipeline_is_answered_byte_for_byte_as_by_one_redis(proxy, reference, protocol):
    def replies(server):
        with server.connect(protocol=protocol) as connection:
            connection.send_raw(b"".join(encode(*words) for words in SAME_AS_REDIS))
            return [(" ".join(words), connection.read_raw()) for words in SAME_AS_REDIS]

    assert replies(proxy) == replies(reference)


def test_it_describes_itself_as_a_standalone_primary(proxy, client):
    client("MSET", A, 1, B, 2, C, 3)
    client("EXPIRE", A, 1000)
    hello = client("HELLO", 3)
    assert (hello["mode"], hello["role"], hello["proto"]) == ("standalone", "master", 3)
    assert client("ROLE")[0] == "master"
    info = proxy.redis().info()
    assert (info["process_id"], info["role"], info["cluster_enabled"]) == (proxy.pid, "master", 0)
    assert (info["db0"]["keys"], info["db0"]["expires"]) == (3, 1)
    assert (info["maxmemory_policy"], info["proxy_shards_answering"]) == ("noeviction", 3)
    assert client("COMMAND", "GETKEYS", "MSET", A, 1, B, 2) == [A, B]


def test_scan_and_randomkey_cover_every_shard(proxy):
    redis = proxy.redis()
    keys = {f"key{i}" for i in range(2000)}
    redis.mset(dict.fromkeys(keys, 1))
    assert sorted(redis.scan_iter(count=50)) == sorted(keys)
    assert set(redis.scan_iter(match="key19?")) == {f"key19{i}" for i in range(10)}
    slots = {redis.execute_command("CLUSTER", "KEYSLOT", redis.randomkey()) for _ in range(100)}
    assert {slot * 3 // 16384 for slot in slots} == {0, 1, 2}


def test_a_script_that_ran_on_one_shard_is_known_on_the_others(proxy, client):
    script = "return redis.call('incr', KEYS[1])"
    sha = hashlib.sha1(script.encode()).hexdigest()
    assert client("EVAL", script, 1, A) == 1
    assert client("SCRIPT", "EXISTS", sha, "0" * 40) == [1, 0]
    assert [proxy.call("EVALSHA", sha, 1, key) for key in (A, B, B)] == [2, 1, 2]
    assert client.pipeline([["MULTI"], ["EVALSHA", sha, 1, C], ["EXEC"]])[-1] == [1]
    client("SCRIPT", "FLUSH")
    assert client.error("EVALSHA", sha, 1, B).startswith("NOSCRIPT")

    library = "#!lua name=lib\nredis.register_function('f', function(keys) return keys[1] end)"
    assert client("FUNCTION", "LOAD", library) == "lib"
    assert [client("FCALL", "f", 1, key) for key in (A, B, C)] == [A, B, C]


@pytest.mark.parametrize("error", ["MOVED 1 127.0.0.1:1", "TRYAGAIN later", "REFUSED by me"])
def test_an_error_that_a_script_makes_up_is_not_retried(client, error):
    script = "redis.call('incr', KEYS[1]) return redis.error_reply(ARGV[1])"
    assert client.error("EVAL", script, 1, A, error).endswith(error)
    assert client("GET", A) == "1"


def test_a_script_can_be_killed_through_the_proxy(proxy, client):
    client("CONFIG", "SET", "busy-reply-threshold", 10)
    client.send("EVAL", "while true do end", 1, A)
    wait_until(lambda: proxy.call("SCRIPT", "KILL"), "the script to start")
    assert "killed" in str(client.read())
    client("CONFIG", "SET", "busy-reply-threshold", 5000)


def test_acls_hold_on_every_thread_and_inside_scripts(proxy, client):
    client("ACL", "SETUSER", "app", "on", ">secret", "~{app}*", "+@all", "-del")
    with proxy.connect() as one, proxy.connect() as two:
        for user in (one, two):
            assert user.error("AUTH", "app", "wrong").startswith("WRONGPASS")
            user("AUTH", "app", "secret")
            assert user("SET", "{app}1", 1) == "OK"
            assert user.error("MGET", "{app}1", B).startswith("NOPERM")
            assert "ACL" in user.error("EVAL", "return redis.call('del', KEYS[1])", 1, "{app}1")
            queued = [["MULTI"], ["EVAL", "return redis.call('get', 'x{app}')", 1, "{app}1"]]
            assert isinstance(user.pipeline([*queued, ["EXEC"]])[-1][0], ReplyError)
        assert client("EVAL", "return redis.call('del', KEYS[1])", 1, "{app}1") == 1
        assert {entry["reason"] for entry in proxy.redis().acl_log()} == {"auth", "key"}
        assert client("ACL", "DELUSER", "app") == 1
        assert one.is_closed() and two.is_closed()


def test_a_user_who_may_only_run_loaded_scripts_can_do_so_in_a_transaction(proxy, client):
    sha = hashlib.sha1(b"return 7").hexdigest()
    client("EVAL", "return 7", 1, A)
    client("ACL", "SETUSER", "runner", "on", "nopass", "~*", "+evalsha", "+multi", "+exec")
    client("AUTH", "runner", "any")
    assert client.pipeline([["MULTI"], ["EVALSHA", sha, 1, B], ["EXEC"]])[-1] == [7]


def test_a_password_guards_the_proxy_and_the_nodes_behind_it(lab):
    cluster = lab.cluster(1, 0, sentinels=1, requirepass="secret", masterauth="secret")
    with cluster.proxy.connect(password=None) as client:
        assert client.error("GET", A).startswith("NOAUTH")
        client("HELLO", 3, "AUTH", "default", "secret")
        assert client("INCR", A) == 1


def test_config_reaches_the_proxy_or_the_primaries(cluster, proxy, client):
    client("CONFIG", "SET", "notify-keyspace-events", "E$", "proxy-buffer-limit", 2000)
    names = ["notify-keyspace-events", "proxy-buffer-limit"]
    assert proxy.redis().config_get(*names) == dict(zip(names, ["$E", "2000"], strict=True))
    with proxy.connect() as listener:
        listener("SUBSCRIBE", "__keyevent@0__:set")
        client("MSET", A, 1, B, 2, C, 3)
        assert {listener.read()[2] for _ in range(3)} == {A, B, C}
    client("CONFIG", "SET", "notify-keyspace-events", "", "proxy-buffer-limit", "64mb")


def test_clients_of_all_threads_are_listed_and_can_be_killed(proxy, client):
    with proxy.connect() as one, proxy.connect() as two:
        ids = [waiter("CLIENT", "ID") for waiter in (one, two)]
        one.send("BLPOP", A, 0)
        two.send("BLPOP", A, 0)
        wait_until(lambda: proxy.info("clients")["blocked_clients"] == 2)
        assert client("CLIENT", "LIST", "ID", *ids).count("flags=b") == 2
        assert client("CLIENT", "KILL", "ID", ids[0]) == 1
        assert one.is_closed()
        wait_until(lambda: proxy.info("clients")["blocked_clients"] == 1)


def test_a_malformed_frame_ends_its_connection_after_the_earlier_replies(client):
    client.send_raw(b"SET a 1\r\nCLIENT REPLY SKIP\r\nINCR a\r\nGET a\r\n*1\r\n$x\r\n")
    assert [client.read(), client.read()] == ["OK", "2"]
    assert client.read() == ReplyError("ERR Protocol error: invalid bulk length")
    assert client.is_closed()


def test_a_client_that_stops_sending_still_gets_its_replies(client):
    client.send_raw(encode("INCR", A) * 2000)
    client.socket.shutdown(socket.SHUT_WR)
    assert [client.read() for _ in range(2000)] == list(range(1, 2001))
    assert client.is_closed()


def test_a_slow_reader_costs_bounded_memory_and_loses_nothing(proxy, client):
    value = "x" * 100_000
    client("SET", A, value)
    with proxy.connect() as slow:
        slow("CLIENT", "SETNAME", "slow")
        slow.send_raw(encode("GET", A) * 1000)

        def backlog():
            listed = proxy.redis().client_list()
            return next(int(one["omem"]) for one in listed if one["name"] == "slow")

        wait_until(lambda: backlog() > 3 << 20, "replies to pile up")
        assert client("STRLEN", A) == len(value)
        assert backlog() < 12 << 20
        assert all(slow.read() == value for _ in range(1000))
