"""rename-command, in every role."""

import pytest

from tests.harness import wait_until
from tests.harness.compare import assert_same_replies, requests_in

LINES = """
rename-command FLUSHALL ""
rename-command KEYS list-keys
rename-command config Secret
rename-command INCR bump
rename-command BLPOP take
"""

# Everything that the processes of a cluster say to each other, or write to a log.
PLUMBING = ("hello", "auth", "ping", "info", "multi", "exec", "script", "dump", "client", "picket")
PLUMBING += ("subscribe", "select", "restore", "del", "set", "dbsize")


def with_lines(server, text):
    server.config_file = server.log_path.with_suffix(".conf")
    server.config_file.write_text(text)
    return server


def assert_unknown(client, *words):
    assert client.error(*words).startswith(f"ERR unknown command '{words[0]}'")


def assert_taken_away(client, *words):
    """At the top level, in a transaction and in a script."""
    assert_unknown(client, *words)
    client("MULTI")
    client.pipeline([words])
    assert client.error("EXEC").startswith("EXECABORT")
    assert "Unknown Redis command" in client.error("EVAL", "redis.call(unpack(ARGV))", 0, *words)


def test_a_node_answers_as_redis_does(lab):
    text = LINES + "rename-command GET fetch\nrename-command SET get\n"
    servers = [with_lines(s, text).start() for s in (lab.node(start=False), lab.peer(start=False))]
    requests = requests_in("""
        get n 1
        flushall async
        keys *
        LIST-KEYS *
        secret get timeout
        secret get
        secret get rename-command
        multi
        bump n
        fetch n
        exec
        multi
        incr n
        exec
        take list 0.01
        eval "return redis.call('bump', 'n')" 0
        eval "return redis.pcall('incr', 'n').err" 0
        command info flushall keys bump secret|get
        command getkeys fetch n
        command getkeys incr n
        command list filterby pattern flusha*
        fetch n
    """)
    assert_same_replies(*servers, requests)


def test_logs_and_replicas_do_not_depend_on_the_names(lab):
    primary = with_lines(lab.node(start=False), LINES).start()
    replica = lab.node(replicaof=["127.0.0.1", primary.port], rename_command=["INCR", ""])
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    assert primary.call("bump", "n") == 1
    assert primary.call("EVAL", "return redis.call('bump', 'n')", 0) == 2
    wait_until(lambda: replica.call("GET", "n") == "2")
    assert replica.info("stats")["sync_full"] == 0 and primary.info("stats")["sync_full"] == 1
    with_lines(primary, "rename-command INCR other\n").restart(kill=True)
    assert primary.call("other", "n") == 3


def test_what_a_redis_wrote_under_new_names_is_taken_over(lab):
    redis = with_lines(lab.peer(start=False, appendonly=True), LINES).start()
    follower = with_lines(lab.node(start=False, announce_host="new.example"), LINES)
    follower.start(replicaof=["127.0.0.1", redis.port])
    wait_until(lambda: follower.info("replication")["master_link_status"] == "up")
    redis.call("bump", "n")
    wait_until(lambda: follower.call("GET", "n") == "1")
    assert redis.info("replication")["slave0"].startswith("ip=new.example,")
    redis.stop()
    heir = with_lines(lab.node(start=False, dir=redis.dir, appendonly=True), LINES).start()
    assert heir.call("GET", "n") == "1"


def test_lines_that_redis_would_refuse_start_a_node_and_fail_safe(lab):
    text = "rename-command NOSUCH x\nrename-command FLUSHDB GET\nrename-command FLUSHALL\n"
    node = with_lines(lab.node(start=False), text).start()
    with node.connect() as client:
        assert_unknown(client, "FLUSHDB")
        assert_unknown(client, "FLUSHALL")
        assert client("GET", "k") is None
    assert "rename-command NOSUCH: there is no such command" in node.log()
    assert "rename-command FLUSHDB: its new name is another command's" in node.log()


def test_yaml_and_the_environment_add_up_and_a_rewrite_keeps_them(lab):
    node = lab.node(start=False)
    node.config_file = lab.folder / "picket.yaml"
    node.config_file.write_text('rename-command:\n  - FLUSHALL ""\n  - KEYS list-keys\n')
    node.env = {"PICKET_RENAME_COMMAND": 'FLUSHDB "" INCR bump'}
    node.start().call("CONFIG", "REWRITE")
    with node.restart().connect() as client:
        assert_unknown(client, "FLUSHALL")
        assert_unknown(client, "FLUSHDB")
        assert (client("bump", "n"), client("list-keys", "*")) == (1, ["n"])
    assert "rename-command" not in node.log()


@pytest.mark.parametrize("roles", ["proxies", "nodes", "servers"])
def test_a_line_at_either_end_holds_for_the_proxys_clients(lab, roles):
    cluster = lab.cluster(replicas=0, sentinels=1, start=False)
    for server in getattr(cluster, roles):
        with_lines(server, LINES)
    with cluster.start().proxy.connect() as client:
        client("SET", "n", 1)
        for words in (["FLUSHALL"], ["KEYS", "*"], ["INCR", "n"]):
            assert_taken_away(client, *words)
        assert client("GET", "n") == "1"
        if roles == "nodes":
            return
        assert client("list-keys", "*") == ["n"]
        assert client.pipeline([["MULTI"], ["bump", "n"], ["EXEC"]])[2] == [2]
        assert client("EVAL", "return redis.call('bump', 'n')", 0) == 3
        assert client("take", "list", 0.01) is None
        assert client("secret", "GET", "appendonly") == ["appendonly", "yes"]


def test_a_cluster_works_on_without_the_commands_that_it_uses_itself(lab):
    cluster = lab.cluster(shards=2, sentinels=1, cluster_secret="s3cret").start()
    for node in cluster.nodes:
        node.stop()
        with_lines(node, "".join(f'rename-command {name} ""\n' for name in PLUMBING)).spawn()
    cluster.admin("status", "--wait", 60)
    with cluster.proxy.connect() as client, cluster.proxy.connect() as subscriber:
        for key in "ab":
            assert client.pipeline([["MULTI"], ["SADD", key, 1], ["EXEC"]])[2] == [1]
        assert client("SINTER", "a", "b") == ["1"]
        subscriber("SUBSCRIBE", "news")
        client("PUBLISH", "news", "hello")
        assert subscriber.read() == ["message", "news", "hello"]
        cluster.admin("failover", "shard0")
        cluster.admin("move", "--slots", client("CLUSTER", "KEYSLOT", "a"), "--to", "shard0")
        assert client("SUNION", "a", "b") == ["1"]
        assert_unknown(client, "SET", "k", "v")
    with cluster.nodes[0].connect() as direct:
        assert direct.error("HELLO", 2, "SETNAME", "app").startswith("ERR unknown command")
        direct("HELLO", 2, "SETNAME", "picket-proxy")
        assert_unknown(direct, "INFO")


def test_a_sentinel_obeys_it(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0, start=False)
    text = 'rename-command SHUTDOWN ""\nrename-command SENTINEL watchman\n'
    with with_lines(cluster.sentinels[0], text).start().connect() as client:
        assert_unknown(client, "SENTINEL", "MYID")
        assert_unknown(client, "SHUTDOWN")
        assert len(client("watchman", "MYID")) == 40
