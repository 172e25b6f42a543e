"""`picket top`, and a rebalance by load."""

import json
from collections import Counter

import pytest

from tests.harness import wait_until
from tests.harness.web import fetch
from tests.integration.resharding.moving import (
    IN_MEMORY,
    keys_within,
    owned,
    repeating,
    slot_of,
    store,
)

[HOT] = keys_within(range(8192, 16384), 1, "hot")
[WARM] = keys_within(range(8192), 1, "warm")


def hammer(client, number):
    if number == 0:
        client("CLIENT", "SETNAME", "hammer")
    client.pipeline([["GET", HOT]] * 30 + [["GET", WARM]] * 10 + [["GET", f"cold:{number}"]])


def test_top_finds_hot_keys_big_keys_busy_clients_and_slow_commands(lab):
    cluster = lab.cluster(2, sentinels=1, node=IN_MEMORY, proxy_threads=2)
    store(cluster.proxy, (f"small:{n}" for n in range(500)))
    with cluster.proxy.connect() as client:
        client("SET", "big\x1b[2J", "x" * 500_000)
        client("SELECT", 3)
        client("RPUSH", "long", *(f"{n:0100}" for n in range(1000)))
        client("EVAL", "for i = 1, 2e7 do end", 0)
        address = "{}:{}".format(*client.socket.getsockname())

    with repeating(cluster.proxy, hammer):
        lists = json.loads(cluster.admin("top", "--once", "--json").stdout)
        text = cluster.admin("top", "--once").stdout
    hot, warm = lists["hot_keys"][:2]
    assert [(it["key"], it["shard"]) for it in (hot, warm)] == [(HOT, "shard1"), (WARM, "shard0")]
    assert 2 < hot["commands_per_second"] / warm["commands_per_second"] < 4.5
    big = [(it["key"], it["db"], it["type"]) for it in lists["big_keys"][:2]]
    assert big == [("big\x1b[2J", 0, "string"), ("long", 3, "list")]
    assert lists["big_keys"][0]["bytes"] >= 500_000
    busy = lists["busy_clients"][0]
    assert (busy["name"], busy["server"]) == ("hammer", cluster.proxy.address)
    slow = [(it["command"], it["client"]) for it in lists["slow_commands"]]
    assert ("EVAL for i = 1, 2e7 do end", address) in slow
    assert lists["missing"] == []
    assert all(word in text for word in (HOT, "long", "hammer", "EVAL")) and "\x1b" not in text

    cluster.proxy.pause()
    partial = cluster.admin("top", "--once", check=False)
    assert partial.returncode != 0 and "long" in partial.stdout
    assert f"Not heard: {cluster.proxy.address}" in partial.stdout


@pytest.mark.parametrize("secret", ["requirepass", "cluster_secret"])
def test_key_names_are_withheld_from_a_page_that_asks_for_no_password(lab, secret):
    cluster = lab.cluster(1, 0, sentinels=1, **{secret: "between-processes"})
    [sentinel] = cluster.sentinels
    cluster.proxy.call("SET", "private", "x")
    assert list(json.loads(fetch(sentinel, "/top.json").text)) == ["withheld"]
    sentinel.restart(http_password="sesame")
    assert fetch(sentinel, "/top.json").status == 401
    bearer = {"Authorization": "Bearer sesame"}
    wait_until(lambda: "private" in fetch(sentinel, "/top.json", bearer).text)
    assert json.loads(fetch(sentinel, "/top.json", bearer).text)["missing"] == []


def test_a_rebalance_by_load_spreads_the_busy_slots(lab):
    cluster = lab.cluster(2, 0, sentinels=1, node=IN_MEMORY)
    busy = keys_within(range(8192), 40)
    store(cluster.proxy, busy)
    before = owned(cluster)
    cluster.admin("rebalance", "--by", "load", "--watch", 0.1)
    assert owned(cluster) == before

    with repeating(cluster.proxy, lambda client, _: client.pipeline(["GET", key] for key in busy)):
        cluster.admin("rebalance", "--by", "load", "--watch", 1)
    shares = Counter(
        shard
        for shard, ranges in owned(cluster).items()
        for first, last in ranges
        for key in busy
        if first <= slot_of(key) <= last
    )
    assert 17 <= shares["shard0"] <= 23 and shares.total() == 40
    assert cluster.proxy.call("EXISTS", *busy) == 40
