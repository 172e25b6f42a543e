"""`picket import` either brings everything that it was asked for, or says that it did not."""

import re
import signal

import pytest

from tests.harness import PICKET, ROOT, picket, wait_until

from .redis_cluster import RedisCluster
from .samples import LIBRARY, assert_same, contents, fill, run_all

LOGIN = ("--source-user", "importer", "--source-password", "SECRET")
WRITES = [("SET", f"key{n}", n) for n in range(6000)]


def grant_documented_rights(*servers):
    [grant] = re.findall(
        "^ACL SETUSER .*", (ROOT / "docs/use/migrating.md").read_text(), re.MULTILINE
    )
    for server in servers:
        server.call(*grant.split())


def follow(lab, source, target, *options):
    url = f"redis://{source.address}"
    importer = lab.background(PICKET, "import", url, "--to", target.address, *LOGIN, *options)
    wait_until(lambda: "following" in importer.log() or not importer.running)
    assert importer.running, importer.log()
    return importer


def cut_over(importer):
    importer.signal(signal.SIGINT)
    return importer.wait_exit()


def strings(*servers):
    found = {}
    for server in servers:
        with server.connect() as call:
            keys = call("KEYS", "*")
            found |= zip(keys, call.pipeline(("GET", key) for key in keys), strict=True)
    return found


def keys_by_database(server):
    return {name for name in contents(server) if name[0] >= 0}


@pytest.fixture
def source(lab):
    peer = lab.peer("redis", repl_diskless_sync_delay=0)
    grant_documented_rights(peer)
    return peer


@pytest.fixture
def redis_cluster(lab):
    cluster = RedisCluster(lab)
    grant_documented_rights(*cluster)
    cluster.run_all(WRITES)
    return cluster


def test_one_address_brings_a_whole_redis_cluster(lab, redis_cluster, node):
    importer = follow(lab, redis_cluster.primaries[1], node)
    redis_cluster.run_all([("INCR", f"key{n}") for n in range(100)])
    for primary in redis_cluster:
        primary.call("FUNCTION", "LOAD", LIBRARY)
    assert cut_over(importer) == 0, importer.log()
    assert strings(node) == strings(*redis_cluster)
    assert node.call("FCALL", "answer", 0) == 42


def test_with_merge_it_keeps_to_one_node_and_says_so(lab, redis_cluster, node):
    for count, primary in enumerate(redis_cluster, 1):
        importer = follow(lab, primary, node, "--merge")
        primary.call("FUNCTION", "LOAD", LIBRARY)
        assert cut_over(importer) == 0, importer.log()
        assert "only that node's keys" in importer.log()
        assert strings(node) == strings(*redis_cluster.primaries[:count])


def test_a_flush_at_one_primary_spares_the_keys_of_the_others(lab, redis_cluster, node):
    importer = follow(lab, redis_cluster.primaries[0], node)
    redis_cluster.primaries[0].call("FLUSHALL")
    redis_cluster.run_all(WRITES[:50])
    assert cut_over(importer) == 0, importer.log()
    assert strings(node) == strings(*redis_cluster)


def test_keys_that_move_at_the_source_all_arrive(lab, redis_cluster, node):
    first, second, third = redis_cluster
    importer = follow(lab, first, node)
    # It then finds both ends of each move waiting, and takes one stream before the other.
    importer.pause()
    redis_cluster.reshard(first, second, 60)
    redis_cluster.reshard(third, first, 60)
    redis_cluster.reshard(second, third, 30)
    redis_cluster.run_all([("DEL", f"key{n}") for n in range(0, 6000, 2)])
    importer.resume()
    assert cut_over(importer) == 0, importer.log()
    assert strings(node) == strings(*redis_cluster)


def test_imports_of_single_nodes_fail_if_slots_move(lab, redis_cluster, node):
    first, second, _ = redis_cluster
    importers = [follow(lab, primary, node, "--merge") for primary in (first, second)]
    redis_cluster.reshard(first, second, 20)
    for importer in importers:
        assert cut_over(importer) == 1
        assert "slots are moving" in importer.log()


def test_a_primary_that_was_not_followed_fails_the_import(lab, redis_cluster, node):
    importer = follow(lab, redis_cluster.primaries[0], node)
    added = redis_cluster.add_primary()
    grant_documented_rights(added)
    redis_cluster.wait_ready()
    redis_cluster.reshard(redis_cluster.primaries[0], added, 20)
    assert cut_over(importer) == 1
    assert f"{added.address} became a primary" in importer.log()


def test_the_final_check_names_keys_that_are_not_the_sources(lab, source, node):
    fill(source, field_deadlines=True)
    importer = follow(lab, source, node)
    run_all(node, [("DEL", "list"), ("SADD", "set", "more"), ("SET", "extra", 1)])
    assert cut_over(importer) == 1
    assert set(re.findall(r'^db0 "(.*)":', importer.log(), re.M)) == {"list", "set", "extra"}
    assert node.call("GET", "extra") == "1"


def test_what_redis_does_not_replicate_arrives_too(lab, source, node):
    fill(source)
    importer = follow(lab, source, node)
    source.call("XREADGROUP", "GROUP", "workers", "bob", "STREAMS", "stream", 0)
    source.call("XCLAIM", "stream", "workers", "newcomer", 0, "999-0")
    assert cut_over(importer) == 0, importer.log()
    assert_same(contents(node), contents(source))


def test_a_source_that_has_lost_its_own_primary_fails_the_import(lab, source, node):
    primary = lab.peer("redis", repl_diskless_sync_delay=0)
    source.call("REPLICAOF", primary.host, primary.port)
    wait_until(lambda: source.info("replication")["master_link_status"] == "up")
    importer = follow(lab, source, node)
    primary.kill()
    wait_until(lambda: source.info("replication")["master_link_status"] == "down")
    assert cut_over(importer) == 1
    assert "lost its primary" in importer.log()


def test_a_merge_spares_the_targets_own_libraries(lab, source, node):
    node.call("FUNCTION", "LOAD", LIBRARY.replace("sample", "own").replace("answer", "ours"))
    source.call("FUNCTION", "LOAD", LIBRARY)
    importer = follow(lab, source, node, "--merge")
    source.call("FUNCTION", "FLUSH")
    assert cut_over(importer) == 0, importer.log()
    assert contents(node)[-1, "libraries"] == ["own"]


def test_a_live_import_maps_databases_and_filters_keys(lab, source, node):
    run_all(source, [("MSET", "a:1", 1, "b:1", 1, "c:1", 1), ("SELECT", 2), ("SET", "a:2", 2)])
    node.call("SET", "own", 1)
    choice = ("--db", "0:1", "--db", "2:3", "--match", "a:*", "--match", "c:*")
    importer = follow(lab, source, node, *choice)
    run_all(source, [("FLUSHALL",), ("MSET", "a:3", 3, "b:3", 3, "b:4", 4, "a:5", 5, "a:6", 6)])
    run_all(source, [("RENAME", "b:4", "a:4"), ("RENAME", "a:5", "b:5"), ("SET", "c:7", 7)])
    run_all(source, [("MOVE", "a:6", 2), ("COPY", "c:7", "c:8", "DB", 5), ("INCR", "b:3")])
    assert cut_over(importer) == 0, importer.log()
    expected = {(0, "own"), (1, "a:3"), (1, "a:4"), (1, "c:7"), (3, "a:6"), (5, "c:8")}
    assert keys_by_database(node) == expected


@pytest.mark.parametrize("form", ["dump.rdb", "."])
def test_files_are_mapped_and_filtered(lab, node, form):
    peer = lab.peer(appendonly=True)
    run_all(peer, [("MSET", "a:1", 1, "b:1", 1), ("SELECT", 1), ("SET", "a:2", 2), ("SAVE",)])

    def refusal(*options):
        done = picket("import", peer.dir / form, "--to", node.address, *options, check=False)
        return done.stderr

    assert "add --db 1:N" in refusal("--db", "0:1")
    assert "FROM:TO" in refusal("--db", "0")
    assert "FROM:TO" in refusal("--db", "0:999")
    assert "two databases" in refusal("--db", "0:2", "--db", "1:2")
    assert keys_by_database(node) == set()
    assert refusal("--db", "0:1", "--db", "1:0", "--match", "a:*") == ""
    assert keys_by_database(node) == {(1, "a:1"), (0, "a:2")}
    assert "database 1 of" in refusal("--db", "0:5")
    assert refusal("--db", "0:5", "--match", "b:*") == ""
    assert keys_by_database(node) == {(1, "a:1"), (0, "a:2"), (5, "b:1")}


def test_a_target_that_evicts_fails_the_import(lab, reference):
    run_all(reference, [*(("SETRANGE", f"key{n}", 100_000, "x") for n in range(400)), ("SAVE",)])
    cache = lab.node(appendonly=False, maxmemory="20mb", maxmemory_policy="allkeys-lru")
    done = picket("import", reference.dir / "dump.rdb", "--to", cache.address, check=False)
    assert done.returncode == 1
    assert "evicted" in done.stderr


def test_commands_after_a_snapshot_are_imported_and_a_lone_part_is_called_one(lab, node):
    peer = lab.peer(appendonly=True, appendfsync="always")
    peer.call("SET", "late", 1)
    parts = sorted((peer.dir / "appendonlydir").glob("appendonly.aof.*.*.*"))
    assert "only one part" in picket("import", parts[0], "--to", node.address).stdout
    assert "only one part" in picket("check", parts[1]).stdout

    whole = lab.folder / "whole.rdb"
    whole.write_bytes(b"".join(part.read_bytes() for part in parts))
    picket("import", whole, "--to", node.address)
    assert node.call("GET", "late") == "1"
