"""Files, payloads and live data, to and from the real Redis and Valkey."""

import random
import re
import shutil
import signal
import threading

import pytest

from tests.harness import PICKET, ROOT, picket, run, wait_until

from .samples import FAR, assert_same, contents, fill, run_all, wait_for_snapshots

PEERS = ["debian", "redis72", "redis", "valkey"]
NEW_PEERS = ["redis", "valkey"]


def filled_peer(lab, kind, **settings):
    peer = lab.peer(kind, repl_diskless_sync_delay=0, **settings)
    fill(peer, field_deadlines=kind in NEW_PEERS)
    return peer


def started_from(source, target):
    shutil.copytree(source.dir, target.dir, dirs_exist_ok=True)
    return target.start()


@pytest.mark.parametrize("kind", PEERS)
def test_a_peers_snapshot_and_payloads_load(lab, kind):
    peer = filled_peer(lab, kind, maxmemory_policy="allkeys-lfu")
    peer.call("SAVE")
    expected = contents(peer)
    node = started_from(peer, lab.node(start=False, save=""))
    assert_same(contents(node), expected)

    keys = [(key, at) for (db, key), (_, at) in list(expected.items())[:-1] if db == 0]
    node.call("FLUSHDB")
    run_all(node, [("RESTORE", k, max(at, 0), peer.call("DUMP", k), "ABSTTL") for k, at in keys])
    assert_same(contents(node.restart(kill=True)), expected)


@pytest.mark.parametrize("kind", PEERS)
def test_a_peer_loads_our_snapshot_and_payloads(lab, kind):
    node = lab.node(appendonly=False)
    fill(node, field_deadlines=kind == "redis")
    node.call("SAVE")
    expected = contents(node)
    peer = started_from(node, lab.peer(kind, start=False, sanitize_dump_payload="yes"))
    assert_same(contents(peer), expected)

    # Redis 7.0 does not know the form of a stream that keeps its consumers' active times.
    keys = [k for k in node.call("KEYS", "*") if kind != "debian" or not k.startswith("stream")]
    for key in keys:
        deadline = max(expected[0, key][1], 0)
        peer.call("RESTORE", key, deadline, node.call("DUMP", key), "REPLACE", "ABSTTL")
    assert_same(contents(peer), expected)


@pytest.mark.parametrize(("kind", "preamble"), [("debian", False), *((k, True) for k in NEW_PEERS)])
def test_a_peers_append_only_file_is_taken_over(lab, kind, preamble):
    peer = filled_peer(
        lab, kind, appendonly=True, aof_use_rdb_preamble=preamble, aof_timestamp_enabled=True
    )
    peer.call("BGREWRITEAOF")
    wait_for_snapshots(peer)
    peer.call("FLUSHDB")
    peer.call("SAVE")
    fill(peer, field_deadlines=kind in NEW_PEERS)
    run_all(peer, [("MULTI",), ("SPOP", "set:large", 5), ("SET", "ttl", 1, "EX", 9999), ("EXEC",)])
    expected = contents(peer)
    peer.stop()

    node = started_from(peer, lab.node(start=False, save=""))
    assert_same(contents(node), expected)
    assert (node.dir / "dump.rdb.redis").exists()
    node.call("DEL", "ttl")
    del expected[0, "ttl"]
    assert_same(contents(node.restart(kill=True)), expected)

    # The parts one after the other are the single file of Redis 6, here with a torn end.
    single = lab.node(start=False)
    parts = sorted((peer.dir / "appendonlydir").glob("appendonly.aof.*.*.*"))
    whole = b"".join(part.read_bytes() for part in parts)
    (single.dir / "appendonly.aof").write_bytes(whole[:-3])
    assert single.start().call("SCARD", "set:large") == 1500
    assert "incomplete command" in single.log()


def test_a_vector_set_is_refused_by_name(lab):
    peer = lab.peer("redis")
    run_all(peer, [("VADD", "odd", "VALUES", 2, 1, 1, "element"), ("SAVE",)])
    complaint = picket("check", peer.dir / "dump.rdb", check=False).stderr
    assert 'key "odd" in database 0: Picket does not support its type, vectorset' in complaint


def test_the_log_prints_as_commands_that_redis_takes(lab, reference):
    node = lab.node(save="")
    fill(node)
    script = f'"$0" check "$1" --resp | redis-cli -p {reference.port} --pipe'
    run("sh", "-c", script, PICKET, node.dir)
    assert_same(contents(reference), contents(node))


@pytest.mark.parametrize(("kind", "diskless"), [("debian", False), ("valkey", True)])
def test_a_node_follows_a_peer(lab, kind, diskless):
    peer = filled_peer(lab, kind, requirepass="secret", repl_diskless_sync=diskless)
    node = lab.node(save="", masterauth="secret")
    node.call("SET", "replaced", 1)
    node.call("REPLICAOF", peer.host, peer.port)
    wait_until(lambda: node.info("replication").get("master_link_status") == "up")

    run_all(peer, [("SELECT", 3), ("RPUSH", "queue", 1, 2)])
    wait_until(lambda: node.info("keyspace").get("db3"))
    peer.call("CLIENT", "KILL", "TYPE", "replica")
    run_all(peer, [("SELECT", 3), ("MULTI",), ("LPOP", "queue"), ("INCR", "n"), ("EXEC",)])
    with peer.connect() as call:
        call("SET", "last", 1)
        assert call("WAIT", 1, 60000) == 1
    assert peer.info("stats")["sync_full"] == 1
    assert node.call("REPLICAOF", "NO", "ONE") == "OK"
    assert_same(contents(node.restart(kill=True)), contents(peer))


class Load(threading.Thread):
    """Writes of all sorts, many across slots, until the block ends."""

    def __init__(self, server):
        super().__init__()
        self.server = server
        self.rounds = 0
        self.stopping = threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.join()

    def run(self):
        chance = random.Random(1)
        with self.server.connect() as connection:
            while not self.stopping.wait(0.005):
                a, b = chance.sample(range(20), 2)
                connection.pipeline(
                    [
                        ("SELECT", chance.choice([0, 0, 2])),
                        ("RPUSH", f"list{a}", self.rounds, b),
                        ("LMOVE", f"list{a}", f"list{b}", "LEFT", "RIGHT"),
                        ("MULTI",),
                        ("INCR", f"n{a}"),
                        ("SADD", f"set{b}", self.rounds % 50),
                        ("EXEC",),
                        ("SUNIONSTORE", f"{{set{a}}}copy", f"set{a}"),
                        ("RENAME", f"n{b}", f"n{b + 1}"),
                        ("MSET", f"x{a}", a, f"x{b}", self.rounds),
                        ("MOVE", f"x{a}", 5),
                        ("SORT", f"list{b}", "BY", "x*", "STORE", f"{{list{b}}}sorted"),
                        ("HSET", f"session{a}", b, 1),
                        ("PEXPIRE", f"session{a}", 30),
                        ("PEXPIREAT", f"session{a}", FAR),
                        ("XADD", "events", "MAXLEN", "~", 100, "*", "a", a),
                    ]
                )
                self.rounds += 1


def test_a_live_redis_under_load_is_imported_into_a_sharded_cluster(lab):
    peer = filled_peer(lab, "redis")
    cluster = lab.cluster(shards=2, replicas=0, sentinels=1)
    [grant] = re.findall(
        "^ACL SETUSER .*", (ROOT / "docs/use/migrating.md").read_text(), re.MULTILINE
    )
    peer.call(*grant.split())
    login = ("--source-user", "importer", "--source-password", "SECRET")
    with Load(peer) as load:
        wait_until(lambda: load.rounds > 10)
        importer = lab.background(
            PICKET, "import", f"redis://{peer.address}", "--to", cluster.proxy.address, *login
        )
        wait_until(lambda: "following" in importer.log() or not importer.running)
        peer.call("CLIENT", "KILL", "TYPE", "replica")
        goal = load.rounds + 150
        wait_until(lambda: load.rounds > goal)
    importer.signal(signal.SIGINT)
    assert importer.wait_exit() == 0, importer.log()
    assert_same(contents(cluster.proxy), contents(peer))


def test_files_are_imported(lab):
    peer = filled_peer(lab, "valkey", appendonly=True)
    peer.call("SAVE")
    expected = contents(peer)
    node = lab.node()
    picket("import", peer.dir / "dump.rdb", "--to", node.address)
    assert_same(contents(node), expected)

    again = picket("import", peer.dir, "--to", node.address, check=False)
    assert again.returncode == 1
    assert "--merge" in again.stderr
    for source in ([peer.dir], [f"redis://{peer.address}", "--until-idle", 0.01]):
        run_all(node, [("FLUSHDB",), ("FUNCTION", "FLUSH"), ("SET", "own", 1)])
        picket("import", *source, "--to", node.address, "--merge")
        assert node.call("DEL", "own") == 1
        assert_same(contents(node), expected)


def test_a_cluster_that_is_killed_whole_comes_back_with_everything(lab):
    cluster = lab.cluster(shards=2, replicas=1)
    fill(cluster.proxy, field_deadlines=True)
    cluster.primary().call("BGREWRITEAOF")
    expected = contents(cluster.proxy)
    cluster.kill()
    assert_same(contents(cluster.start().proxy), expected)


def test_an_import_does_not_repeat_a_password_from_an_address(lab, node):
    peer = lab.peer("debian")
    refused = picket("import", f"redis://:hush@{peer.address}", "--to", node.address, check=False)
    assert "--source-password" in refused.stderr
    assert "hush" not in refused.stderr
