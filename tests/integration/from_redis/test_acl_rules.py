"""Users that were written for Redis, Valkey and their Sentinels."""

import pytest

from tests.command_reference import command_table
from tests.harness import ReplyError, wait_until


@pytest.fixture(scope="module")
def sentinel(module_lab):
    return module_lab.cluster(replicas=0, sentinels=1, proxies=0).sentinels[0]


def peer_sentinel(lab, kind):
    peer = lab.peer(kind, start=False, save=None, sentinel=[])
    peer.config_file = peer.dir / "sentinel.conf"
    peer.config_file.touch()
    return peer.start()


def permissions(server, rules):
    """Which of some requests, none of which changes anything, a user with `rules` may send."""
    requests = [["MYID"], ["masters"], ["HELP"], ["REPLICAS", "none"], ["FAILOVER", "none"]]
    with server.connect() as client:
        client("ACL", "SETUSER", "u", "reset", "on", ">pw", *rules.split())
        verdicts = [client("ACL", "DRYRUN", "u", "SENTINEL", *words) for words in requests]
        client("AUTH", "u", "pw")
        replies = client.pipeline(["SENTINEL", *words] for words in requests)
    refusals = [str(r) if isinstance(r, ReplyError) and "NOPERM" in str(r) else "" for r in replies]
    assert [verdict == "OK" for verdict in verdicts] == [not refusal for refusal in refusals]
    return refusals


def test_a_sentinel_starts_with_a_user_for_its_clients(lab):
    rules = ["default", "on", "nopass", "-@all", "+ping", "+sentinel|masters"]
    cluster = lab.cluster(sentinels=1, proxies=0, sentinel={"user": rules}, start=False)
    with cluster.sentinels[0].start().connect() as client:
        assert client("SENTINEL", "MASTERS") == []
        assert "'sentinel|failover'" in client.error("SENTINEL", "FAILOVER", "shard0")


def test_rules_for_the_sentinel_command_mean_what_they_do_in_redis(lab, sentinel):
    redis = peer_sentinel(lab, "redis")
    for rules in (
        "+sentinel",
        "+SENTINEL|MyId +role",
        "+@all -sentinel|failover",
        "+@all -sentinel +sentinel|replicas",
        "+sentinel -@dangerous",
        "+@slow",
        "+@all -role",
        "+ping (+sentinel|masters)",
    ):
        assert permissions(sentinel, rules) == permissions(redis, rules), rules


def test_rules_that_never_name_it_keep_their_meaning(sentinel):
    assert [not refusal for refusal in permissions(sentinel, "+role")] == [*[True] * 4, False]
    assert [not refusal for refusal in permissions(sentinel, "+@all -config")][3:] == [True, False]


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_every_name_that_a_peer_knows_may_stand_in_a_rule(lab, client, kind):
    for peer in (lab.peer(kind), peer_sentinel(lab, kind)):
        with peer.connect(protocol=3) as theirs:
            names = [*command_table(theirs), *(f"@{name}" for name in theirs("ACL", "CAT"))]
            [line] = theirs("ACL", "LIST")
        assert client("ACL", "SETUSER", "u", *line.split()[2:], *(f"-{n}" for n in names)) == "OK"
    assert client("ACL", "SETUSER", "v", "+json.get", "-@search", "-module|load") == "OK"
    assert "-@all +json.get -@search -module|load" in client("ACL", "GETUSER", "v")
    for misspelt in ("-flushal", "-sentinel|failovr", "-@jsn"):
        assert "Unknown command or category" in client.error("ACL", "SETUSER", "u", misspelt)


def test_redis_s_user_for_a_replica_lets_a_node_follow(lab):
    primary = lab.node(user=["replica", "on", ">pw", "+psync", "+replconf", "+ping"])
    primary.call("SET", "k", "v")
    replica = lab.node(replicaof=["127.0.0.1", primary.port], masteruser="replica", masterauth="pw")
    wait_until(lambda: replica.call("GET", "k") == "v", timeout=20)
