"""The commands about connections and about the node itself."""

import re

import pytest

from tests.harness import Push, ReplyError, wait_until
from tests.harness.compare import assert_same_replies, requests_in

CONVERSATION = """
    ping
    ping a
    ping a b
    echo ''
    hello 4
    hello x
    hello 3 foo
    hello 3 setname 'a b'
    client getname
    client setname 'a b'
    client setname worker
    client getname
    client setinfo lib-name 'a b'
    client setinfo LIB-VER 1.0
    client setinfo foo a
    client list type foo
    client list type master
    client list id x
    client list id 9999
    client list foo
    client kill 127.0.0.1:1
    client kill id 0
    client kill id 9999
    client kill user nope
    client kill type foo
    client kill skipme x
    client kill id 1 foo
    client unblock x
    client unblock 9999
    client unblock 1 foo
    client pause x
    client pause -1
    client pause 1 foo
    client unpause
    client reply x
    client no-evict x
    client no-touch on
    client tracking x
    client tracking on redirect 9999
    client tracking on prefix a
    client tracking on bcast optin
    client tracking on optin optout
    client caching yes
    client trackinginfo
    client getredir
    client tracking on bcast prefix a prefix ab
    client tracking on bcast prefix a noloop
    client tracking on bcast prefix ab
    client tracking on
    client trackinginfo
    client tracking off
    client tracking on optin
    client tracking on optout
    client caching no
    client caching x
    client caching yes
    client trackinginfo
    slowlog get -2
    slowlog get 1 2
    slowlog reset
    latency latest
    latency history x
    latency graph x
    latency histogram nope
    latency reset
    memory usage nope
    memory usage a samples -1
    memory purge
    config set a b c
    config set maxmemory 1mb
    config get maxmemory
    config resetstat
    config rewrite
    debug sleep 0
    lolwut version x
    info nope
    reset
    client getname
    client getredir
    quit
"""


def client_fields(client, target_id):
    line = client("CLIENT", "LIST", "ID", target_id)
    return dict(field.split("=", 1) for field in line.split())


@pytest.mark.parametrize("protocol", [2, 3])
def test_replies_are_those_of_redis(node, reference, protocol):
    assert_same_replies(node, reference, requests_in(CONVERSATION), protocol)


def test_hello_and_client_list_have_the_fields_of_redis(node, reference):
    ours, theirs = node.connect(), reference.connect()
    assert ours("HELLO", 3, "SETNAME", "me").keys() == theirs("HELLO", 3).keys()
    ours("SELECT", 3)
    fields = client_fields(ours, ours("CLIENT", "ID"))
    counters = re.compile("omem-|io-thread|tot-net|tot-cmds|read-events|avg-pipeline")
    expected = client_fields(theirs, theirs("CLIENT", "ID"))
    assert list(fields) == [name for name in expected if not counters.match(name)]
    assert fields.items() >= {"name": "me", "db": "3", "resp": "3", "cmd": "client|list"}.items()


def test_kill_and_unblock(node, client):
    victim = node.connect()
    victim_id = victim("CLIENT", "ID")
    unblocked = ReplyError("UNBLOCKED client unblocked via CLIENT UNBLOCK")
    for reason, reply in (("TIMEOUT", None), ("ERROR", unblocked)):
        victim.send("BLPOP", "list", 0)
        wait_until(lambda: node.info("clients")["blocked_clients"] == 1)
        assert client_fields(client, victim_id)["flags"] == "b"
        assert client("CLIENT", "UNBLOCK", victim_id, reason) == 1
        assert victim.read() == reply
    assert client("CLIENT", "KILL", client_fields(client, victim_id)["addr"]) == "OK"
    assert victim.is_closed()
    assert client("CLIENT", "KILL", "ID", client("CLIENT", "ID"), "SKIPME", "no") == 1
    assert client.is_closed()


def test_client_reply_silences_replies(client):
    for request in requests_in("""
        client reply skip
        incr n
        incr n
        client reply off
        incr n
        nope
        client reply on
    """):
        client.send(*request)
    assert [client.read(), client.read(), client("GET", "n")] == [2, "OK", "3"]


def test_a_pause_holds_writes_until_it_ends(node, client):
    writer = node.connect()
    client("CLIENT", "PAUSE", 600_000, "WRITE")
    writer.send("SET", "k", "v")
    wait_until(lambda: node.info("clients")["blocked_clients"] == 1)
    assert client("GET", "k") is None
    client("CLIENT", "UNPAUSE")
    assert writer.read() == "OK"
    client("CLIENT", "PAUSE", 20)
    assert client("GET", "k") == "v"


def invalidations(tracker):
    """The keys that were reported since the last call."""
    tracker.send("PING")
    keys = []
    while isinstance(reply := tracker.read(), Push):
        keys += reply[1] or ["everything"]
    return keys


def test_tracking_reports_a_key_that_was_read_once(node, client):
    tracker = node.connect(protocol=3)
    tracker("CLIENT", "TRACKING", "ON", "NOLOOP")
    tracker("MGET", "a", "own")
    tracker("EVAL", "redis.call('get', 'scripted')", 0)
    tracker("SET", "own", 1)
    for _ in range(2):
        client("MSET", "a", 1, "unread", 1, "scripted", 1)
    assert invalidations(tracker) == ["a", "scripted"]

    client("SET", "brief", 1, "PX", 600_000)
    client("CONFIG", "SET", "tracking-table-max-keys", 1)
    tracker("GET", "brief")
    tracker("GET", "a")
    assert invalidations(tracker) == ["brief"]
    client("FLUSHALL")
    assert invalidations(tracker) == ["everything"]


def test_tracking_modes(node, client):
    opting, broadcast = node.connect(protocol=3), node.connect(protocol=3)
    opting("CLIENT", "TRACKING", "ON", "OPTIN")
    opting.pipeline(requests_in("get a\nclient caching yes\nget b\nget c"))
    broadcast("CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", "c")
    old, listener = node.connect(), node.connect()
    old("CLIENT", "TRACKING", "ON", "REDIRECT", listener("CLIENT", "ID"))
    listener("SUBSCRIBE", "__redis__:invalidate")
    old("GET", "a")

    client("MSET", "a", 1, "b", 1, "c", 1)
    assert invalidations(opting) == ["b"]
    assert invalidations(broadcast) == ["c"]
    assert listener.read() == ["message", "__redis__:invalidate", ["a"]]


def test_monitor_shows_commands_in_order_and_no_password(node, client):
    monitor = node.connect()
    monitor("MONITOR")
    client.pipeline(
        requests_in("""
            auth user secret
            config get port
            multi
            eval 'redis.call("get", "k")' 0
            exec
        """)
    )
    client("ECHO", "two\r\nlines")
    lines = [re.sub(r"^\d+\.\d{6} |127\S+(?=\])", "", monitor.read()) for _ in range(6)]
    assert lines == [
        '[0 ] "auth" "(redacted)" "(redacted)"',
        '[0 ] "multi"',
        r'[0 ] "eval" "redis.call(\"get\", \"k\")" "0"',
        '[0 lua] "get" "k"',
        '[0 ] "exec"',
        r'[0 ] "ECHO" "two\r\nlines"',
    ]


def test_the_slow_log_shortens_and_redacts(node, reference):
    def logged(server):
        client = server.connect()
        client("CLIENT", "SETNAME", "me")
        client("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 3)
        client("SADD", "s", "x" * 200, *range(40))
        client("CONFIG", "SET", "masterauth", "secret")
        client("ACL", "SETUSER", "u", ">secret")
        return [(entry[3], entry[5]) for entry in client("SLOWLOG", "GET")]

    assert logged(node) == logged(reference)


def test_latency_is_recorded(lab):
    client = lab.node(enable_debug_command="local", latency_monitor_threshold=20).connect(
        protocol=3
    )
    client("DEBUG", "SLEEP", 0.03)
    [[_, _, latest, worst]] = [row for row in client("LATENCY", "LATEST") if row[0] == "command"]
    assert worst >= latest >= 30
    assert client("LATENCY", "HISTORY", "command")[-1][1] == latest
    assert f"high {worst} ms" in client("LATENCY", "GRAPH", "command")
    [(limit, count)] = client("LATENCY", "HISTOGRAM", "debug")["debug"]["histogram_usec"].items()
    assert count == 1 and latest <= limit / 1000 <= 2 * (latest + 1)
    median = re.search(r"usec_debug:p50=([\d.]+)", client("INFO", "latencystats"))[1]
    assert latest <= float(median) / 1000 <= 1.1 * (latest + 1)


def test_info_counts_as_redis_does(node, reference):
    def counted(server):
        client = server.connect()
        client("CONFIG", "RESETSTAT")
        client.pipeline(requests_in("set a x ex 900\nget a\nget b\nincr a\nget\nlpop a\nnope"))
        text = client("INFO", "commandstats", "errorstats", "keyspace", "stats")
        wanted = "cmdstat|errorstat|db0|keyspace_|total_error|total_commands"
        lines = re.findall(rf"^(?:{wanted}).*", text, re.MULTILINE)
        return sorted(re.sub(r"(usec|usec_per_call|avg_ttl)=[\d.]+", "", line) for line in lines)

    assert counted(node) == counted(reference)


def test_info_has_each_field_once_and_what_tools_look_for(node, client):
    names = re.findall(r"^([^#:\r\n]+):", client("INFO", "ALL"), re.MULTILINE)
    assert sorted(names) == sorted(set(names))
    info = node.redis().info()
    assert info["process_id"] == node.pid and info["redis_version"].startswith("8.8")
    assert info["used_memory_rss"] > 0 and info["used_cpu_user"] + info["used_cpu_sys"] > 0
    assert not any(name.startswith("cmdstat") for name in info)

    client("SET", "big", "x" * 1_000_000)
    assert 1_000_000 <= client("MEMORY", "USAGE", "big") <= 2_000_000
    assert node.info()["used_memory"] >= info["used_memory"] + 900_000
    assert node.redis().memory_stats()["keys.count"] == 1
