"""Runs the code of docs/use/recipes.md."""

import re
from types import SimpleNamespace

import pytest
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.harness import ROOT, wait_until

HOUR_MS = 3_600_000


@pytest.fixture(scope="module")
def recipes():
    page = (ROOT / "docs/use/recipes.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    return SimpleNamespace(**names)


def test_a_stalled_holder_neither_releases_nor_outranks_the_next(recipes, node):
    client = node.redis()
    stalled = recipes.acquire(client, "job", "a", 1)
    token = wait_until(lambda: recipes.acquire(client, "job", "b", HOUR_MS))
    assert token > stalled
    assert not recipes.release(client, "job", "a")
    assert recipes.acquire(client, "job", "c", HOUR_MS) is None
    assert recipes.release(client, "job", "b")
    assert recipes.acquire(client, "job", "c", HOUR_MS) > token


def test_a_reentrant_lock_is_free_after_its_last_exit(recipes, node):
    client = node.redis()
    assert recipes.enter(client, "job", "a", HOUR_MS) and recipes.enter(client, "job", "a", HOUR_MS)
    assert not recipes.leave(client, "job", "b")
    assert recipes.leave(client, "job", "a")
    assert not recipes.enter(client, "job", "b", HOUR_MS)
    assert recipes.leave(client, "job", "a")
    assert recipes.enter(client, "job", "b", HOUR_MS)


def test_redlock_needs_a_majority(recipes, lab):
    nodes = [lab.node(save="", appendonly=False) for _ in range(3)]
    clients = [node.redis(retry=Retry(NoBackoff(), 0)) for node in nodes]
    nodes[0].kill()
    assert recipes.redlock(clients, "job", "a", HOUR_MS)
    assert recipes.redlock(clients, "job", "b", HOUR_MS) is None
    recipes.redlock_release(clients, "job", "a")
    nodes[1].kill()
    assert recipes.redlock(clients, "job", "b", HOUR_MS) is None
    assert clients[2].dbsize() == 0


def test_a_delayed_job_comes_when_due_and_again_until_finished(recipes, node):
    client = node.redis()
    recipes.schedule(client, "jobs", "later", HOUR_MS)
    recipes.schedule(client, "jobs", "soon", 20)
    assert wait_until(lambda: recipes.take(client, "jobs", 20)) == "soon"
    assert wait_until(lambda: recipes.take(client, "jobs", HOUR_MS)) == "soon"
    assert recipes.take(client, "jobs", HOUR_MS) is None
    recipes.finish(client, "jobs", "soon")
    assert client.zrange("jobs", 0, -1) == ["later"]


def test_the_rate_limiter_allows_one_burst(recipes, node):
    client = node.redis()
    waits = [recipes.throttle(client, "ann", 3, 1, 3600) for _ in range(4)]
    assert waits[:3] == [None] * 3 and 3000 < waits[3] <= 3600
    assert recipes.throttle(client, "bob", 3, 1, 3600) is None


def test_entries_of_a_failed_consumer_go_to_another(recipes, node):
    client = node.redis()
    for _ in range(2):
        recipes.create_group(client, "events", "workers")
    for number in range(3):
        client.xadd("events", {"n": number})
    with pytest.raises(ZeroDivisionError):
        recipes.consume(client, "events", "workers", "a", lambda fields: 1 / (int(fields["n"]) - 1))
    handled = []
    recipes.consume(client, "events", "workers", "b", handled.append, abandoned_ms=0)
    assert handled == [{"n": "1"}, {"n": "2"}]
    assert client.xpending("events", "workers")["pending"] == 0
