"""A setting or a user is changed once, for every process, and stays changed."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import ReplyError, wait_until


def value_of(server, name):
    return server.call("CONFIG", "GET", name)[1]


def knows(server, user, password):
    with server.connect() as connection:
        return connection.pipeline([["AUTH", user, password]]) == ["OK"]


def test_a_change_outlives_restarts_and_failovers_and_reaches_newcomers(lab):
    cluster = lab.cluster(
        cluster_secret="secret",
        user="filed on >word",
        node={"maxmemory": "1gb", "appendonly": False},
    )
    cluster.proxy.call("CONFIG", "SET", "maxmemory", "2gb", "appendonly", "yes")
    cluster.admin("config", "set", "tcp-keepalive", 77)
    cluster.proxy.call("ACL", "SETUSER", "app", "on", ">app-word", "+@all", "~*")
    assert cluster.proxy.call("ACL", "DELUSER", "filed", "nobody") == 1

    def has_changes(server):
        is_node = server in cluster.nodes
        return (
            value_of(server, "tcp-keepalive") == "77"
            and (not is_node or value_of(server, "maxmemory") == str(2 << 30))
            and knows(server, "app", "app-word")
            and not knows(server, "filed", "word")
        )

    assert [server for server in cluster.servers if not has_changes(server)] == []

    cluster.primary().kill()
    assert has_changes(cluster.primary())
    cluster.sentinels[0].wipe()
    usual = {k: v for k, v in cluster.proxy.settings.items() if k not in ("port", "dir")}
    cluster.proxies.append(lab.proxy(start=False, **usual))
    lab.add_shard(cluster, replicas=0)
    for server in cluster.servers:
        wait_until(lambda s=server: has_changes(s), f"{server} to have the changes")

    node, sentinel = cluster.primary(), cluster.sentinels[1]
    cluster.kill()
    assert has_changes(node.start()) and has_changes(sentinel.start())
    assert node.info("persistence")["aof_enabled"] == 1


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(
        sentinels=1, proxies=2, node={"slowlog_max_len": 11}, proxy={"proxy_threads": 2}
    )


class TestOneCluster:
    def test_config_sets_shows_and_unsets(self, cluster):
        for name, words, shown in [
            ("slowlog-max-len", ["22"], "22"),
            ("slowlog-log-slower-than", ["-1"], "-1"),
            ("save", ["60", "5"], '"60 5"'),
            ("save", [""], '""'),
        ]:
            cluster.admin("config", "set", name, *words)
            assert cluster.admin("config", "get", name).stdout == f"{name} {shown}\n"
            assert value_of(cluster.nodes[1], name) == " ".join(words)
        cluster.admin("config", "unset", "slowlog-max-len")
        assert [value_of(node, "slowlog-max-len") for node in cluster.nodes] == ["11", "11"]
        held = json.loads(cluster.admin("config", "get", "slowlog*", "--json").stdout)
        assert held["settings"] == {"slowlog-log-slower-than": "-1"}

    def test_a_bad_change_says_why_and_changes_nothing(self, cluster):
        version = cluster.status()["configuration_version"]
        for words, cause in [
            (["maxmemroy", 1], "did you mean 'maxmemory'"),
            (["maxmemory", "lots"], "must be a memory value"),
            (["requirepass", "x"], "ACL SETUSER"),
            (["port", 1], "immutable"),
            (["maxmemory"], "usage"),
        ]:
            assert cause in cluster.admin("config", "set", *words, check=False).stderr
        with cluster.proxy.connect() as call:
            assert "memory value" in call.error("CONFIG", "SET", "timeout", 9, "maxmemory", "lots")
            assert "Syntax error" in call.error("ACL", "SETUSER", "u", "on", "nonsense")
            assert "in all" in call.error("ACL", "SETUSER", "u" * (1 << 20))
        assert value_of(cluster.proxy, "timeout") == "0"
        assert cluster.status()["configuration_version"] == version

    def test_changes_are_listed_with_who_and_when_but_no_secret(self, cluster):
        cluster.proxy.call("ACL", "SETUSER", "listed", "on", ">hush", "#" + "a" * 64)
        last = json.loads(cluster.admin("config", "changes", "--json").stdout)["changes"][-1]
        assert last["change"] == "ACL SETUSER listed on >(hidden) #(hidden)"
        assert last["author"].startswith("default at 127.0.0.1:")
        assert last["time"] in cluster.admin("config", "changes").stdout
        stored = (cluster.nodes[0].dir / "node.config").read_text()
        assert "listed" in stored and "hush" not in stored

    def test_changes_at_two_proxies_at_once_all_count(self, cluster):
        def allow(n):
            return cluster.proxies[n % 2].call("ACL", "SETUSER", "shared", f"~key{n}")

        with ThreadPoolExecutor(6) as pool:
            assert list(pool.map(allow, range(6))) == ["OK"] * 6
        assert str(cluster.nodes[0].call("ACL", "GETUSER", "shared")).count("~key") == 6

    def test_a_user_who_deletes_itself_is_answered_and_then_closed(self, cluster):
        cluster.proxy.call("ACL", "SETUSER", "brief", "on", ">word", "+@all")
        with cluster.proxy.connect() as call, cluster.nodes[0].connect() as other:
            assert call("AUTH", "brief", "word") == other("AUTH", "brief", "word") == "OK"
            assert call("ACL", "DELUSER", "brief") == 1
            assert call.is_closed() and other.is_closed()

    def test_under_acl_scope_process_a_user_stays_at_its_proxy(self, cluster):
        assert value_of(cluster.proxy, "acl-scope") == "cluster"
        cluster.admin("config", "set", "acl-scope", "process")
        cluster.proxy.call("ACL", "SETUSER", "local", "on", ">word")
        assert [s for s in cluster.servers if knows(s, "local", "word")] == [cluster.proxy]
        cluster.proxy.call("CONFIG", "SET", "acl-scope", "cluster")
        assert value_of(cluster.proxies[1], "acl-scope") == "cluster"


def test_an_upgraded_cluster_keeps_its_ways_until_it_is_told(lab):
    cluster = lab.cluster(sentinels=1, sentinel={"max_feature_level": 1}, availability_zone="a")
    assert "feature level" in cluster.admin("config", "set", "maxmemory", 1, check=False).stderr
    cluster.proxy.call("CONFIG", "SET", "slowlog-max-len", 3)
    assert value_of(cluster.primary(), "slowlog-max-len") == "3"
    assert value_of(cluster.replicas()[0], "slowlog-max-len") == "128"

    cluster.sentinels[0].call("CONFIG", "SET", "max-feature-level", 0)
    wait_until(lambda: "is in one zone, a" in str(cluster.status()["warnings"]), "the zones")
    cluster.proxy.call("ACL", "SETUSER", "app", "on", ">word")
    with pytest.raises(ReplyError, match="WRONGPASS"):
        cluster.primary().call("AUTH", "app", "word")
    cluster.admin("config", "set", "acl-scope", "cluster")
    cluster.proxy.call("ACL", "SETUSER", "app")
    assert knows(cluster.primary(), "app", "word")
