"""What the log keeps through crashes, torn writes and damage."""

import os
import random
import threading
import time
from itertools import count

import pytest

from tests.harness import Ledger, picket, wait_until

from .samples import assert_same, contents, fill, run_all, wait_for_snapshots

CRASH_ROUNDS = int(os.environ.get("CRASH_ROUNDS", "6"))


def segments(node):
    return sorted((node.dir / "appendonlydir").glob("*.log*"))


def start_fails(node):
    """Returns what the node says as it refuses to start."""
    known = len(node.log())
    assert node.spawn().wait_exit() == 1
    return node.log()[known:]


@pytest.mark.parametrize("policy", ["always", "everysec", "no"])
def test_every_type_survives_a_kill(lab, policy):
    node = lab.node(save="", appendfsync=policy, aof_segment_size=20000)
    fill(node, field_deadlines=True)
    node.call("BF.MADD", "filter", *range(500))
    before = contents(node)
    assert_same(contents(node.restart(kill=True)), before)
    assert len(segments(node)) > 1


class Churn(threading.Thread):
    """Moves tokens between two lists in transactions, and keeps asking for snapshots."""

    def __init__(self, node):
        super().__init__()
        self.connection = node.connect()
        self.acknowledged = 0

    def run(self):
        move = [("MULTI",), ("LMOVE", "a", "b", "LEFT", "RIGHT"), ("INCR", "moves")]
        move += [("LMOVE", "b", "a", "LEFT", "RIGHT"), ("HINCRBY", "large", "moves", 1), ("EXEC",)]
        with self.connection as connection:
            for step in count():
                snapshot = "BGSAVE" if step % 2 else "BGREWRITEAOF"
                try:
                    self.acknowledged = connection.pipeline([(snapshot,), *move * 5])[-1][1]
                except OSError:
                    return


def test_no_acknowledged_write_is_lost_at_any_crash(lab):
    """CRASH_ROUNDS=200 makes it the long version."""
    node = lab.node(save="", aof_segment_size=8192)
    run_all(node, [("SET", f"filler:{n}", "x" * 100) for n in range(3000)])
    run_all(node, [("HSET", "large", n, n) for n in range(3000)])
    node.call("RPUSH", "a", *range(100))
    chance = random.Random(1)
    ledgers = []
    inside_snapshots = 0
    for number in range(CRASH_ROUNDS):
        churn = Churn(node)
        with Ledger(node.connect, f"round{number}", pause=0) as ledger:
            churn.start()
            ledger.wait_for_writes(5)
            time.sleep(chance.uniform(0, 0.1))
            if number % 2:
                wait_until(lambda: list(node.dir.glob("picket-temp-*")), "a snapshot to be open")
            node.kill()
        churn.join()
        inside_snapshots += bool(list(node.dir.glob("picket-temp-*")))
        node.start(appendfsync=chance.choice(["always", "everysec", "no"]))

        ledger.verify()
        ledgers.append(ledger)
        moves = int(node.call("GET", "moves") or 0)
        assert moves >= churn.acknowledged
        assert int(node.call("HGET", "large", "moves") or 0) == moves
        assert node.call("LRANGE", "a", 0, -1) == [str((moves + n) % 100) for n in range(100)]
    for ledger in ledgers:
        ledger.verify()
    print(f"{inside_snapshots} of {CRASH_ROUNDS} kills left a snapshot unfinished")
    assert inside_snapshots >= CRASH_ROUNDS // 20


def test_cutting_the_log_at_any_byte_recovers_a_prefix(lab):
    node = lab.node(save="")
    node.call("SET", "first", 1)
    [segment] = segments(node)
    ends = [segment.stat().st_size]
    for commands in ([("INCR", "n")], [("MULTI",), ("INCR", "n"), ("INCR", "n"), ("EXEC",)]):
        run_all(node, commands)
        ends.append(segment.stat().st_size)
    node.kill()
    whole = segment.read_bytes()

    for size in range(ends[0], ends[2] + 1):
        segment.write_bytes(whole[:size])
        expected = 0 if size < ends[1] else 1 if size < ends[2] else 3
        checked = picket("check", node.dir, "--resp")
        assert checked.stdout.count("INCR") == expected
        assert ("incomplete record" in checked.stderr) == (size not in ends)

    segment.write_bytes(whole[:-1])
    node.settings["aof_load_truncated"] = False
    assert f"incomplete record at offset {ends[1]}" in start_fails(node)
    assert node.start(aof_load_truncated=True).call("INCR", "n") == 2
    assert "cutting it off" in node.log()
    assert node.restart(kill=True).call("GET", "n") == "2"


@pytest.fixture
def stopped(lab):
    """A killed node with a snapshot and several segments after it."""
    node = lab.node(save="", aof_segment_size=1024)
    node.call("SET", "early", "x" * 100)
    node.call("BGREWRITEAOF")
    wait_for_snapshots(node)
    with node.connect() as call:
        for n in range(30):
            call("SET", n, "x" * 100)
    node.restart()
    node.kill()
    return node


def test_damage_stops_start_up_and_is_located(stopped):
    victim = segments(stopped)[1]
    damaged = bytearray(victim.read_bytes())
    damaged[60] ^= 1
    victim.write_bytes(damaged)
    complaint = f"{victim}: damaged record at offset 32"
    assert complaint in start_fails(stopped)
    assert complaint in picket("check", stopped.dir, check=False).stderr
    assert complaint in picket("check", victim, check=False).stderr
    assert victim.read_bytes() == damaged


def test_a_damaged_snapshot_stops_start_up(stopped):
    snapshot = stopped.dir / "dump.rdb"
    snapshot.write_bytes(snapshot.read_bytes().replace(b"early", b"Early"))
    assert f"{snapshot}: the checksum at offset" in start_fails(stopped)


@pytest.mark.parametrize("lost", ["snapshot", "segment"])
def test_a_missing_file_stops_start_up(stopped, lost):
    (stopped.dir / "dump.rdb" if lost == "snapshot" else segments(stopped)[1]).unlink()
    assert "is missing" in start_fails(stopped)


def test_a_power_cut_may_lose_the_end_of_a_segment_that_was_not_fsynced(stopped):
    *_, torn, following = segments(stopped)
    torn.write_bytes(torn.read_bytes()[:-5])
    assert "yet the log goes on" in start_fails(stopped)
    following.rename(f"{following}.new")
    keys = stopped.start().call("DBSIZE") - 1
    assert 0 < keys < 30
    assert stopped.call("EXISTS", *range(keys)) == keys


def test_a_log_is_not_replayed_onto_another_snapshot(lab, stopped):
    other = lab.node()
    other.call("SET", "other", 1)
    other.stop()
    (stopped.dir / "dump.rdb").write_bytes((other.dir / "dump.rdb").read_bytes())
    assert "belongs to other data" in start_fails(stopped)
    (stopped.dir / "appendonlydir").rename(stopped.dir / "moved")
    assert stopped.start().call("KEYS", "*") == ["other"]


def test_a_crash_while_installing_a_received_snapshot_finishes_at_start_up(lab, stopped):
    other = lab.node()
    other.call("SET", "other", 1)
    other.stop()
    (other.dir / "dump.rdb").rename(stopped.dir / "incoming.rdb")
    assert stopped.start().call("KEYS", "*") == ["other"]
    assert stopped.restart(kill=True).call("KEYS", "*") == ["other"]


def test_the_log_is_compacted_by_itself(lab):
    node = lab.node(save="", auto_aof_rewrite_min_size=50_000)
    run_all(node, [("SET", "k", f"{n:0100}") for n in range(2000)])
    wait_until(lambda: node.info("persistence")["aof_rewrites"] > 0)
    wait_until(lambda: node.info("persistence")["aof_current_size"] < 60_000)
    assert int(node.restart(kill=True).call("GET", "k")) == 1999


def test_replay_keeps_a_key_whose_deadline_was_taken_away(lab):
    node = lab.node(save="")
    deadline = int(time.time() * 1000) + 300
    run_all(
        node, [("MULTI",), ("SET", "kept", 1, "PXAT", deadline), ("PERSIST", "kept"), ("EXEC",)]
    )
    node.call("SET", "gone", 1, "PX", 1)
    wait_until(lambda: node.call("DBSIZE") == 1 and time.time() * 1000 > deadline)
    assert node.restart(kill=True).call("KEYS", "*") == ["kept"]
    assert "DEL\n$4\ngone" in picket("check", node.dir, "--resp").stdout


def test_the_log_can_be_switched_on_and_off(lab):
    node = lab.node(save="", appendonly=False)
    for phase in ("first", "second"):
        node.call("SET", f"before the {phase}", 1)
        node.call("CONFIG", "SET", "appendonly", "yes")
        node.call("SET", f"during the {phase}", 1)
        wait_for_snapshots(node)
        node.call("CONFIG", "SET", "appendonly", "no")
    assert node.restart(kill=True).call("DBSIZE") == 4
    assert not segments(node)
    assert node.restart(kill=True).call("DBSIZE") == 4


def test_the_folder_is_locked(lab):
    first = lab.node()
    assert "is in use by another node" in start_fails(lab.node(start=False, dir=first.dir))
