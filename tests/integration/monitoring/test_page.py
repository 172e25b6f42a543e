"""The sentinels' page, in Chromium."""

import os

import pytest

from tests.harness import PICKET, Ledger, picket, run, wait_until
from tests.harness.browser import Browser
from tests.harness.web import fetch, http_port


@pytest.fixture(scope="module")
def browser(module_lab):
    with Browser(module_lab) as browser:
        yield browser


def show(browser, sentinel, login=""):
    browser.open("about:blank")
    browser.errors()
    browser.open(f"http://{login}{sentinel.host}:{http_port(sentinel)}/")


def wait_for_verdict(browser, verdict):
    wait_until(lambda: browser.text("#verdict") == verdict, f"the page to say {verdict}")


def row_of(browser, node):
    """Its role, its state and its votes."""
    return next(row[4:7] for row in browser.rows("#shards") if row[3] == node.address)


def test_the_page_names_who_holds_the_feature_level(lab, browser):
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0, sentinel={"max_feature_level": 1})
    [sentinel] = cluster.sentinels
    show(browser, sentinel)
    wait_for_verdict(browser, "Healthy")
    assert f"sentinel {sentinel.address} has max-feature-level 1" in browser.text("#notes")
    sentinel.call("CONFIG", "SET", "max-feature-level", 0)
    wait_until(lambda: "feature level 2" in browser.text("#about"), "the level to rise")
    assert browser.text("#notes") == ""


def test_the_page_shows_zones_spares_and_refused_writes(lab, browser):
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0, node={"availability_zone": "east"})
    spare = lab.node(sentinels=cluster.sentinel_addresses)
    show(browser, cluster.sentinels[0])
    wait_until(lambda: ["spare", spare.address, "up", ""] in browser.rows("#processes"))
    assert f"{cluster.nodes[0].address} east" in browser.text("#shards")
    assert "is in one zone, east" in browser.text("#notes")
    cluster.admin("config", "set", "maxmemory", 1)
    wait_for_verdict(browser, "Not healthy")
    assert "refuses writes: OOM" in browser.text("#problems")


def test_the_page_follows_a_failover_and_a_move(lab, browser):
    cluster = lab.cluster(2, node={"move_rate_limit": 1024})
    watcher = cluster.sentinels[0]
    old, [new] = cluster.primary(), cluster.replicas()
    show(browser, watcher)
    wait_for_verdict(browser, "Healthy")
    assert [row[:2] for row in browser.rows("#shards") if row[0]] == [
        ["shard0", "8,192"],
        ["shard1", "8,192"],
    ]
    assert row_of(browser, old) == ["primary", "serving", ""]
    assert row_of(browser, new) == ["replica", "in sync", ""]
    assert [row[1] for row in browser.rows("#processes") if row[3] == "leader"] == [
        cluster.leader().address
    ]
    wait_until(lambda: ["proxy", cluster.proxy.address, "up", ""] in browser.rows("#processes"))

    with Ledger(cluster.proxy.connect):
        wait_until(lambda: browser.text("#totals div:last-child dd") != "0", "throughput")
        old.kill()
        wait_until(lambda: row_of(browser, new) == ["primary", "serving", ""])
    wait_until(lambda: row_of(browser, old) == ["replica", "down", "3 of 3"])
    wait_for_verdict(browser, "Degraded")
    assert f"{old.address} is down" in browser.text("#problems")
    assert browser.rows("#failovers")[0][1:] == ["shard0", "failure", old.address, new.address, "2"]
    old.start()
    wait_for_verdict(browser, "Healthy")

    with cluster.proxy.connect() as client:
        client.pipeline(("SET", f"{{b}}{n}", os.urandom(5000)) for n in range(1000))
    moving = ["--slots", 3300, "--to", "shard1", "--sentinels", cluster.sentinel_addresses]
    lab.background(PICKET, "move", *moving)
    wait_until(lambda: "1 slot still to move from shard0 to shard1" in browser.text("#moves"))
    assert browser.evaluate("document.querySelectorAll('#slots .moving').length") == 1

    origins = "performance.getEntriesByType('resource').map(it => new URL(it.name).port)"
    assert set(browser.evaluate(origins)) == {str(http_port(watcher))}
    assert browser.errors() == []
    watcher.kill()
    wait_for_verdict(browser, "No contact")


def test_a_hostile_host_name_stays_text(lab, browser):
    # The slashes make it no name that a resolver would ask anybody about.
    hostile = "<img/src=x/onerror=document.title='owned'>\"\\</td>"
    cluster = lab.cluster(1, 0, sentinels=1, proxies=0)
    [sentinel] = cluster.sentinels
    lab.node(sentinels=sentinel.address, shard="shard0", announce_host=hostile)
    show(browser, sentinel)
    wait_until(lambda: hostile in browser.text("#problems"))
    assert any(row[3].startswith(hostile) for row in browser.rows("#shards"))
    assert browser.evaluate("document.querySelectorAll('img').length") == 1
    assert browser.errors() == []
    run("promtool", "check", "metrics", stdin=fetch(sentinel, "/metrics").text)


def test_a_hostile_shard_name_is_refused_and_would_stay_text(lab, browser):
    hostile = "<img/src=x>"
    [sentinel] = lab.cluster(1, 0, sentinels=1, proxies=0).sentinels
    refused = picket("node", "--sentinels", sentinel.address, "--shard", hostile, check=False)
    assert "a shard's name is" in refused.stderr

    show(browser, sentinel)
    wait_for_verdict(browser, "Healthy")
    status = fetch(sentinel, "/status.json").text.replace("shard0", hostile)
    drawn = "['slots', 'shards'].map(id => document.getElementById(id).textContent)"
    images, texts = browser.evaluate(f"(draw({status}), [document.images.length, {drawn}])")
    assert images == 1 and all(hostile in text for text in texts)


def test_the_page_shows_what_is_hot_big_busy_and_slow_and_keeps_it_text(lab, browser):
    hostile = "<img/src=x/onerror=document.title='owned'></td>"
    cluster = lab.cluster(1, 0, sentinels=1)
    with cluster.proxy.connect() as client:
        client("CLIENT", "SETNAME", hostile)
        client("SET", hostile, "x" * 300_000)
        client("EVAL", f"--{hostile}\nfor i = 1, 2e7 do end", 0)
        address = "{}:{}".format(*client.socket.getsockname())
        show(browser, cluster.sentinels[0])

        def first_row(name):
            client.pipeline([["STRLEN", hostile]] * 200)
            return next(iter(browser.rows(name)), [])

        wait_until(lambda: first_row("#hot_keys")[:3] == [hostile, "0", "shard0"])
        wait_until(lambda: first_row("#big_keys")[:4] == [hostile, "0", "shard0", "string"])
        wait_until(lambda: first_row("#busy_clients")[:2] == [address, hostile])
    wait_until(
        lambda: any(hostile in row[0] and address in row for row in browser.rows("#slow_commands"))
    )
    assert browser.evaluate("document.images.length") == 1
    cluster.proxy.pause()
    wait_until(lambda: f"Not heard: {cluster.proxy.address}" in browser.text("#unheard"))
    assert browser.errors() == []


def test_the_page_says_why_it_withholds_key_names(lab, browser):
    cluster = lab.cluster(1, 0, sentinels=1, proxies=0, requirepass="word", masterauth="word")
    show(browser, cluster.sentinels[0])
    wait_until(lambda: "need http-password" in browser.text("#hot_keys"))


def test_the_page_works_behind_its_password_and_before_the_cluster_forms(lab, browser):
    sentinel = lab.cluster(start=False, http_password="sesame").sentinels[0].start()
    show(browser, sentinel, login="anyone:sesame@")
    wait_for_verdict(browser, "Forming")
