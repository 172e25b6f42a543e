"""What a busy script does to other commands, and when a script is refused, as in Redis 8.8."""

import hashlib
import resource
import signal

import pytest

from tests.harness import ReplyError, wait_until
from tests.harness.compare import assert_same_replies, requests_in

SPIN = {
    "SCRIPT": ["EVAL", "while true do end", 0],
    "FUNCTION": ["FCALL", "spin", 0],
}
LIBRARY = """#!lua name=library
redis.register_function('spin', function() while true do end end)
redis.register_function('writes', function() return 1 end)
redis.register_function{function_name = 'reads', flags = {'no-writes'}, callback = function() return 1 end}
"""  # noqa: E501

WHILE_BUSY = """
    get a
    ping
    nope x
    get
    subscribe a
    eval 'return 1' 0
    script load 'return 1'
    watch a
    unwatch
    exec
    multi
    set a 1
    exec
    multi
    multi
    unwatch
    script kill
    discard
    discard
    shutdown
    shutdown save
    shutdown abort
    auth limited secret
    get a
    set a 1
    reset
"""


@pytest.fixture
def latest(lab):
    return lab.peer("redis")


def wait_busy(server):
    with server.connect() as client:
        wait_until(lambda: str(client.pipeline([["PING"]])[0]).startswith("BUSY"))


def start_spinning(server, kind="SCRIPT"):
    server.call("CONFIG", "SET", "busy-reply-threshold", 10)
    server.call("FUNCTION", "LOAD", LIBRARY)
    runner = server.connect()
    runner.send(*SPIN[kind])
    wait_busy(server)
    return runner


@pytest.mark.parametrize("kind", SPIN)
def test_commands_during_a_busy_script(node, latest, kind):
    endings = []
    for server in (node, latest):
        server.call("ACL", "SETUSER", "limited", "on", ">secret", "~*", "+get")
    runners = [start_spinning(server, kind) for server in (node, latest)]
    try:
        assert_same_replies(node, latest, requests_in(WHILE_BUSY))
    finally:
        for server, runner in zip((node, latest), runners, strict=True):
            server.call(kind, "KILL")
            endings.append(runner.read())
    assert endings[0] == endings[1]


def test_a_transaction_that_began_before_a_busy_script(node, latest):
    def conversation(server):
        refused, spared = server.connect(), server.connect()
        replies = [c.pipeline([["MULTI"], ["INCR", "n"]]) for c in (refused, spared)]
        runner = start_spinning(server)
        try:
            replies += refused.pipeline([["INCR", "n"]])
        finally:
            server.call("SCRIPT", "KILL")
        return [*replies, runner.read(), refused.error("EXEC"), spared("EXEC")]

    assert conversation(node) == conversation(latest)


def test_a_pipeline_goes_on_after_a_long_script_in_a_transaction(node, client):
    client("CONFIG", "SET", "busy-reply-threshold", 10)
    runner, large = node.connect(), "x" * (8 << 20)
    # The first reply is too large for the socket, so it is still leaving while the script runs.
    requests = [["ECHO", large], ["MULTI"], ["INCR", "n"], SPIN["SCRIPT"], ["INCR", "n"], ["EXEC"]]
    for request in requests:
        runner.send(*request)
    wait_busy(node)
    runner.send("ECHO", large)
    assert [runner.read() for _ in range(5)] == [large, "OK", "QUEUED", "QUEUED", "QUEUED"]
    client("SCRIPT", "KILL")
    first, killed, second = runner.read()
    assert (first, second, runner.read()) == (1, 2, large)
    assert "killed" in str(killed)


def test_a_script_outlives_its_client_and_delays_a_signal(node, client):
    start_spinning(node).close()
    node.signal(signal.SIGTERM)
    assert client.error("PING").startswith("BUSY")
    assert client("SCRIPT", "KILL") == "OK"
    assert node.wait_exit() == 0


def test_a_primary_in_a_long_script_stays_primary(lab):
    quick = {"down_after_milliseconds": 1000}
    cluster = lab.cluster(1, sentinels=1, proxies=0, node={"busy_reply_threshold": 10}, **quick)
    primary = cluster.primary()
    epoch = cluster.status()["shards"][0]["epoch"]
    script = """local start = os.clock()
                repeat until os.clock() > start + 3
                return redis.call('incr', 'n')"""
    with primary.connect() as runner:
        runner.send("EVAL", script, 0)
        wait_busy(primary)
        assert runner.read() == 1
    assert (cluster.primary(), cluster.status()["shards"][0]["epoch"]) == (primary, epoch)


WRITER = "#!lua\nreturn redis.call('incr', 'n')"
ATTEMPTS = [
    ["EVAL", "return redis.call('incr', 'n')", 0],
    ["EVAL", "return 1", 0],
    ["EVAL", "#!lua\nreturn redis.call('incr', 'm')", 0],
    ["EVALSHA", hashlib.sha1(WRITER.encode()).hexdigest(), 0],
    ["EVAL", "#!lua\nreturn 1", 0],
    ["EVAL_RO", "#!lua\nreturn 1", 0],
    ["EVAL", "#!lua flags=allow-oom\nreturn 1", 0],
    ["EVAL", "#!lua flags=no-writes\nreturn redis.call('get', 'n')", 0],
    ["EVAL", "#!lua flags=no-writes,allow-stale\nreturn redis.call('echo', 'n')", 0],
    ["EVAL", "#!lua flags=no-writes,allow-stale\nreturn redis.call('get', 'n')", 0],
    ["FCALL", "writes", 0],
    ["FCALL_RO", "writes", 0],
    ["FCALL", "reads", 0],
    ["MULTI"],
    ["FCALL", "writes", 0],
    ["EXEC"],
    ["MGET", "n", "m"],
]


@pytest.mark.parametrize(
    "circumstance",
    [
        "config set min-replicas-to-write 1",
        "config set maxmemory 1",
        "replicaof 127.0.0.1 {port}",
        "config set replica-serve-stale-data no \n replicaof 127.0.0.1 {port}",
    ],
)
def test_a_script_is_refused_where_its_flags_say(lab, node, latest, circumstance):
    absent = lab.node(start=False)
    requests = [["FUNCTION", "LOAD", LIBRARY], ["SCRIPT", "LOAD", WRITER]]
    requests += requests_in(circumstance.format(port=absent.port))
    assert_same_replies(node, latest, requests + ATTEMPTS)


def test_an_expired_key_does_not_let_a_script_past_min_replicas(lab):
    client = lab.node(enable_debug_command="yes").connect()
    client("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    sha = client("SCRIPT", "LOAD", "redis.call('get', 'old') return redis.call('incr', 'n')")
    client("SET", "old", 1, "PX", 1)
    deadline = client("TIME")
    wait_until(lambda: int(client("TIME")[0]) > int(deadline[0]) + 1, "the key's deadline")
    client("CONFIG", "SET", "min-replicas-to-write", 1)
    assert client.error("EVALSHA", sha, 0).startswith("NOREPLICAS")


def test_a_script_that_may_write_does_not_start_on_a_full_disk(lab):
    node = lab.node(save="")
    resource.prlimit(node.pid, resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))
    with node.connect() as call:
        with pytest.raises(ReplyError, match="MISCONF"):
            for _ in range(1000):
                call("SETRANGE", "filler", 0, "x" * 50_000)
        assert call.error("EVAL", "#!lua\nreturn 1", 0).startswith("MISCONF")
        assert call("EVAL", "#!lua flags=no-writes\nreturn 1", 0) == 1


def test_a_script_without_writes_runs_through_a_pause_of_writes(client):
    client("CLIENT", "PAUSE", 600_000, "WRITE")
    assert client("EVAL", "#!lua flags=no-writes\nreturn 1", 0) == 1
    client("CLIENT", "UNPAUSE")
