"""The files of a node from the middle of a move hold keys that are not its shard's."""

from tests.harness import picket, wait_until

from .moving import begin_move, keys_within, store, stored_keys


def test_only_the_keys_that_a_shard_owned_are_imported(lab, node):
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1, node={"move_rate_limit": 20_000})
    source, target = cluster.primary("shard0"), cluster.primary("shard1")
    moving, staying = keys_within(range(100), 300), keys_within(range(9000, 9999), 10)
    store(cluster.proxy, moving + staying, "old" * 1000)
    begin_move(lab, cluster, "--slots", "0-99", "--to", "shard1")
    wait_until(lambda: stored_keys(target) > len(staying))
    target.call("SAVE")
    target.kill()
    store(source, moving[1:], "new")
    source.call("DEL", moving[0])
    cluster.kill()
    # Nor does a start without an answer from the sentinels make it forget.
    target.start(save="").kill()

    for path in (source.dir, target.dir, target.dir / "dump.rdb"):
        done = picket("import", path, "--to", node.address, "--merge")
        assert set(node.call("MGET", *moving[1:])) == {"new"}
        assert ("belong to other shards" in done.stdout) == (path != source.dir)
    assert sorted(node.call("KEYS", "*")) == sorted(moving[1:] + staying)
