"""A process dies in each phase of a move. The move finishes, and nothing is lost or doubled."""

import pytest

from tests.harness import Ledger, wait_until

from .moving import (
    begin_move,
    keys_within,
    owned,
    slot_of,
    store,
    stored_keys,
    wait_for_moves,
    wait_for_phase,
)

SLOTS = range(slot_of("m") - 20, slot_of("m") + 20)
OTHER = {"shard0": "shard1", "shard1": "shard0"}


@pytest.fixture(scope="module")
def cluster(module_lab):
    # A frozen replica must stay in the in-sync set for as long as the test wants it to.
    return module_lab.cluster(shards=2, down_after_milliseconds=30_000)


def configure(node, rate=0, ask=0):
    node.call("CONFIG", "SET", "move-rate-limit", rate, "move-ask-milliseconds", ask)


@pytest.mark.parametrize("victim", ["source", "target", "leader"])
@pytest.mark.parametrize("phase", ["copying", "sealed", "asking"])
def test_a_death_during_a_move(lab, cluster, phase, victim):
    cluster.start()
    giver = next(s for s, own in owned(cluster).items() if any(a <= SLOTS[0] <= b for a, b in own))
    source, target = cluster.primary(giver), cluster.primary(OTHER[giver])
    [source_replica] = cluster.replicas(giver)
    doomed = {"source": source, "target": target, "leader": cluster.leader()}[victim]
    cluster.proxy.call("FLUSHALL")
    keys = keys_within(SLOTS, 100)
    store(cluster.proxy, keys, "v" * 1000)
    for node in cluster.nodes:
        configure(node)
    configure(source, rate=1000, ask=600_000 if phase == "asking" else 0)

    with Ledger(cluster.proxy.connect, "{m}") as ledger:
        ledger.wait_for_writes(10)
        command = begin_move(
            lab, cluster, "--slots", f"{SLOTS[0]}-{SLOTS[-1]}", "--to", target.shard
        )
        wait_until(lambda: stored_keys(target) > 0, "the copy to begin")
        if phase == "sealed":
            # The source hands nothing off while its own replica lacks a write.
            source_replica.pause()
            with source.connect() as writer:
                writer.send("SET", keys[0], "v" * 1000)
        if phase != "copying":
            source.call("CONFIG", "SET", "move-rate-limit", 0)
        wait_for_phase(source, phase)

        doomed.kill()
        source_replica.resume()
        if source.running:
            configure(source)
        if phase == "asking":
            cluster.admin("move", "--cancel")
        assert command.wait_exit() == 0, command.log()
        ledger.wait_for_writes(10)

    assert ledger.errors == []
    assert ledger.counts == list(range(1, len(ledger.counts) + 1))
    ledger.verify()
    assert cluster.proxy.call("MGET", *keys) == ["v" * 1000] * len(keys)
    cluster.start()
    wait_for_moves(cluster)
    total = len(keys) + len(ledger.acknowledged) + 1
    for node in cluster.nodes:
        wanted = total if node.shard == target.shard else 0
        wait_until(lambda n=node, w=wanted: stored_keys(n) == w, f"{node} to hold {wanted} keys")
