"""SAVE and its relatives, and the commands that carry single keys."""

import resource

import pytest

from tests.harness import ReplyError, picket, run, wait_until

from .samples import FAR, assert_same, contents, fill, run_all, wait_for_snapshots


def test_bgsave_holds_the_state_at_its_start(node, client):
    fill(node, field_deadlines=True)
    client("BF.MADD", "filter", *range(500))
    before = contents(node)
    changes = [("HSET", "hash:large", "new", 1), ("DEL", "set:large"), ("RENAME", "list", "moved")]
    changes += [("APPEND", "huge", "!"), ("SWAPDB", 0, 9), ("SET", "elsewhere", 1), ("FLUSHALL",)]
    replies = client.pipeline([("BGSAVE",), *changes])
    assert replies[0] == "Background saving started"
    wait_for_snapshots(node)
    assert node.info("persistence")["rdb_changes_since_last_save"] > 0
    assert_same(contents(node.restart(kill=True)), before)


def test_debug_reload_changes_nothing(lab):
    node = lab.node(enable_debug_command="yes")
    fill(node, field_deadlines=True)
    before = contents(node), node.call("XINFO", "STREAM", "stream", "FULL")[6:]
    node.call("DEBUG", "RELOAD")
    assert (contents(node), node.call("XINFO", "STREAM", "stream", "FULL")[6:]) == before


def test_a_key_that_expired_before_its_snapshot_is_deleted_after_loading(lab):
    node = lab.node(enable_debug_command="yes", appendonly=False)
    run_all(node, [("DEBUG", "SET-ACTIVE-EXPIRE", 0), ("SET", "short-lived", 1, "PX", 1)])
    node.call("SAVE")
    node.restart(kill=True)
    wait_until(lambda: node.info("stats")["expired_keys"] == 1)
    assert node.call("DBSIZE") == 0


def test_a_save_rule_takes_a_snapshot(lab):
    node = lab.node(save="1 2", appendonly=False)
    started = node.call("LASTSAVE")
    node.call("MSET", "a", 1, "b", 2)
    wait_until(lambda: node.call("LASTSAVE") > started)
    assert node.info("persistence")["rdb_changes_since_last_save"] == 0
    assert node.restart(kill=True).call("DBSIZE") == 2


@pytest.mark.parametrize(
    ("rules", "words", "kept"),
    [("3600 1", [], 1), ("3600 1", ["NOSAVE"], 0), ("", [], 0), ("", ["SAVE", "NOW"], 1)],
)
def test_shutdown_saves_as_asked(lab, rules, words, kept):
    node = lab.node(save=rules, appendonly=False)
    with node.connect() as call:
        call("SET", "k", "v")
        assert call.error("SHUTDOWN", "SAVE", "NOSAVE") == "ERR syntax error"
        call.send("SHUTDOWN", *words)
        assert call.is_closed()
    assert node.wait_exit() == 0
    assert node.start().call("DBSIZE") == kept


def test_a_failed_snapshot_keeps_the_last_one_and_stops_writes(lab):
    node = lab.node(appendonly=False, rdbcompression=False)
    node.call("SAVE")
    last = (node.dir / "dump.rdb").read_bytes()
    unlimited = resource.prlimit(node.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.pid, resource.RLIMIT_FSIZE, (100_000, unlimited[1]))
    with node.connect() as call:
        call("SET", "large", "x" * 200_000)
        assert "File too large" in call.error("SAVE")
        assert call.error("SET", "k", "v").startswith("MISCONF")
        assert call.error("SHUTDOWN") == "ERR Errors trying to SHUTDOWN. Check logs."
        assert (node.dir / "dump.rdb").read_bytes() == last
        resource.prlimit(node.pid, resource.RLIMIT_FSIZE, unlimited)
        wait_until(lambda: call("SET", "k", "v"), "the snapshot to be tried again")
    wait_until(lambda: not list(node.dir.glob("picket-temp-*")))


def test_redis_cli_takes_a_backup(lab):
    node = lab.node()
    fill(node)
    copy = lab.node(start=False)
    run("redis-cli", "-p", node.port, "--rdb", copy.dir / "dump.rdb")
    assert "written by Picket" in picket("check", copy.dir / "dump.rdb").stdout
    assert_same(contents(copy.start()), contents(node))


def test_restore_answers_as_redis_does(client, reference):
    client("SET", "source", "value")
    payload = client("DUMP", "source")
    commands = [
        ("DUMP", "missing"),
        ("RESTORE", "k", 0, payload),
        ("RESTORE", "k", 0, payload),
        ("RESTORE", "k", FAR, payload, "REPLACE", "ABSTTL"),
        ("PEXPIRETIME", "k"),
        ("RESTORE", "k", 1, payload, "ABSTTL", "REPLACE"),
        ("EXISTS", "k"),
        ("RESTORE", "k", -1, payload),
        ("RESTORE", "k", "soon", payload),
        ("RESTORE", "k", 0, payload[1:]),
        ("RESTORE", "k", 0, ""),
        ("RESTORE", "k", 0, payload, "IDLETIME", -1),
        ("RESTORE", "k", 0, payload, "FREQ", 256),
        ("RESTORE", "k", 0, payload, "FREQ", 1, "IDLETIME", 1),
        ("RESTORE", "k", 0, payload, "IDLETIME", 1000),
        ("GET", "k"),
    ]
    with reference.connect() as expected:
        assert client.pipeline(commands) == expected.pipeline(commands)


def test_migrate_moves_keys(lab):
    node, target = lab.node(), lab.node(requirepass="secret")
    run_all(node, [("MSET", "a", 1, "b", 2, "c", 3), ("PEXPIREAT", "a", FAR)])
    target.call("SET", "b", "taken")
    migrate = ("MIGRATE", target.host, target.port, "", 0, 60000)
    login = ("AUTH", "secret")
    with node.connect() as call:
        assert call(*migrate, "KEYS", "missing") == "NOKEY"
        assert "NOAUTH" in call.error(*migrate, "KEYS", "a")
        assert "BUSYKEY" in call.error(*migrate, *login, "KEYS", "a", "b")
        assert call(*migrate, *login, "COPY", "REPLACE", "KEYS", "b", "c") == "OK"
        assert target.call("MGET", "a", "b", "c") == ["1", "2", "3"]
        assert target.call("TTL", "a") > 0
        target.kill()
        with pytest.raises(ReplyError, match="IOERR"):
            call(*migrate, "KEYS", "b")
    assert sorted(node.restart(kill=True).call("KEYS", "*")) == ["b", "c"]
