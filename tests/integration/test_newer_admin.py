"""What Redis 8.8 and Valkey 9.1 have added beside the commands on keys."""

import re

import pytest
from redis.crc import key_slot

from tests.harness import wait_until
from tests.harness.compare import assert_same_replies, requests_in

HOTKEYS = """
    hotkeys get
    hotkeys stop
    hotkeys start
    hotkeys start metrics 3 cpu net cpu
    hotkeys start metrics 2 cpu
    hotkeys start metrics 1 x
    hotkeys start metrics 2 net net
    hotkeys start metrics 1 cpu count 65
    hotkeys start metrics 1 cpu duration 0
    hotkeys start metrics 1 cpu sample 0
    hotkeys start metrics 1 cpu count
    hotkeys start metrics 2 cpu net count 2
    hotkeys start metrics 1 cpu
    hotkeys reset
    hotkeys stop
    hotkeys reset
    hotkeys get
    cluster slot-stats slotsrange 0 1
"""

SLOT_STATS = """
    mset {a}1 1 {a}2 2
    set b 1
    cluster slot-stats slotsrange 15494 15495
    cluster slot-stats orderby key-count limit 3
    cluster slot-stats orderby KEY-COUNT asc limit 2
    cluster slot-stats orderby cpu-usec
    cluster slot-stats orderby key-count limit 0
    cluster slot-stats orderby key-count limit
    cluster slot-stats orderby key-count asc desc
    cluster slot-stats slotsrange 2 1
    cluster slot-stats slotsrange 1 16384
    cluster slot-stats slotsrange 1
    hotkeys start metrics 1 cpu slots 2 1
    hotkeys start metrics 1 cpu slots 2 1 1
    hotkeys start metrics 1 cpu slots 1 x
"""

CLUSTERSCAN = """
    set {a}1 1
    clusterscan 0
    clusterscan 0-{06S}-0 count 100000
    clusterscan 0-{a}-0 slot 15495 type string
    clusterscan 0-{a}-0 type list
    clusterscan 0-{a}-0 slot 1
    clusterscan 1
    clusterscan 0 slot x
    clusterscan 0 slot 1 slot 1
    clusterscan 0 count 0
"""

OF_VALKEY = """
    client capa redirect unknown
    client list x y
    client list id 99998 99999 type normal
    client kill id 99998 99999
    client kill maxage 0
    client list idle x
    client list flags Q
    client list not-capa x
    client list not-user nobody
    client list type primary
    commandlog get 1 x
    commandlog get -2 slow
    commandlog len x
    commandlog reset large-reply
    commandlog len large-reply
    commandlog get -1 large-request
"""

DATABASE_RULES = """
    acl setuser u db=x
    acl setuser u db=1,
    acl setuser u db=-1
    acl setuser u on nopass +@all ~* &* db=2,1 (db=3 +get +select ~*)
    acl dryrun u select 4
    acl dryrun u flushall
    auth u x
    ping
    get a
    dbsize
    publish a b
    eval "return 1" 0
    select 0
    select x
    select 3
    get a
    set a 1
    select 1
    set a 1
    copy a b db 4
    move a 0
    swapdb 1 3
    flushall
    eval "return redis.call('get', KEYS[1])" 1 a
    eval "return redis.pcall('select', 0)" 0
    multi
    select 3
    get a
    exec
    select 1
    multi
    select 3
    set a 2
    exec
    get a
"""


@pytest.fixture(scope="module")
def cluster(module_lab):
    node = {"save": "", "appendonly": False, "cluster_slot_stats_enabled": True}
    return module_lab.cluster(3, replicas=0, sentinels=1, node=node)


@pytest.fixture(params=["node", "proxy"])
def server(request):
    found = request.getfixturevalue("node" if request.param == "node" else "cluster")
    return found if request.param == "node" else found.proxy


def lone_cluster(lab, kind):
    peer = lab.peer(kind, cluster_enabled=True)
    peer.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    wait_until(lambda: "cluster_state:ok" in peer.call("CLUSTER", "INFO"))
    return peer


@pytest.mark.parametrize("protocol", [2, 3])
def test_replies_are_those_of_the_peers(lab, server, reference, protocol):
    assert_same_replies(server, reference, requests_in(HOTKEYS), protocol)
    assert_same_replies(server, lab.peer("valkey"), requests_in(OF_VALKEY), protocol)


@pytest.mark.parametrize(("kind", "text"), [("redis", SLOT_STATS), ("valkey", CLUSTERSCAN)])
def test_replies_about_slots_are_those_of_the_peers(lab, kind, text):
    ours, theirs = lab.node(cluster_enabled=True), lone_cluster(lab, kind)
    for protocol in (2, 3):
        assert_same_replies(ours, theirs, requests_in(text), protocol)


def test_a_user_is_kept_to_its_databases_as_in_valkey(lab, server):
    assert_same_replies(server, lab.peer("valkey"), requests_in(DATABASE_RULES))
    assert "db=1,2 +@all (~* resetchannels db=3" in server.call("ACL", "LIST")[1]
    with server.connect(protocol=3) as call:
        assert call("ACL", "GETUSER", "u")["databases"] == "db=1,2"
        assert "database" in {entry["reason"] for entry in call("ACL", "LOG")}


def test_a_rule_that_changes_before_exec_holds_for_what_was_queued(node, client):
    node.call("ACL", "SETUSER", "u", "on", "nopass", "+@all", "~*", "&*")
    client.pipeline([("AUTH", "u", "x"), ("MULTI",), ("SET", "a", 1), ("SELECT", 1)])
    node.call("ACL", "SETUSER", "u", "db=1")
    assert "database" in client.error("EXEC")
    assert node.call("EXISTS", "a") == 0


def test_hot_keys_are_found_among_many(node, reference):
    def report(server):
        with server.connect(protocol=3) as call:
            call("HOTKEYS", "START", "METRICS", 2, "CPU", "NET", "COUNT", 2)
            call("SET", "hot", "x" * 100)
            for first in range(0, 6000, 500):
                cold = [("GET", f"cold{n}") for n in range(first, first + 500)]
                call.pipeline([*cold, *[("GET", "hot")] * 20, *[("GET", "warm")] * 20])
            call("HOTKEYS", "STOP")
            return call("HOTKEYS", "GET")[0]

    ours, theirs = report(node), report(reference)
    assert list(ours) == list(theirs)
    assert theirs["by-net-bytes"][::2] == ["hot", "warm"]
    # The bytes of each request and its reply.
    assert ours["by-net-bytes"] == ["hot", 135 + 240 * (22 + 108), "warm", 240 * (23 + 3)]


def test_a_survey_ends_by_itself_and_a_proxy_lists_each_shard(cluster):
    with cluster.proxy.connect(protocol=3) as call:
        call("HOTKEYS", "START", "METRICS", 1, "NET", "SLOTS", 2, 1, 15495)
        call.pipeline([("GET", "a"), ("GET", "b")])
        call("HOTKEYS", "STOP")
        assert sorted(each["by-net-bytes"][:1] for each in call("HOTKEYS", "GET")) == [
            [],
            [],
            ["a"],
        ]
        call("HOTKEYS", "START", "METRICS", 1, "CPU", "DURATION", 1)
        wait_until(lambda: not any(each["tracking-active"] for each in call("HOTKEYS", "GET")))
        call("HOTKEYS", "RESET")


def test_slot_stats_count_traffic_at_the_owner(cluster):
    cluster.proxy.call("SET", "a", "x" * 100_000)
    with cluster.primary("shard2").connect(protocol=3) as call:
        [[slot, figures]] = call("CLUSTER", "SLOT-STATS", "ORDERBY", "network-bytes-in", "LIMIT", 1)
        assert slot == 15495 and figures["key-count"] == 1 and figures["network-bytes-in"] > 100_000
        assert call("CLUSTER", "SLOT-STATS", "SLOTSRANGE", 0, 10) == []


def test_clusterscan_walks_all_shards(cluster):
    keys = {f"scanned{n}" for n in range(2000)} | {f"scanned{{one}}{n}" for n in range(300)}
    with cluster.proxy.connect() as call:
        call.pipeline(("SET", key, 1) for key in keys)
    nodes = {node.port: node.connect() for node in cluster.nodes}

    def scanned(*options):
        call, cursor, found = nodes[cluster.nodes[0].port], "0", []
        while True:
            [reply] = call.pipeline([("CLUSTERSCAN", cursor, "MATCH", "scanned*", *options)])
            if moved := re.match(r"MOVED \d+ .*:(\d+)", str(reply)):
                call = nodes[int(moved[1])]
                continue
            cursor, found = reply[0], found + reply[1]
            if cursor == "0":
                return sorted(found)

    assert scanned("COUNT", 50) == sorted(keys)
    slot = cluster.proxy.call("CLUSTER", "KEYSLOT", "one")
    assert scanned("SLOT", slot) == sorted(key for key in keys if key_slot(key.encode()) == slot)


def test_the_command_log_measures_as_valkey_does(lab, server):
    def logged(server):
        with server.connect() as call:
            call("CONFIG", "SET", "commandlog-request-larger-than", 1000)
            call("CONFIG", "SET", "commandlog-reply-larger-than", 1000)
            call.pipeline([("COMMANDLOG", "RESET", f"large-{it}") for it in ("request", "reply")])
            call.pipeline([("SET", "k", "x" * 2000), ("GET", "k"), ("STRLEN", "k")])
            logs = [call("COMMANDLOG", "GET", -1, f"large-{it}") for it in ("request", "reply")]
            return [[entry[2:4] for entry in log] for log in logs]

    assert logged(server) == logged(lab.peer("valkey"))


def test_clients_are_listed_and_killed_by_what_they_are(server):
    with server.connect() as admin, server.connect() as worker, server.connect() as listener:
        worker.pipeline([("CLIENT", "SETNAME", "w"), ("SELECT", 2), ("CLIENT", "CAPA", "redirect")])
        worker("CLIENT", "SETINFO", "LIB-NAME", "lib")
        listener.pipeline([("CLIENT", "SETNAME", "l"), ("SUBSCRIBE", "news")])

        def named(*options):
            return sorted(re.findall(r" name=(\w+)", admin("CLIENT", "LIST", *options)))

        for options in (["NAME", "w"], ["DB", 2], ["CAPA", "r"], ["LIB-NAME", "lib"]):
            assert named(*options) == ["w"]
            assert named(f"NOT-{options[0]}", options[1]) == ["l"]
        assert named("FLAGS", "P") == named("TYPE", "pubsub", "IP", "127.0.0.1") == ["l"]
        assert named("NOT-ID", worker("CLIENT", "ID"), 99999, "USER", "default") == ["l"]
        assert named("MAXAGE", 100_000) == named("NAME", "w", "DB", 0) == []
        wait_until(lambda: named("IDLE", 1, "MAXAGE", 1) == ["l", "w"])
        assert admin("CLIENT", "KILL", "NAME", "w", "NOT-FLAGS", "P") == 1
        assert worker.is_closed()


def test_a_replica_redirects_a_client_that_can_follow(lab, node):
    replica = lab.node(replicaof=[node.host, node.port])
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    with replica.connect() as call:
        assert call.error("SET", "k", 1).startswith("READONLY")
        call("CLIENT", "CAPA", "redirect")
        assert call.error("GET", "k") == f"REDIRECT {node.address}"
        assert call.pipeline([("READONLY",), ("GET", "k")]) == ["OK", None]
        assert call.error("SET", "k", 1) == f"REDIRECT {node.address}"


def test_a_cancelled_snapshot_leaves_no_file(node, client):
    client.pipeline(("SET", n, n) for n in range(1000))
    assert "not in progress" in client.error("BGSAVE", "CANCEL")
    assert client.pipeline([("BGSAVE",), ("BGSAVE", "CANCEL")])[1] == "Background saving cancelled"
    queued = client.pipeline([("MULTI",), ("BGSAVE",), ("BGSAVE", "CANCEL"), ("EXEC",)])[-1]
    assert queued[1] == "Scheduled background saving cancelled"
    assert node.info("persistence")["rdb_bgsave_in_progress"] == 0
    assert not (node.dir / "dump.rdb").exists()
    client("BGSAVE")
    wait_until(lambda: node.info("persistence")["rdb_saves"] == 1)


def test_events_name_the_fields_of_a_hash_as_in_redis(node, reference):
    def heard(server):
        with server.connect() as listener, server.connect() as call:
            call("CONFIG", "SET", "notify-keyspace-events", "hSTIV")
            listener("PSUBSCRIBE", "*")
            call.pipeline([("HSET", "h|1", "a", 1, "b,b", 2), ("HSET", "two\nlines", "a", 1)])
            call("HPEXPIRE", "h|1", 1, "FIELDS", 1, "a")
            wait_until(lambda: call("HEXISTS", "h|1", "a") == 0)
            call("PUBLISH", "end", "")
            return list(iter(lambda: listener.read()[2:], ["end", ""]))

    assert heard(node) == heard(reference)


@pytest.mark.parametrize(("setting", "version"), [("8.8", "8.8.0"), ("7.2", "7.2.0")])
def test_every_role_tells_the_version_that_is_set(lab, setting, version):
    cluster = lab.cluster(replicas=0, sentinels=1, redis_version=setting)
    for server in cluster.servers:
        with server.connect() as call:
            assert call("HELLO", 3)["version"] == server.info("server")["redis_version"] == version
    major, minor = map(int, setting.split("."))
    script = "return {redis.REDIS_VERSION, redis.REDIS_VERSION_NUM}"
    assert cluster.proxy.call("EVAL", script, 0) == [version, major << 16 | minor << 8]
