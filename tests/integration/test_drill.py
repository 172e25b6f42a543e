"""`picket drill` passes a sound cluster, and catches one that loses writes."""

import json
import re

import pytest

from tests.harness import PICKET, picket, wait_until

SCENARIOS = """
    kill pause partition zone-loss restart-empty switchover replica-loss sentinel-loss slot-move
    bank
"""
VIOLATIONS = ["lost_writes", "doubled_writes", "stale_reads", "double_grants", "proxy_errors"]


def drill(lab, *arguments):
    done = picket("drill", *arguments, "--port", lab.ports.take(30), "--json", check=False)
    report = json.loads(done.stdout)
    assert report["runs"], done.stderr
    assert done.returncode == (0 if report["passed"] else 1)
    return report


@pytest.mark.parametrize("scenario", SCENARIOS.split())
def test_no_fault_breaks_a_promise(lab, scenario):
    report = drill(lab, scenario)
    [run] = report["runs"]
    assert [run[name] for name in VIOLATIONS] == [0] * len(VIOLATIONS), report["verdict"]
    assert min(run["writes"], run["reads"], run["lock_grants"]) > 0
    assert (run["transfers"] > 0, run["wrong_totals"]) == (scenario == "bank", 0)
    assert report["passed"]


def test_async_durability_is_caught_losing_writes(lab):
    report = drill(lab, "partition", "--durability", "async")
    assert not report["passed"]
    assert report["runs"][0]["lost_writes"] > 0
    assert report["runs"][0]["double_grants"] > 0


def test_an_outage_over_the_limit_fails_and_is_drawn(lab):
    page = lab.folder / "report.html"
    report = drill(lab, "pause", "--max-outage", 100, "--html", page)
    assert re.fullmatch(
        r"pause: the outage of \d+ ms is over the limit of 100 ms", report["verdict"]
    )
    html = page.read_text()
    assert report["verdict"] in html
    assert html.count('class="track"') == 3
    assert html.count('class="outage"') == 1
    assert not re.search(r"src=|href=|url\(", html)


def test_a_live_cluster_is_drilled_only_with_its_consent(lab):
    cluster = lab.cluster(down_after_milliseconds=1000)
    cluster.proxy.call("SET", "mine", "untouched")
    pids = [server.pid for server in cluster.servers]

    def attempt(scenario):
        return cluster.wait_ready().admin("drill", scenario, check=False)

    wait_until(lambda: "has not agreed to drills" in attempt("kill").stderr)
    assert "only on a throwaway cluster" in attempt("restart-empty").stderr
    assert "there is no other shard" in attempt("slot-move").stderr
    for server in (cluster.nodes[0], cluster.sentinels[0]):
        with server.connect() as connection:
            assert "set allow-drills yes" in connection.error("PICKET", "DRILL", "KILL")

    for node in cluster.nodes:
        node.call("CONFIG", "SET", "allow-drills", "yes")
    epoch = cluster.status()["shards"][0]["epoch"]
    cluster.admin("status", "--wait", 60)
    assert "pass" in cluster.admin("drill", "pause").stdout
    assert cluster.status()["shards"][0]["epoch"] > epoch
    assert [server.info()["process_id"] for server in cluster.servers] == pids
    assert cluster.primary().call("KEYS", "*") == ["mine"]


def test_a_live_slot_is_moved_back_to_where_it_was(lab):
    cluster = lab.cluster(shards=2, allow_drills=True)
    cluster.admin("status", "--wait", 60)
    before = [shard["slots"] for shard in cluster.status()["shards"]]
    done = cluster.admin("drill", "slot-move", "--shard", "shard1")
    assert re.findall(r"starts to move to (\w+)", done.stderr) == ["shard0", "shard1"]
    assert [shard["slots"] for shard in cluster.status()["shards"]] == before
    assert cluster.proxy.call("KEYS", "*") == []


@pytest.mark.parametrize("scenario", ["kill", "sentinel-loss"])
def test_a_live_process_exits_and_the_drill_waits_for_its_restart(lab, scenario):
    cluster = lab.cluster(allow_drills=True)
    cluster.admin("status", "--wait", 60)
    process = lab.background(PICKET, "drill", scenario, "--sentinels", cluster.sentinel_addresses)
    [victim] = wait_until(lambda: [s for s in cluster.servers if not s.running], "an exit")
    assert victim.wait_exit() == 137
    victim.start()
    assert process.wait_exit() == 0, process.log()


def test_an_unknown_scenario_gets_the_list():
    done = picket("drill", "flood", check=False)
    assert done.returncode == 1
    assert "there is no scenario 'flood'" in done.stderr
    assert "restart-empty" in done.stderr
