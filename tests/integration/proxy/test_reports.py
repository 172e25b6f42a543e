"""Statistics, the slow log and memory reports through the proxy cover the whole cluster."""

import re

import pytest

from tests.harness import peer_program, run, wait_until
from tests.harness.web import metrics
from tests.integration.resharding.moving import IN_MEMORY, keys_within, store

[HERE] = keys_within(range(8192), 1)
[THERE] = keys_within(range(8192, 16384), 1)


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.cluster(2, sentinels=1, proxies=2, node=IN_MEMORY, proxy_threads=2)


@pytest.fixture
def client(cluster):
    with cluster.proxy.connect(protocol=3) as connection:
        connection("FLUSHALL")
        connection("CONFIG", "RESETSTAT")
        yield connection


def configure(cluster, name, value):
    cluster.proxy.call("CONFIG", "SET", name, value)
    wait_until(lambda: all(n.call("CONFIG", "GET", name)[1] == str(value) for n in cluster.nodes))


def fields(text):
    return {name: float(value) for name, value in (it.split("=") for it in text.split(","))}


def test_commandstats_count_each_call_once_wherever_it_ran(cluster, client):
    for proxy in cluster.proxies:
        with proxy.connect() as other:
            other.pipeline([["SET", HERE, 1], ["SET", THERE, 1], ["ECHO", 1], ["DBSIZE"]] * 5)
            other.pipeline([["MULTI"], ["INCR", HERE], ["EXEC"], ["READONLY"]])
            other.pipeline([["GET", HERE]] * 3)
    cluster.primary().call("GET", HERE)
    stats = cluster.proxy.info("commandstats")
    expected = {"set": 20, "echo": 10, "dbsize": 10, "get": 7, "incr": 2, "multi": 2, "exec": 2}
    assert {name: fields(stats[f"cmdstat_{name}"])["calls"] for name in expected} == expected
    assert not [name for name in stats if "picket" in name]
    assert "cmdstat_set" in cluster.proxy.info("all")
    assert "cmdstat_set" not in cluster.proxy.info()
    client("CONFIG", "RESETSTAT")
    assert not {"cmdstat_get", "cmdstat_echo"} & set(cluster.proxies[1].info("commandstats"))


def test_errorstats_count_the_errors_that_clients_saw(cluster, client):
    client("MSET", HERE, "text", THERE, "text")
    with cluster.proxies[1].connect() as other:
        for connection in (client, other):
            connection.pipeline([["LPUSH", HERE, 1], ["LPUSH", THERE, 1], ["GET"], ["NONSENSE"]])
    assert cluster.proxy.info("errorstats") == {
        "errorstat_ERR": "count=4",
        "errorstat_WRONGTYPE": "count=4",
    }
    stats = cluster.proxy.info("commandstats")
    assert fields(stats["cmdstat_lpush"])["failed_calls"] == 4
    assert fields(stats["cmdstat_get"])["rejected_calls"] == 2


def spin(millis):
    return (
        "local function now() local t = redis.call('TIME') return t[1] * 1e3 + t[2] / 1e3 end "
        f"local start = now() while now() < start + {millis} do end"
    )


def test_latencies_are_merged_over_the_shards(cluster, client):
    client.pipeline([["EVAL", "return 1", 1, HERE]] * 30 + [["EVAL", spin(40), 1, THERE]])
    percentiles = fields(cluster.proxy.info("latencystats")["latency_percentiles_usec_eval"])
    assert percentiles["p50"] < 20_000 < percentiles["p99.9"]
    histogram = client("LATENCY", "HISTOGRAM", "eval")["eval"]
    assert histogram["calls"] == max(histogram["histogram_usec"].values()) == 31


def test_the_metrics_have_latency_histograms(cluster, client):
    def slower_than_16_ms(server, name):
        samples = metrics(server)
        buckets = {
            float(re.findall(r'le="(.*?)"', series)[0]): count
            for series, count in samples.items()
            if series.startswith(f"{name}_bucket")
        }
        counts = [buckets[bound] for bound in sorted(buckets)]
        assert counts == sorted(counts) and counts[-1] == samples[f"{name}_count"]
        quick = max(count for bound, count in buckets.items() if bound < 0.02)
        return counts[-1] - quick if samples[f"{name}_sum"] >= 0.04 else 0

    client("EVAL", spin(41), 1, HERE)
    wait_until(lambda: slower_than_16_ms(cluster.primary(), "picket_command_duration_seconds"))
    wait_until(lambda: slower_than_16_ms(cluster.proxy, "picket_request_duration_seconds"))


def test_the_slow_log_is_in_time_order_and_names_the_shard_and_the_real_client(cluster, client):
    client("SLOWLOG", "RESET")
    expected = []
    with cluster.proxies[1].connect() as other:
        other("CLIENT", "SETNAME", "reports")
        for n in range(12):
            sender, name = (other, "reports ") if n % 3 else (client, "")
            sender("EVAL", spin(11), 1, [HERE, THERE][n % 2], n)
            address = "{}:{}".format(*sender.socket.getsockname())
            expected.insert(0, (str(n), address, f"{name}shard=shard{n % 2}"))

        def scripts():
            entries = client("SLOWLOG", "GET", -1)
            return [(it[3][-1], it[4], it[5]) for it in entries if it[3][0] == "EVAL"]

        wait_until(lambda: scripts() == expected, f"{expected} in place of {scripts()}")
    # On a busy machine, any command may be slow.
    configure(cluster, "slowlog-log-slower-than", -1)
    everything = client("SLOWLOG", "GET", -1)
    assert [it[0] for it in everything] == sorted((it[0] for it in everything), reverse=True)
    assert client("SLOWLOG", "LEN") == len(everything)
    assert client("SLOWLOG", "GET") == everything[:10]
    assert client("SLOWLOG", "GET", 3) == everything[:3]
    assert client("SLOWLOG", "GET", 0) == []
    assert client.error("SLOWLOG", "GET", -2).startswith("ERR")
    assert [it["id"] for it in cluster.proxy.redis().slowlog_get(2)] == [
        it[0] for it in everything[:2]
    ]
    client("SLOWLOG", "RESET")
    assert client("SLOWLOG", "LEN") == 0
    configure(cluster, "slowlog-log-slower-than", 10_000)


def test_memory_stats_are_summed_and_each_shard_has_its_doctor(cluster, client):
    store(cluster.proxy, [f"key:{n}" for n in range(100)], "x" * 10_000)
    with cluster.primary().connect(protocol=3) as direct:
        own = direct("MEMORY", "STATS")
    stats = client("MEMORY", "STATS")
    assert {name: type(it) for name, it in stats.items()} == {n: type(it) for n, it in own.items()}
    assert stats["keys.count"] == 100 > own["keys.count"]
    assert 1_000_000 <= stats["dataset.bytes"] <= stats["total.allocated"]
    assert 10_000 <= stats["keys.bytes-per-key"] == stats["dataset.bytes"] // 100
    assert cluster.proxy.redis().memory_stats()["keys.count"] == 100
    for family in ("MEMORY", "LATENCY"):
        assert re.findall(r"^# (\w+)$", client(family, "DOCTOR"), re.M) == ["shard0", "shard1"]


def test_redis_cli_finds_the_hot_keys_although_replicas_serve_reads(lab):
    counting = {"maxmemory_policy": "allkeys-lfu", "lfu_log_factor": 0, "lfu_decay_time": 0}
    cluster = lab.cluster(2, sentinels=1, node=IN_MEMORY | counting, proxy_replica_reads=True)
    store(cluster.proxy, [HERE, THERE, *(f"cold:{n}" for n in range(200))])
    with cluster.proxy.connect() as client:
        client.pipeline([["APPEND", HERE, "x"]] * 40 + [["APPEND", THERE, "x"]] * 80)
    found = run(peer_program("redis", "redis-cli"), "-p", cluster.proxy.port, "--hotkeys").stdout
    assert "Sampled 202 keys" in found
    hot = re.findall(r'hot key found with counter: (\d+)\s+keyname: "?([^"\s]+)', found)
    counters = [
        cluster.primary(s).call("OBJECT", "FREQ", k)
        for s, k in (("shard1", THERE), ("shard0", HERE))
    ]
    assert hot[:2] == [(str(counters[0]), THERE), (str(counters[1]), HERE)]
    assert counters[0] > counters[1] > 40 > int(hot[2][0])


def test_errorstats_count_the_requests_that_the_proxy_gives_up(lab):
    cluster = lab.cluster(1, 0, sentinels=1, proxy_hold_milliseconds=200, start=False)
    cluster.sentinels[0].start()
    cluster.nodes[0].start()
    cluster.primary().kill()
    with cluster.proxy.start().connect() as client:
        wait_until(lambda: client.error("GET", HERE).startswith("CLUSTERDOWN no reply"))
    assert fields(cluster.proxy.info("errorstats")["errorstat_CLUSTERDOWN"])["count"] >= 1
