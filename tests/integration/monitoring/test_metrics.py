"""/metrics, the shipped rules and dashboard, and Debian's exporter."""

import http.client
import json
import re

import pytest

from tests.harness import ROOT, run, wait_until
from tests.harness.certificates import Authority
from tests.harness.disks import MB, SmallDisk
from tests.harness.web import fetch, metrics, parse_samples
from tests.integration.backup.tools import follow, metrics_at

ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
DASHBOARD = ROOT / "deploy/monitoring/dashboard.json"
METRIC_NAME = re.compile(r"\bpicket_[a-z_]+")


@pytest.fixture(scope="module")
def cluster(module_lab):
    """It has a certificate and has served commands, so that it has every metric."""
    identity = Authority(module_lab.folder).issue("proxy")
    tls = identity.settings() | {"tls_port": module_lab.ports.take()}
    cluster = module_lab.cluster(sentinels=1, proxy=tls)
    cluster.proxy.call("SET", "key", "value")
    return cluster


def series_of(server):
    """Waits for a scrape that the role's own loop has had time for."""
    return wait_until(lambda: (found := metrics(server)).get("picket_max_clients") and found)


def dashboard_queries():
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def test_promtool_accepts_the_metrics_of_every_role(cluster):
    for server in cluster.servers:
        answer = fetch(server, "/metrics")
        assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        assert all(name.startswith("picket_") for name in parse_samples(answer.text))
        run("promtool", "check", "metrics", stdin=answer.text)


def test_every_metric_that_is_named_exists_and_every_metric_is_documented(lab, cluster):
    served = {name.partition("{")[0] for s in cluster.servers for name in series_of(s)}
    port = lab.ports.take()
    follow(lab, cluster, lab.folder / "archive", "--http-port", port)
    served |= {name.partition("{")[0] for name in metrics_at(port)}
    for path in (ALERTS, DASHBOARD):
        named = set(METRIC_NAME.findall(path.read_text()))
        assert len(named) > 10 and named <= served, f"{path.name}: {named - served}"
    families = {re.sub(r"_(bucket|sum|count)$", "", name) for name in served}
    assert set(METRIC_NAME.findall((ROOT / "docs/operate/monitoring.md").read_text())) == families


def test_promtool_accepts_the_rules_and_the_dashboards_queries(tmp_path):
    run("promtool", "check", "rules", ALERTS)
    queries = [query.replace("$__rate_interval", "1m") for query in dashboard_queries()]
    rules = [{"record": f"panel{i}", "expr": query} for i, query in enumerate(queries)]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "d", "rules": rules}]}))
    checked = run("promtool", "check", "rules", tmp_path / "rules.json")
    assert f"{len(queries)} rules found" in checked.stdout


def assert_alerts(lab, scrapes, expected):
    """Has Prometheus's engine run the rules over half an hour of unchanging scrapes."""
    inputs = []
    for instance, samples in scrapes.items():
        for series, value in samples.items():
            name, _, labels = series.removesuffix("}").partition("{")
            # Service discovery adds labels that differ from process to process.
            added = f'job="picket",instance="{instance}",zone="{instance}"'
            labels = ",".join(filter(None, [labels, added]))
            inputs.append({"series": f"{name}{{{labels}}}", "values": f"{value:f}+0x30"})
    firing = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in expected]
    check = {
        "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": firing,
    }
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}
    path = lab.folder / "rules-test.json"
    path.write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
    run("promtool", "test", "rules", path)


def test_alerts_are_silent_for_a_whole_cluster_and_fire_for_a_broken_one(lab):
    cluster = lab.cluster(proxies=0)
    watcher, second, third = cluster.sentinels

    def scrape_when(series, value):
        wait_until(lambda: series_of(watcher).get(series) == value, f"{series} to be {value}")
        return {server.name: series_of(server) for server in cluster.servers if server.running}

    for sentinel in cluster.sentinels:
        for series in ("picket_shard_replicas_in_sync", "picket_shard_served"):
            wait_until(lambda s=sentinel, n=series: series_of(s).get(n + '{shard="shard0"}') == 1)
        wait_until(lambda s=sentinel: series_of(s)["picket_sentinels_up"] == 3)
    assert_alerts(lab, scrape_when("picket_sentinel_knows_leader", 1), [])

    cluster.primary().kill()
    scrape_when('picket_failovers_total{kind="unplanned",shard="shard0"}', 1)
    for server in (second, third, cluster.primary()):
        server.kill()
    scrape_when("picket_sentinels_up", 1)
    scrape_when("picket_sentinel_knows_leader", 0)
    expected = ["ShardUnserved", "NoSentinelLeader", "SentinelMissing", "ReplicaOutOfSync"]
    broken = scrape_when('picket_shard_served{shard="shard0"}', 0)
    assert_alerts(lab, broken, [f"Picket{name}" for name in expected])


def test_an_alert_names_a_backup_that_is_behind(lab):
    for lag, expected in ((0.3, []), (61, ["PicketFeedBehind"])):
        assert_alerts(lab, {"backup": {'picket_feed_lag_seconds{outlet="backup"}': lag}}, expected)


def test_alerts_name_a_full_disk(lab):
    node = lab.node(start=False, save="", http_port=lab.ports.take(), auto_aof_rewrite_percentage=0)
    disk = SmallDisk(lab, node, 10)
    node.start()
    disk.fill()
    with node.connect() as writer:
        writer.send("SET", "large", "x" * 6 * MB)
        wait_until(lambda: series_of(node)["picket_refusing_writes"])
    expected = ["PicketDiskFull", "PicketDiskNearlyFull", "PicketDiskFailing"]
    assert_alerts(lab, {node.name: series_of(node)}, expected)


def test_metrics_count_what_happened(cluster):
    primary, [replica] = cluster.primary(), cluster.replicas()
    relayed = series_of(cluster.proxy)["picket_commands_total"]
    with cluster.proxy.connect() as client:
        client.pipeline([("SELECT", 3), *(("SETEX", n, 1000, n) for n in range(40))])
        assert client.error("LPUSH", 0, "x").startswith("WRONGTYPE")

    seen = series_of(primary)
    assert seen['picket_keys{db="3"}'] == seen['picket_expiring_keys{db="3"}'] == 40
    assert seen['picket_command_calls_total{command="setex"}'] == 40
    assert seen['picket_command_failures_total{command="lpush"}'] == 1
    assert (seen["picket_primary"], seen["picket_connected_replicas"]) == (1, 1)
    seen = series_of(replica)
    assert (seen["picket_primary"], seen["picket_replica_link_up"]) == (0, 1)
    wait_until(lambda: series_of(cluster.proxy)["picket_commands_total"] >= relayed + 42)
    assert series_of(cluster.sentinels[0])['picket_shard_slots{shard="shard0"}'] == 16384


def exported(lab, server):
    port = lab.ports.take()
    lab.background(
        "prometheus-redis-exporter",
        f"-redis.addr=redis://{server.address}",
        f"-web.listen-address=127.0.0.1:{port}",
    )

    def scrape():
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET", "/metrics")
        return parse_samples(connection.getresponse().read().decode())

    samples = wait_until(scrape)
    assert samples["redis_up"] == 1
    assert samples['redis_exporter_last_scrape_error{err=""}'] == 0
    return samples


def test_the_redis_exporter_scrapes_a_node(lab, cluster):
    samples = exported(lab, cluster.primary())
    assert samples['redis_db_keys{db="db0"}'] == 1
    assert samples['redis_commands_total{cmd="set"}'] == 1
    assert samples["redis_connected_slaves"] == 1
    assert samples["redis_memory_used_bytes"] > 0


def test_the_redis_exporter_scrapes_a_sentinel(lab, cluster):
    samples = exported(lab, cluster.sentinels[0])
    master = f'master_address="{cluster.primary().address}",master_name="shard0"'
    assert samples["redis_sentinel_masters"] == 2
    assert samples[f'redis_sentinel_master_status{{{master},master_status="ok"}}'] == 1
    assert samples[f"redis_sentinel_master_ok_slaves{{{master}}}"] == 1
