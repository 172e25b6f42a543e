"""Whatever form Redis gives a command for its replicas and its log, Picket applies it as Redis's
own replica does. DIFFERENTIAL_FOLLOWING_SEEDS is how many sequences each family runs."""

import os
import shutil

import pytest

from tests.harness import picket, wait_until
from tests.harness.compare import requests_in
from tests.integration.persistence.samples import wait_for_snapshots

from .families import FAMILIES
from .player import Player
from .sequence import generate

PEERS = ["debian", "redis72", "redis", "valkey"]
SEEDS = int(os.environ.get("DIFFERENTIAL_FOLLOWING_SEEDS", "1"))

# Rare in the random sequences, or newer than they are. A peer refuses those that it lacks.
RARE_FORMS = """
    XADD s MAXLEN ~ 150 LIMIT 200 * n 1
    XADD s NOMKSTREAM LIMIT 0 MINID ~ 1 * limit 1
    XADD s KEEPREF MAXLEN 10 * keepref 1
    XADD s IDMP producer request * n 1
    XADD s IDMPAUTO producer * n 1
    XCFGSET s IDMP-DURATION 5000
    XADD s IDMP producer again * n 1
    XADD s IDMP producer again * n 2
    XGROUP CREATE s g 0
    XREADGROUP GROUP g ann STREAMS s >
    XREADGROUP GROUP g bob COUNT 1 CLAIM 0 STREAMS s >
    XADD t 1-1 n 1
    XTRIM t MAXLEN ~ 0 LIMIT 1000
    XADD t 2-1 n 1
    XTRIM t MINID ~ 3 LIMIT 1000
    XADD t 4-1 n 1
    XTRIM t MAXLEN 0 KEEPREF
    XADD u 5-1 n 1
    XDEL u 5-1
    XSETID u 2-1
    XADD u 6-1 n 1
    SET k ifeq
    SET k nx IFEQ ifeq
    SET k 3 IFEQ nx GET
    SET k 4 IFNE 1 KEEPTTL
    SET k 5 IFDNE 0000000000000000
    SET gone 1
    DELEX gone IFEQ 1
    HSET h a 1 b 2
    HEXPIRE h 100000 FIELDS 1 a
    HINCRBYFLOAT h a 1.5
    HSETEX h XX EX 100000 FIELDS 1 b 1
    HSET h c 3 d 4
    HPEXPIREAT h 253402300799000 FIELDS 1 c
    HPEXPIREAT h 9000000000000000000 FIELDS 1 d
    MULTI
    XADD s MAXLEN ~ 150 LIMIT 200 * n 2
    SPOP nothing
    INCR n
    EXEC
"""


def follower(server, primary):
    server.call("REPLICAOF", primary.host, primary.port)
    wait_until(lambda: server.info("replication").get("master_link_status") == "up")
    return server


def catch_up(node, replica, primary):
    with primary.connect() as call:
        call("INCR", "mark")
        wait_until(lambda: "no longer following" in node.log() or call("WAIT", 2, 100) == 2)
    assert "no longer following" not in node.log()
    picket("verify", "--node", node.address, "--against", replica.address)


def trio(lab, kind, **settings):
    primary = lab.peer(kind, repl_diskless_sync_delay=0, hz=200, **settings)
    node = follower(lab.node(save="", appendonly=False), primary)
    return node, follower(lab.peer(kind), primary), primary


@pytest.mark.parametrize("kind", PEERS)
def test_random_commands_reach_a_node_that_follows_a_peer(lab, kind):
    node, replica, primary = trio(lab, kind)
    for family in (family for family in FAMILIES if family.peer):
        for seed in range(SEEDS):
            script = generate([family], seed)
            for server in (node, replica, primary):
                with server.connect() as connection:  # Redis 7.0 lacks some of the settings.
                    connection.pipeline(("CONFIG", "SET", *s) for s in script.settings.items())
            Player(primary, 2, spectators=True).play(script)
            catch_up(node, replica, primary)


@pytest.mark.parametrize("kind", PEERS)
def test_rare_forms_are_followed_and_loaded(lab, kind):
    log = {"appendonly": True, "appendfsync": "always", "aof_use_rdb_preamble": False}
    node, replica, primary = trio(lab, kind, **log)
    with primary.connect() as connection:
        connection.pipeline(requests_in(RARE_FORMS))
    catch_up(node, replica, primary)

    for _form in ("as logged", "as rewritten"):
        loaded = lab.node(start=False)
        shutil.copytree(primary.dir / "appendonlydir", loaded.dir / "appendonlydir")
        picket("verify", "--node", loaded.start().address, "--against", primary.address)
        primary.call("BGREWRITEAOF")
        wait_for_snapshots(primary)
