"""A scan returns every element that stays, whichever processes answer its calls."""

from itertools import cycle

import pytest

NAMES = {f"{{a}}{n}" for n in range(3000)}
SCANS = {
    "SCAN": (["SCAN"], 1),
    "HSCAN": (["HSCAN", "{a}hash"], 2),
    "SSCAN": (["SSCAN", "{a}set"], 1),
    "ZSCAN": (["ZSCAN", "{a}zset"], 2),
}
CONTAINERS = {"{a}hash", "{a}set", "{a}zset"}


def fill(server):
    """The keys share one slot, so that a SCAN stops in the middle of its table."""
    pairs = [word for name in NAMES for word in (name, 1)]
    with server.connect() as call:
        call("MSET", *pairs)
        call("HSET", "{a}hash", *pairs)
        call("SADD", "{a}set", *NAMES)
        call("ZADD", "{a}zset", *reversed(pairs))


class Scan:
    def __init__(self, kind):
        self.command, self.stride = SCANS[kind]
        self.cursor = 0
        self.found = []

    def step(self, call):
        """Returns whether there is more. The cursor goes through a float, as in JavaScript."""
        cursor, words = call(*self.command, self.cursor, "COUNT", 100)
        self.cursor = int(float(cursor))
        assert str(self.cursor) == cursor
        self.found += [name for name in words[:: self.stride] if name not in CONTAINERS]
        return self.cursor != 0

    def finish(self, *servers):
        """Asks the servers in turn."""
        for server, _ in zip(cycle(servers), range(1000), strict=False):
            if not self.step(server.call):
                return
        raise AssertionError(f"{self.command} does not end")


def half_done(server):
    scans = [Scan(kind) for kind in SCANS]
    for scan in scans:
        while len(scan.found) < len(NAMES) / 2:
            assert scan.step(server.call)
    return scans


def missed_by(scans, *servers):
    for scan in scans:
        scan.finish(*servers)
    return {scan.command[0]: lack for scan in scans if (lack := len(NAMES - set(scan.found)))}


def test_an_undisturbed_scan_returns_each_element_once(node):
    fill(node)
    for kind in SCANS:
        scan = Scan(kind)
        scan.finish(node)
        assert sorted(scan.found) == sorted(NAMES)


def test_across_a_restart(lab):
    node = lab.node()
    fill(node)
    scans = half_done(node)
    assert missed_by(scans, node.restart()) == {}


def test_across_a_failover(lab):
    cluster = lab.cluster()
    fill(cluster.proxy)
    through_proxy, direct = half_done(cluster.proxy), half_done(cluster.primary())
    cluster.admin("failover", "shard0")
    assert missed_by(through_proxy, cluster.proxy) == {}
    assert missed_by(direct, cluster.primary()) == {}


def test_across_a_move(lab):
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1)
    fill(cluster.proxy)
    through_proxy, direct = half_done(cluster.proxy), half_done(cluster.primary("shard1"))
    slot = cluster.nodes[0].call("CLUSTER", "KEYSLOT", "a")
    cluster.admin("move", "--slots", slot, "--to", "shard0")
    assert missed_by(through_proxy, cluster.proxy) == {}
    assert missed_by(direct, cluster.primary("shard0")) == {}


@pytest.mark.parametrize("copies", [2, 3])
def test_a_client_that_spreads_its_reads_finishes_with_everything(lab, copies):
    nodes = [lab.node(save="", appendonly=False) for _ in range(copies)]
    for node in nodes:
        fill(node)
    assert missed_by([Scan(kind) for kind in SCANS], *nodes) == {}


def test_a_script_scans_past_the_slots_that_its_shard_has_given_away(lab):
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1)
    cluster.proxy.call("MSET", "b", 1, "c", 1)  # In slots 3300 and 7365.
    cluster.admin("move", "--slots", 5000, "--to", "shard1")
    script = """
        local cursor, count = '0', 0
        for _ = 1, 100 do
            local page = redis.call('SCAN', cursor)
            cursor, count = page[1], count + #page[2]
            if cursor == '0' then return count end
        end
        return 'endless'"""
    assert cluster.proxy.call("EVAL", script, 1, "b") == 2
