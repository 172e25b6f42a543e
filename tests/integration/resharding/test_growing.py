"""Clusters grow and shrink under load, and the commands that make them."""

from typing import Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.harness import PATIENCE, Ledger, peer_program, run, wait_until

from .moving import (
    IN_MEMORY,
    begin_move,
    keys_within,
    moving,
    owned,
    repeating,
    slot_of,
    store,
    stored_keys,
    wait_for_moves,
    wait_for_phase,
)


class ClusterClient:
    """redis-py's cluster client for a Ledger. It follows redirections, and retries nothing."""

    def __init__(self, node) -> None:
        self.client = redis.RedisCluster(
            node.host,
            node.port,
            decode_responses=True,
            socket_timeout=PATIENCE,
            retry=Retry(NoBackoff(), 0),
        )
        self.call = self.client.execute_command

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_) -> None:
        self.client.close()


def check_with_redis_cli(node):
    report = run(peer_program("redis72", "redis-cli"), "--cluster", "check", node.address).stdout
    assert "All nodes agree" in report and "All 16384 slots covered" in report


def slot_counts(cluster):
    return sorted(sum(b - a + 1 for a, b in slots) for slots in owned(cluster).values())


def test_three_shards_become_four_and_three_again_under_load(lab):
    cluster = lab.cluster(shards=3)
    store(cluster.proxy, (f"key:{n}" for n in range(3000)))
    seed = cluster.primary()
    # Both counters are in slots that move.
    plain, smart = moving_prefixes(2)
    with (
        Ledger(cluster.proxy.connect, plain) as through_proxy,
        Ledger(lambda: ClusterClient(seed), smart) as direct,
    ):
        through_proxy.wait_for_writes()
        added = lab.add_shard(cluster)
        assert "shard0 -> shard3: slots 4096-5460" in cluster.admin("rebalance", "--dry-run").stdout
        assert owned(cluster)[added] == []

        cluster.admin("rebalance")
        assert slot_counts(cluster) == [4096] * 4
        assert "Nothing needs to move" in cluster.admin("rebalance").stdout
        direct.wait_for_writes()
        check_with_redis_cli(seed)

        cluster.admin("drain", added)
        assert slot_counts(cluster) == [0, 5461, 5461, 5462]
        direct.wait_for_writes()
    for ledger in (through_proxy, direct):
        assert ledger.errors == []
        assert ledger.counts == list(range(1, len(ledger.counts) + 1))
        ledger.verify(cluster.proxy.connect)
    total = 3000 + len(through_proxy.acknowledged) + len(direct.acknowledged) + 2
    assert cluster.proxy.call("DBSIZE") == total
    wait_until(lambda: sum(map(stored_keys, cluster.nodes)) == 2 * total, "leftovers to be freed")

    for node in cluster.nodes[-2:]:
        node.kill()
    for node in cluster.nodes[-2:]:
        wait_until(lambda n=node: cluster.admin("forget", n.address, check=False).returncode == 0)
    assert added not in owned(cluster)
    wait_until(lambda: len(seed.call("CLUSTER", "SHARDS")) == 3)
    check_with_redis_cli(seed)


def moving_prefixes(how_many):
    prefixes = (f"ledger{n}" for n in range(1000))
    return [p for p in prefixes if 4096 <= slot_of(f"{p}:counter") <= 5460][:how_many]


def test_one_shard_grows_with_its_scripts_functions_and_a_database(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, node=IN_MEMORY)
    first = cluster.primary()
    assert first.info("cluster")["cluster_enabled"] == 0
    sha = first.call("SCRIPT", "LOAD", "return redis.call('INCR', KEYS[1])")
    first.call(
        "FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', function() return 7 end)"
    )
    with cluster.proxy.connect() as client, Ledger(cluster.proxy.connect) as ledger:
        client("SELECT", 2)
        client("RPUSH", "jobs", "a", "b")
        client("XADD", "events", "1-1", "f", "v")
        client("XGROUP", "CREATE", "events", "g", 0)
        client("SET", "brief", "v", "EX", 1000)
        added = lab.add_shard(cluster, replicas=0)
        cluster.admin("move", "--slots", "0-99,16000-16383", "--databases", 2, "--to", added)
        ledger.wait_for_writes()

        assert client("LMOVE", "jobs", "done", "LEFT", "LEFT") == "a"
        assert (
            client("XREADGROUP", "GROUP", "g", "c", "STREAMS", "events", ">")[0][1][0][0] == "1-1"
        )
        assert 0 < client("TTL", "brief") <= 1000
        assert client("DBSIZE") == 4
    assert ledger.errors == []
    ledger.verify()
    assert first.info("cluster")["cluster_enabled"] == 1
    [key] = keys_within(range(100), 1)
    assert cluster.primary(added).call("EVALSHA", sha, 1, key) == 1
    assert cluster.primary(added).call("FCALL", "f", 1, key) == 7


def test_a_shard_without_slots_changes_nothing(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, node=IN_MEMORY)
    first = cluster.primary()
    lab.add_shard(cluster, replicas=0)
    stray = cluster.nodes[-1]
    wait_until(lambda: first.call("PICKET", "SLOTMAP")[1] == 2, "the node to hear of it")
    wait_until(lambda: cluster.proxy.info()["proxy_shards"] == 2, "the proxy to hear of it")

    assert first.info("cluster")["cluster_enabled"] == 0
    assert first.call("MSET", "a", 1, "b", 2) == "OK"
    assert cluster.proxy.call("RENAME", "a", "c") == "OK"
    with stray.connect() as client:
        assert client.error("SET", "a", 1).startswith("MOVED")
    stray.kill()
    assert cluster.proxy.call("DBSIZE") == 2
    assert cluster.proxy.call("SWAPDB", 0, 1) == "OK"


def test_requests_over_several_slots_work_while_a_shard_joins_and_after_it_has_left(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, node=IN_MEMORY)
    library = "#!lua name=l\nredis.register_function('f', function() return 7 end)"
    cluster.proxy.call("FUNCTION", "LOAD", library)

    def use_two_slots(client, number):
        steps = [["MSET", "a", number, "b", number], ["MGET", "a", "b"]]
        assert client.pipeline(steps * 10) == ["OK", [str(number)] * 2] * 10

    with repeating(cluster.proxy, use_two_slots):
        added = lab.add_shard(cluster, replicas=0)
        assert cluster.proxy.call("FUNCTION", "DELETE", "l") == "OK"
        cluster.admin("move", "--slots", slot_of("a"), "--to", added)
        cluster.admin("drain", added)
        leaver = cluster.nodes[-1]
        leaver.kill()
        wait_until(lambda: cluster.admin("forget", leaver.address, check=False).returncode == 0)
        wait_until(lambda: cluster.proxy.call("SUNIONSTORE", "c", "d") == 0, "one shard again")


def test_a_user_of_the_proxy_keeps_its_limits_after_a_failover_and_on_a_new_shard(lab):
    cluster = lab.cluster(sentinels=1, node=IN_MEMORY)
    cluster.proxy.call("ACL", "SETUSER", "app", "on", ">secret", "~{app}a*", "+@all")
    cluster.proxy.call("SET", "{app}secret1", "text")
    with cluster.proxy.connect() as user:
        user("AUTH", "app", "secret")
        user("RPUSH", "{app}a", 1)

        def check():
            assert user("SORT", "{app}a") == ["1"]
            assert user.error("GET", "{app}secret1").startswith("NOPERM")
            assert "ACL" in user.error("SORT", "{app}a", "GET", "{app}secret*")
            assert "ACL" in user.error("EVAL", "return redis.call('get', ARGV[1])", 1, *peek)
            assert cluster.proxy.call("SORT", "{app}a", "GET", "{app}secret*") == ["text"]

        peek = ["{app}a", "{app}secret1"]
        check()
        cluster.primary().kill()
        check()
        added = lab.add_shard(cluster, replicas=0)
        cluster.admin("move", "--slots", slot_of("app"), "--to", added)
        check()
    with cluster.primary(added).connect() as client:
        for pattern in ("secret*", "{other}*", "*{app}", "{app*}"):
            assert "hash tag" in client.error("SORT", "{app}a", "GET", pattern)


def test_a_real_client_follows_ask(lab):
    settings = IN_MEMORY | {"move_ask_milliseconds": 600_000}
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1, proxies=0, node=settings)
    source, target = cluster.primary("shard0"), cluster.primary("shard1")
    [key] = keys_within(range(100), 1)
    source.call("SET", key, 1)
    with moving(lab, cluster, "--slots", "0-99", "--to", "shard1"):
        wait_for_phase(source, "asking")
        with source.connect() as client, ClusterClient(source) as real:
            assert client.error("GET", key) == f"ASK {slot_of(key)} {target.address}"
            assert client("CLUSTER", "SLOTS")[0][:2] == [0, 8191]
            assert real.call("INCR", key) == 2
            assert target.info("commandstats")["cmdstat_asking"].startswith("calls=1,")
            client("ASKING")
            assert client.error("GET", key).startswith("ASK ")
        cluster.admin("move", "--cancel")
    wait_until(lambda: source.call("CLUSTER", "SLOTS")[0][:2] == [0, 99])
    with source.connect() as client:
        assert client.error("GET", key) == f"MOVED {slot_of(key)} {target.address}"


def test_a_slow_move_is_hidden_can_be_cancelled_and_outlives_its_command(lab):
    settings = IN_MEMORY | {"move_rate_limit": 2000}
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1, node=settings)
    source, target = cluster.primary("shard0"), cluster.primary("shard1")
    keys = keys_within(range(100), 300)
    store(source, keys, "v" * 1000)

    command = begin_move(lab, cluster, "--slots", "0-99", "--to", "shard1")
    wait_until(lambda: stored_keys(target) > 0)
    assert target.call("DBSIZE") == 0 and target.call("RANDOMKEY") is None
    assert target.call("KEYS", "*") == [] and target.call("SCAN", 0) == ["0", []]
    assert cluster.proxy.call("DBSIZE") == len(keys)
    assert "slots are moving" in cluster.admin("rebalance", check=False).stderr
    cluster.admin("move", "--cancel")
    assert command.wait_exit() != 0 and "cancelled" in command.log()
    wait_until(lambda: stored_keys(target) == 0, "the target to drop what it had")

    command = begin_move(lab, cluster, "--slots", "0-99", "--to", "shard1")
    wait_until(lambda: stored_keys(target) > 0)
    command.kill()
    target.call("FLUSHALL")
    source.call("CONFIG", "SET", "move-rate-limit", 0)
    wait_for_moves(cluster)
    wait_until(lambda: target.call("DBSIZE") == len(keys))
    assert sorted(cluster.proxy.redis().scan_iter()) == sorted(keys)


def test_a_target_that_evicts_spares_the_keys_that_are_arriving(lab):
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1, node=IN_MEMORY)
    source, target = cluster.primary("shard0"), cluster.primary("shard1")
    arriving = keys_within(range(400), 200)
    store(source, arriving, "v" * 10_000)
    store(target, keys_within(range(8192, 16384), 600), "v" * 10_000)
    source.call("CONFIG", "SET", "move-rate-limit", 300_000)
    with moving(lab, cluster, "--slots", "0-399", "--to", "shard1"):
        wait_until(lambda: stored_keys(target) > 630, "some keys to arrive")
        # A part that came while the target is over its limit would end the move.
        source.pause()
        limit = target.info("memory")["used_memory"] - 3_000_000
        target.call("CONFIG", "SET", "maxmemory", limit, "maxmemory-policy", "allkeys-random")
        wait_until(lambda: target.info("stats")["evicted_keys"] > 200, "evictions")
        target.call("CONFIG", "SET", "maxmemory", 0)
        source.resume()
        source.call("CONFIG", "SET", "move-rate-limit", 0)
    assert cluster.proxy.call("EXISTS", *arriving) == len(arriving)


def test_a_target_without_room_refuses_and_one_with_room_is_evened_out_by_memory(lab):
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1, node=IN_MEMORY)
    source, target = cluster.primary("shard0"), cluster.primary("shard1")
    keys = keys_within(range(400), 1000)
    store(source, keys, "v" * 10_000)
    target.call("CONFIG", "SET", "maxmemory", target.info("memory")["used_memory"] + 3_000_000)

    refused = cluster.admin("move", "--slots", "0-399", "--to", "shard1", check=False)
    assert refused.returncode != 0 and "no room" in refused.stderr
    assert owned(cluster)["shard0"] == [[0, 8191]] and source.call("DBSIZE") == len(keys)
    wait_until(lambda: stored_keys(target) == 0, "the target to drop what it had")

    target.call("CONFIG", "SET", "maxmemory", 0)
    cluster.admin("rebalance", "--by", "memory")
    wait_until(lambda: 480 <= target.call("DBSIZE") <= 520)
    assert "Nothing needs to move" in cluster.admin("rebalance", "--by", "memory").stdout

    for arguments, cause in [
        (["--slots", "5-1", "--to", "shard1"], "not a slot"),
        (["--slots", "16384", "--to", "shard1"], "not a slot"),
        (["--databases", "0", "--to", "shard1"], "from 1 to 255"),
        (["--databases", "16", "--to", "shard1"], "databases are 0 to 15"),
        (["--slots", "1", "--to", "nowhere"], "nowhere"),
        (["--to", "shard1"], "--slots"),
    ]:
        assert cause in cluster.admin("move", *arguments, check=False).stderr
