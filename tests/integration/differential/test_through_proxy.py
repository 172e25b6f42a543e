"""The same sequences through the proxy of three shards, while their keys move between them.

DIFFERENTIAL_PROXY_SEEDS is how many sequences each test runs, or a range such as 100-200.
"""

import os
from dataclasses import replace
from functools import cache

import pytest

from .player import Player, contents
from .replies import normalised
from .sequence import generate
from .sharding import LAYOUTS, Fitter, Mover, gather_slots
from .test_differential import SUITES, configure, require_same


def seeds():
    first, _, last = os.environ.get("DIFFERENTIAL_PROXY_SEEDS", "1").partition("-")
    return range(int(first), int(last) + 1) if last else range(int(first))


@pytest.fixture(scope="module")
def start_peer(module_lab):
    return cache(lambda kind: module_lab.peer(kind, hz=200))


@pytest.fixture(scope="module")
def cluster(module_lab):
    # The limit makes a copy last for some rounds, so that their writes have to follow it.
    node = {"save": "", "appendonly": False, "move_rate_limit": 100_000}
    return module_lab.cluster(3, sentinels=1, node=node, proxy={"proxy_hold_milliseconds": 60_000})


def orders_for(layout, slots):
    if layout == "database":
        return [["--databases", "1"]]
    halves = [sorted(slots)[start::2] for start in (0, 1)] if layout == "many-slots" else [slots]
    return [["--slots", ",".join(map(str, half))] for half in halves]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("suite", [name for name in SUITES if SUITES[name][0].peer])
def test_the_proxy_answers_as_redis_does_while_keys_move(cluster, start_peer, suite, layout):
    redis = start_peer(SUITES[suite][0].reference)
    for seed in seeds():
        number = seed * len(LAYOUTS) + LAYOUTS.index(layout)
        protocol = 2 + number % 2
        with redis.connect(binary=True) as connection:
            fitter = Fitter(connection, layout)
            script = fitter.fit(generate(SUITES[suite], number))
        gather_slots(cluster)
        configure([redis, *cluster.nodes], script)
        expected = Player(redis, protocol, False).play(script) + contents(redis, normalised)
        with Mover(cluster, orders_for(layout, fitter.slots)) as mover:
            paced = replace(script, rounds=mover.pace(script.rounds))
            seen = Player(cluster.proxy, protocol, False).play(paced)
            seen += contents(cluster.proxy, normalised)
        title = f"{suite}, {layout}, RESP{protocol}, seed {seed}"
        require_same(title, seen, expected, ["Picket", "Redis"])
