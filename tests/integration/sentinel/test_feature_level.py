"""The feature level on real processes. tests/soak/upgrade.py adds those of the first release."""

from tests.harness import picket, wait_until


def state_format(sentinel):
    return (sentinel.dir / "sentinel.state").read_bytes().split()[1]


def test_a_new_cluster_starts_at_the_top_level(lab):
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0)
    assert "Feature level 2.\n" in cluster.admin("status").stdout
    assert cluster.status()["holding_back"] == []


def test_one_sentinel_holds_the_level_until_it_lets_go(lab):
    cluster = lab.cluster(start=False)
    holder = cluster.sentinels[2]
    holder.settings["max_feature_level"] = 1
    cluster.start()
    held = [{"process": f"sentinel {holder.address}", "reason": "has max-feature-level 1"}]
    wait_until(lambda: cluster.status()["holding_back"] == held, "only the holder to be named")
    text = cluster.admin("status", "--wait", 30).stdout
    assert f"Feature level 1, and it cannot rise yet:\n  sentinel {holder.address} has" in text
    assert {state_format(sentinel) for sentinel in cluster.sentinels} == {b"1"}

    holder.call("CONFIG", "SET", "max-feature-level", 0)
    wait_until(lambda: cluster.status()["feature_level"] == 2, "the level to rise")
    wait_until(lambda: {state_format(it) for it in cluster.sentinels} == {b"2"}, "the new format")

    # The setting keeps a level from rising; it never lowers one.
    cluster.kill()
    assert cluster.start().status()["feature_level"] == 2


def test_a_sentinel_does_not_start_on_the_state_of_a_higher_level(lab):
    sentinel = lab.sentinel(start=False, peers="127.0.0.1:1")
    (sentinel.dir / "sentinel.state").write_text("picket-sentinel 99 00000000\n")
    done = picket(*sentinel.command()[1:], check=False)
    assert done.returncode == 1 and "feature level 99" in done.stdout + done.stderr
