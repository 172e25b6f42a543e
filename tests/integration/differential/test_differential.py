"""DIFFERENTIAL_SEEDS is how many sequences each test runs, or a range such as 100-200.

With DIFFERENTIAL_TARGET=proxy they go through a proxy, and with =alone to a node with no replica.
"""

import os
from functools import cache
from itertools import chain, zip_longest

import pytest

from tests.harness import wait_until

from .families import FAMILIES
from .player import Observation, Player, as_replicated, contents
from .replies import normalised
from .sequence import generate

TARGET = os.environ.get("DIFFERENTIAL_TARGET", "primary")
SUITES = {family.name: [family] for family in FAMILIES}
SUITES["mixed"] = [family for family in FAMILIES if family.peer == "redis72"]
EVENTS = {"redis": "EAnocT", "redis72": "EAn", "valkey": "EAn"}


def seeds():
    first, _, last = os.environ.get("DIFFERENTIAL_SEEDS", "2").partition("-")
    return range(int(first), int(last) + 1) if last else range(int(first))


@pytest.fixture(scope="module")
def start_peer(module_lab):
    # Redis notices a blocked client's timeout only as often as its timer runs.
    return cache(lambda kind: module_lab.peer(kind, notify_keyspace_events=EVENTS[kind], hz=200))


@pytest.fixture(scope="module")
def deployment(module_lab):
    """Where the commands go, the primary, and its replicas."""
    settings = {"save": "", "appendonly": False}
    if TARGET == "alone":
        node = module_lab.node(**settings)
        return node, node, []
    cluster = module_lab.cluster(sentinels=1, proxies=int(TARGET == "proxy"), node=settings)
    primary = cluster.primary("shard0")
    return cluster.proxy if TARGET == "proxy" else primary, primary, cluster.replicas("shard0")


def require_same(title, seen, expected, names):
    """Fails at the first difference, and shows what led to it."""
    pairs = zip_longest(seen, expected, fillvalue=Observation("nothing", []))
    for at, pair in enumerate(pairs):
        if pair[0] != pair[1]:
            before = [f"  {each.subject:.200} -> {each.replies!r:.100}" for each in seen[:at][-40:]]
            same = len(os.path.commonprefix([repr(side.replies) for side in pair]))
            sides = [
                f"{name}: {side.subject:.400}\n    {repr(side.replies)[max(same - 200, 0) :]:.500}"
                for name, side in zip(names, pair, strict=True)
            ]
            pytest.fail("\n".join([title, *before, *sides]), pytrace=False)


def configure(servers, script):
    for server in servers:
        server.call("CONFIG", "SET", *chain(*script.settings.items()))


def catch_up(replica, primary):
    offset = primary.info("replication")["master_repl_offset"]
    wait_until(lambda: replica.info("replication")["master_repl_offset"] >= offset, "the replica")


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("suite", SUITES)
def test_picket_answers_as_redis_does_and_its_replica_follows(
    deployment, start_peer, suite, protocol
):
    target, primary, replicas = deployment
    kind = SUITES[suite][0].reference
    primary.call("CONFIG", "SET", "notify-keyspace-events", EVENTS[kind or "redis"])
    for seed in seeds():
        title = f"{suite}, RESP{protocol}, seed {seed}"
        script = generate(SUITES[suite], seed * 2 + protocol)
        configure([primary, *replicas], script)
        seen = Player(target, protocol, TARGET != "proxy").play(script)
        if kind:
            redis = start_peer(kind)
            configure([redis], script)
            expected = Player(redis, protocol, TARGET != "proxy").play(script)
            seen += contents(target, normalised)
            expected += contents(redis, normalised)
            require_same(title, seen, expected, ["Picket", "Redis"])
        for replica in replicas:
            catch_up(replica, primary)
            copy, original = (contents(node, as_replicated) for node in (replica, primary))
            require_same(title, copy, original, ["replica", "primary"])


@pytest.mark.parametrize(
    "words",
    [
        "INCREX absent BYFLOAT 1 LBOUND inf UBOUND inf SATURATE",
        "RESTORE absent 9223372036854775807 junk",
    ],
)
def test_commands_that_few_seeds_draw_are_refused_in_the_same_words(deployment, start_peer, words):
    replies = []
    for server in (deployment[0], start_peer("redis")):
        with server.connect() as connection:
            connection.send(*words.split())
            replies.append(connection.read_raw())
    assert replies[0] == replies[1]


def without_newer_reads(script):
    """The old version keeps `XREAD +`, which Redis 7.2 lacks."""
    for current in script.rounds:
        current.steps = [
            step for step in current.steps if step[0][0] != b"XREAD" or b"+" not in step[0]
        ]
    return script


@pytest.mark.parametrize("protocol", [2, 3])
def test_with_the_old_version_picket_answers_as_redis_7_does(lab, start_peer, protocol):
    settings = {"save": "", "appendonly": False, "notify_keyspace_events": EVENTS["redis72"]}
    servers = lab.node(redis_version="7.2", **settings), start_peer("redis72")
    changed = [
        SUITES[name][0] for name in ("bitmaps", "geo", "lists", "sort", "streams", "strings")
    ]
    for seed in seeds():
        for families in (SUITES["mixed"], changed):
            script = without_newer_reads(generate(families, seed * 2 + protocol))
            configure(servers, script)
            seen, expected = (
                Player(server, protocol, True).play(script) + contents(server, normalised)
                for server in servers
            )
            require_same(f"RESP{protocol}, seed {seed}", seen, expected, ["Picket", "Redis"])
