"""picket backup, check, restore and export."""

import random
import re
import shlex
import shutil
import time

import pytest

from tests.harness import ROOT, peer_program, picket, run, wait_until
from tests.integration.persistence.samples import assert_same, contents, fill, run_all
from tests.integration.resharding.moving import store

from .bank import Bank
from .tools import covered, follow, metrics_at, start


@pytest.fixture(scope="module")
def filled(module_lab):
    cluster = module_lab.cluster(3, 0)
    fill(cluster.proxy)
    return cluster


@pytest.fixture(scope="module")
def archive(module_lab, filled):
    """It has bases and changes, and ends with the data of `filled`."""
    folder = module_lab.folder / "new" / "archive"
    backup = follow(module_lab, filled, folder)
    run_all(filled.proxy, [("RPUSH", "list", "later"), ("RENAME", "set", "renamed"), ("DEL", "")])
    backup.stop()
    return folder


def refusal(*arguments):
    done = picket(*arguments, check=False)
    assert done.returncode == 1, done
    return done.stderr


@pytest.mark.parametrize("shards", [0, 2])
def test_an_archive_restores_into_any_number_of_shards(lab, filled, archive, shards):
    target = lab.cluster(shards, 0).proxy if shards else lab.node()
    picket("restore", "--from", archive, "--to", target.address)
    assert_same(contents(target), contents(filled.proxy))


def test_one_backup_is_whole_and_a_second_is_added_to_it(lab, filled, node):
    folder = lab.folder / "archive"
    for _ in range(2):
        filled.admin("backup", "--to", folder)
    assert len(covered(folder)) == 2
    picket("restore", "--from", folder, "--to", node.address)
    assert_same(contents(node), contents(filled.proxy))


def test_a_target_with_keys_is_only_merged_into(archive, node):
    run_all(node, [("SET", "mine", 1), ("SET", "string:0", "old"), ("SET", "hash", "old")])
    command = ("restore", "--from", archive, "--to", node.address, "--match", "string:[01]")
    assert "--merge" in refusal(*command)
    picket(*command, "--merge")
    assert node.call("MGET", "mine", "string:0", "string:1", "hash") == ["1", "0", "-1", "old"]
    assert node.call("DBSIZE") == 4


def test_any_damaged_or_missing_file_is_named_before_anything_is_written(lab, archive, node):
    copy = shutil.copytree(archive, lab.folder / "copy")
    files = sorted(path for path in copy.iterdir() if path.stat().st_size)
    assert len(files) >= 5
    for path in files:
        whole = path.read_bytes()
        flipped = whole[:-3] + bytes([whole[-3] ^ 1]) + whole[-2:]
        for damaged in (flipped, whole[: len(whole) // 2], None):
            path.write_bytes(damaged) if damaged else path.unlink()
            assert path.name in refusal("restore", "--from", copy, "--to", node.address)
            assert path.name in refusal("check", copy)
        path.write_bytes(whole)
    assert node.call("DBSIZE") == 0


@pytest.mark.parametrize(
    ("until", "complaint"),
    [
        ("2020-03-01T12:00:00.250Z", "does not cover 2020-03-01T12:00:00.250000Z, but only 20"),
        ("2020-03-01 14:00:00+02:00", "does not cover 2020-03-01T12:00:00.000000Z"),
        ("4102444800.5", "does not cover 2100-01-01T00:00:00.500000Z"),
        ("2020-03-01T12:00:00", "give one with its zone"),
        ("yesterday", "is no time"),
    ],
)
def test_a_moment_that_is_not_covered_is_refused(archive, node, until, complaint):
    assert complaint in refusal(
        "restore", "--from", archive, "--to", node.address, "--until", until
    )
    assert node.call("DBSIZE") == 0


def test_check_lists_when_a_key_was_written(archive):
    lines = picket("check", archive, "--key", "renamed").stdout.splitlines()
    assert len(lines) == 2
    assert '"renamed"' in lines[0]
    assert "no such write" in picket("check", archive, "--key", "hash").stdout
    assert "no command" in refusal("check", archive, "--command", "flushal")


@pytest.mark.parametrize("kind", ["debian", "redis", "valkey"])
@pytest.mark.parametrize("way", ["live", "archive", "redis-cli"])
def test_stock_servers_load_an_export(lab, filled, archive, kind, way):
    peer = lab.peer(kind, start=False)
    file = peer.dir / "dump.rdb"
    if way == "redis-cli":
        run(peer_program("redis", "redis-cli"), "-p", filled.proxy.port, "--rdb", file)
    else:
        filled.admin("export", "--rdb", file, *(["--from", archive] if way == "archive" else []))
    assert [path.name for path in peer.dir.iterdir()] == ["dump.rdb"]
    assert_same(contents(peer.start()), contents(filled.proxy))


def test_an_export_says_which_keys_need_a_module(lab):
    cluster = lab.cluster(1, 0)
    run_all(cluster.proxy, [("JSON.SET", "document", "$", "{}"), ("SET", "plain", 1)])
    peer = lab.peer("redis", start=False)
    file = peer.dir / "dump.rdb"
    assert "1 key of the type ReJSON-RL" in cluster.admin("export", "--rdb", file).stdout
    assert "left out 1 key" in cluster.admin("export", "--rdb", file, "--core-only").stdout
    assert peer.start().call("KEYS", "*") == ["plain"]


def test_the_manual_undoes_a_flushall(lab):
    page = (ROOT / "docs/operate/backups.md").read_text()
    section = page.partition("## Undo a mistake")[2].partition("\n## ")[0]
    search, restore = re.findall(r"^picket (.*)", section, re.MULTILINE)[:2]
    cluster = lab.cluster(3, 0)
    folder = lab.folder / "archive"
    follow(lab, cluster, folder)
    fill(cluster.proxy, field_deadlines=True)
    before = contents(cluster.proxy)
    cluster.proxy.call("FLUSHALL")
    cluster.proxy.call("SET", "since", "kept")

    def typed(line):
        line = line.replace("/backups/shop", str(folder))
        return picket(*shlex.split(line.replace("proxy:6379", cluster.proxy.address))).stdout

    advice = wait_until(lambda: re.search(r"--until \S+", typed(search)))
    assert advice.string.count("FLUSHALL") == 1
    typed(re.sub(r"--until \S+", advice[0], restore))
    assert cluster.proxy.call("GETDEL", "since") == "kept"
    assert_same(contents(cluster.proxy), before)


def test_every_moment_balances_through_failovers_moves_and_restarts(lab, node):
    cluster = lab.cluster(2, 1)
    folder = lab.folder / "archive"
    backup = follow(lab, cluster, folder)
    with Bank(cluster.proxy).open() as bank:
        for event in (
            lambda: cluster.admin("failover", "shard0"),
            lambda: cluster.admin("move", "--slots", "0-3000", "--to", "shard1"),
            lambda: (backup.kill(), bank.wait_for_more(), backup.spawn()),
            lambda: cluster.primary("shard1").kill(),
            lambda: cluster.admin(
                "move", "--slots", "1000-12000", "--to", lab.add_shard(cluster, 0)
            ),
            lambda: cluster.admin("drain", "shard0"),
        ):
            bank.wait_for_more()
            event()
        bank.wait_for_more()
        stopped = time.time()
        backup.stop()
    ((first, last),) = covered(folder)
    assert last >= stopped
    dice = random.Random(1)
    bank.audit_archive(folder, [dice.uniform(first, last) for _ in range(25)], node)


def test_old_series_go_and_the_lag_is_a_metric(lab, node):
    cluster = lab.cluster(1, 0)
    folder = lab.folder / "archive"
    port = lab.ports.take()
    backup = follow(lab, cluster, folder, "--keep", "1s", "--http-port", port)
    cluster.proxy.call("SET", "early", 1)
    (base,) = list(folder.glob("*-base0-*"))[:1]
    wait_until(lambda: not base.exists(), "the first series to go")

    def lag():
        return metrics_at(port)['picket_feed_lag_seconds{outlet="backup"}']

    wait_until(lambda: lag() < 1)
    cluster.nodes[0].pause()
    wait_until(lambda: lag() > 1)
    cluster.nodes[0].resume()
    backup.stop()
    picket("restore", "--from", folder, "--to", node.address)
    assert node.call("GET", "early") == "1"
    assert "is no duration" in refusal("backup", "--to", folder, "--keep", "7")


@pytest.mark.parametrize("appendonly", [False, True])
def test_a_stalled_backup_is_dropped_and_takes_new_bases(lab, node, appendonly):
    limits = {"feed_max_lag": "4mb", "repl_backlog_size": "256kb", "appendonly": appendonly}
    cluster = lab.cluster(1, 0, node=limits)
    primary, folder = cluster.nodes[0], lab.folder / "archive"
    backup = follow(lab, cluster, folder)

    def write(megabytes):
        store(primary, [f"key:{n}" for n in range(10 * megabytes)], "v" * 100_000)

    backup.kill()
    write(2)
    backup.spawn()
    written = time.time()
    wait_until(lambda: covered(folder)[-1][1] > written)
    assert len(covered(folder)) == 1

    backup.pause()
    write(30)
    wait_until(lambda: primary.info()["feed_readers"] == primary.info()["feed_kept_bytes"] == 0)
    backup.stop()
    assert len(covered(folder)) == 2
    picket("restore", "--from", folder, "--to", node.address)
    assert node.call("DBSIZE") == 300


def test_an_interrupted_restore_goes_on(lab, node):
    cluster = lab.cluster(1, 0)
    cluster.proxy.call("EVAL", "for n = 1, 450000 do redis.call('SET', n, n) end", 0)
    folder = lab.folder / "archive"
    cluster.admin("backup", "--to", folder)
    command = ("restore", "--from", folder, "--to", node.address)
    picket(*command)
    room = node.info("memory")["used_memory_dataset"] * 2 // 3
    run_all(node, [("FLUSHALL",), ("CONFIG", "SET", "maxmemory", room)])
    assert "OOM" in refusal(*command)
    node.call("CONFIG", "SET", "maxmemory", 0)
    report = picket(*command).stdout
    assert "going on" in report
    assert "restored 250000 keys" in report.replace(",", "")
    assert node.call("DBSIZE") == 450_000


def test_an_archive_has_one_writer_and_one_cluster(lab, filled):
    cluster = lab.cluster(1, 0)
    folder = lab.folder / "archive"
    backup = follow(lab, cluster, folder)
    assert "another process" in cluster.admin("backup", "--to", folder, check=False).stderr
    backup.stop()
    other = start(lab, filled, "backup", "--to", folder)
    assert other.wait_exit() == 1
    assert "another cluster" in other.log()
    nobody = f"127.0.0.1:{lab.ports.take()}"
    assert "no answer from" in refusal("backup", "--to", folder, "--sentinels", nobody)
