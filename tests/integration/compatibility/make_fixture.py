"""Keeps the data folders that this build writes, for every later build to open.

    python -m tests.integration.compatibility.make_fixture NAME

Run it for each release that changes a format, and keep the older fixtures. A proxy has no data.
"""

import argparse
import json
import tarfile
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from tests.harness import Cluster, Lab, Server, wait_until
from tests.harness.compare import requests_in

FIXTURES = Path(__file__).with_name("fixtures")

WRITES = r"""
    SET {T}string text PXAT 4102444800000
    SETRANGE {T}long 2000 end
    RPUSH {T}list a 1 ""
    SADD {T}set 3 1 2
    ZADD {T}zset 1.5 a -inf b
    HSET {T}hash f v g w
    HPEXPIREAT {T}hash 4102444800001 FIELDS 1 f
    PFADD {T}counter a b c
    BF.MADD {T}filter a b
    XADD {T}stream 1-1 f v
    XGROUP CREATE {T}stream workers 0
    XREADGROUP GROUP workers ann STREAMS {T}stream >
    XADD {T}log IDMP sender first * f v
    XGROUP CREATE {T}log workers 0
    XADD {T}log 9999999999999-0 f w
    XREADGROUP GROUP workers ann STREAMS {T}log >
    XNACK {T}log workers FAIL IDS 1 9999999999999-0
    ARSET {T}array 70000 far
    JSON.SET {T}document $ '{"list":[1,2.5,null]}'
    CF.ADD {T}cuckoo a
    CMS.INITBYDIM {T}counts 8 2
    CMS.INCRBY {T}counts a 3
    TOPK.RESERVE {T}top 2
    TOPK.ADD {T}top a a b
    TDIGEST.CREATE {T}digest
    TDIGEST.ADD {T}digest 1 2 9
    SET {T}half before
    EVAL "redis.call('incr', KEYS[1]) return redis.call('incr', KEYS[1])" 1 {T}number
"""
READS = """
    MGET {T}string {T}number
    PEXPIRETIME {T}string
    GETRANGE {T}long 1999 -1
    LRANGE {T}list 0 -1
    SORT_RO {T}set
    ZRANGE {T}zset 0 -1 WITHSCORES
    HMGET {T}hash f g
    HPEXPIRETIME {T}hash FIELDS 2 f g
    PFCOUNT {T}counter
    BF.MEXISTS {T}filter a b c
    XRANGE {T}stream - +
    XPENDING {T}stream workers
    XPENDING {T}log workers
    ARGET {T}array 70000
    JSON.GET {T}document
    CF.MEXISTS {T}cuckoo a b
    CMS.QUERY {T}counts a
    TOPK.LIST {T}top WITHCOUNT
    TDIGEST.MAX {T}digest
"""
LIBRARY = "#!lua name=kept\nredis.register_function('answer', function() return 42 end)"
# The first two are in the snapshot, and the others only in the log. Each pair spans both shards.
TAGS = ["{a}", "{b}", "{d}", "{c}"]


def fill(entrance: Server, nodes: list[Server]) -> list[tuple[list[str], Any]]:
    """Returns questions about all that it wrote, with their answers."""
    with entrance.connect() as call:
        call("FUNCTION", "LOAD", LIBRARY)
        questions = [["FCALL", "answer", "0"], ["EVALSHA", call("SCRIPT", "LOAD", "return 7"), "0"]]
        for number, tag in enumerate(TAGS):
            if number == 2:
                for node in nodes:
                    wait_until(partial(node.call, "SAVE"), "a snapshot")
            for write in requests_in(WRITES.replace("{T}", tag)):
                call(*write)
            questions += requests_in(READS.replace("{T}", tag))
        call.pipeline([["SELECT", 5], ["SET", "elsewhere", "here"], ["SELECT", 0]])
        questions += [["DBSIZE"], ["SELECT", "5"], ["GET", "elsewhere"]]
        return [(question, call(*question)) for question in questions]


def leave_a_commit_half_done(cluster: Cluster) -> tuple[list[str], Any]:
    """The home has decided, but cannot say so without its replica. Both primaries save that."""
    home, participant = cluster.primary("shard0"), cluster.primary("shard1")
    cluster.replicas("shard0")[0].pause()
    cluster.proxy.connect().send("MSET", "{b}half", "after", "{a}half", "after")
    wait_until(lambda: home.info()["transactions_decided"] == 1, "the decision")
    assert participant.info()["transactions_prepared"] == 1
    for node in (home, participant):
        node.call("SAVE")
    return ["MGET", "{b}half", "{a}half"], ["after", "after"]


def new_cluster(lab: Lab) -> Cluster:
    return lab.cluster(shards=2, replicas=1, start=False, save="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="such as the version")
    path = FIXTURES / f"{parser.parse_args().name}.tar.xz"
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        alone, cluster = lab.node(save=""), new_cluster(lab)
        # The folders remember addresses, so these must be ones that no later test listens on.
        for server in cluster.servers:
            server.settings["bind"] = server.settings["announce_host"] = "127.0.99.1"
        for server in cluster.servers:
            name = "peers" if server in cluster.sentinels else "sentinels"
            server.settings[name] = cluster.sentinel_addresses
        cluster.start().admin("failover", "shard0")
        cluster.admin("move", "--slots", "0-9", "--to", "shard1")
        cluster.admin("config", "set", "slowlog-max-len", 77)
        answers: dict[str, Any] = {
            "alone": fill(alone, [alone]),
            "cluster": fill(cluster.wait_ready().proxy, list(cluster.nodes)),
            "slots": {shard["name"]: shard["slots"] for shard in cluster.status()["shards"]},
        }
        answers["cluster"].insert(0, leave_a_commit_half_done(cluster))
        for server in [*cluster.sentinels, alone, *cluster.nodes, cluster.proxy]:
            server.kill()
        (lab.folder / "answers.json").write_text(json.dumps(answers))
        FIXTURES.mkdir(exist_ok=True)
        with tarfile.open(path, "x:xz") as archive:
            archive.add(lab.folder / "answers.json", "answers.json")
            for server in [alone, *cluster.sentinels, *cluster.nodes]:
                archive.add(server.dir, server.name)


if __name__ == "__main__":
    main()
