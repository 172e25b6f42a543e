"""`picket status` says what is wrong, and what is safest to do about it."""

from tests.harness import wait_until


def status(cluster, *flags):
    done = cluster.admin("status", *flags, check=False)
    return done.returncode, done.stdout + done.stderr


def test_it_is_not_healthy_while_writes_are_refused_or_nothing_can_fail_over(lab):
    cluster = lab.cluster(proxies=0)

    def check_alarm(words):
        def is_raised():
            now = cluster.status()
            return now["whole"] and not now["healthy"] and words in str(now["problems"])

        def is_printed():
            code, text = status(cluster)
            return code == 0 and words in text and "Every slot is served" not in text

        # Each call may be answered by another sentinel, and they hear of it one by one.
        wait_until(is_raised, words)
        wait_until(is_printed, words)
        wait_until(lambda: status(cluster, "--strict")[0] == 1)

    for name, value, words in [("maxmemory", 1, "OOM"), ("min-replicas-to-write", 2, "NOREPLICAS")]:
        cluster.admin("config", "set", name, value)
        check_alarm(f"refuses writes: {words}")
        cluster.admin("config", "unset", name)
        wait_until(lambda: status(cluster, "--strict")[0] == 0)
    for sentinel in cluster.sentinels[1:]:
        sentinel.kill()
    check_alarm("the sentinels have no majority")


def test_its_advice_is_the_safest_step(lab):
    cluster = lab.cluster(sentinels=1, proxies=0)
    extra = lab.add_shard(cluster, replicas=0)
    assert "shard1 has no replica" in cluster.admin("rebalance", "--dry-run").stderr
    cluster.admin("move", "--slots", 0, "--to", extra)
    cluster.admin("move", "--slots", 0, "--to", "shard0")
    wait_until(lambda: "shard1 is drained" in status(cluster)[1])
    drained = cluster.primary(extra)
    drained.kill()
    wait_until(lambda: f"picket forget {drained.address}" in status(cluster)[1])
    assert "accept-data-loss" not in status(cluster)[1]
    cluster.admin("forget", drained.address)

    primary, [replica] = cluster.primary(), cluster.replicas()
    replica.kill()
    primary.call("SET", "only", "here")
    primary.kill()
    replica.start()
    wait_until(lambda: f"{replica.address} is waiting for a primary" in status(cluster)[1])
    text = status(cluster)[1]
    assert text.index("restart it") < text.index("--accept-data-loss")
    assert "catching up" not in text
