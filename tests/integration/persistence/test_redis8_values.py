"""Arrays, released entries and idempotent producers, in every form in which data is kept."""

import shutil

import pytest

from tests.harness import PICKET, run, wait_until

from .samples import assert_same, contents, pairs, run_all

LAST = 2**64 - 2
AHEAD = 9_999_999_999_999
ELEMENTS = ["", "short", "x" * 300, 7, -(2**61), 2**63 - 1, "007", "1.5", "100.0", "-0.0", "0.1"]
CONTENT = [word for n in range(9) for word in (f"field{n}", "v" * n)]
ARRAYS = [
    ("ARINSERT", "array", *ELEMENTS),
    ("ARMSET", "array", 5000, "far", LAST, "last"),
    ("ARSET", "array:large", 10, *range(3000)),
]
STREAMS = [
    *(("XADD", "jobs", f"{AHEAD}-{n}", "n", n) for n in range(6)),
    ("XCFGSET", "jobs", "IDMP-DURATION", 5000, "IDMP-MAXSIZE", 2),
    *(("XADD", "jobs", "IDMP", "producer", request, "*", "n", 1) for request in "abcc"),
    ("XADD", "jobs", "IDMPAUTO", "other", "*", *CONTENT),
    ("XGROUP", "CREATE", "jobs", "g", 0),
    ("XGROUP", "CREATE", "jobs", "h", 0),
    ("XREADGROUP", "GROUP", "g", "ann", "COUNT", 4, "STREAMS", "jobs", ">"),
    ("XREADGROUP", "GROUP", "h", "", "COUNT", 2, "STREAMS", "jobs", ">"),
    ("XNACK", "jobs", "g", "FAIL", "IDS", 2, f"{AHEAD}-3", f"{AHEAD}-1"),
    ("XNACK", "jobs", "h", "FATAL", "IDS", 1, f"{AHEAD}-0"),
]


def observed(server):
    """What a client can tell. It changes the stream, so it is the last use of a server."""
    with server.connect() as call:
        seen = [
            (call("ARSCAN", key, 0, LAST), call("ARNEXT", key), call("AROP", key, 0, 20, "SUM"))
            for key in ("array", "array:large")
        ]
        info = pairs(call("XINFO", "STREAM", "jobs"))
        seen += [{name: value for name, value in info.items() if "ids-" in name or "idmp" in name}]
        for group in "gh":
            pending = call("XPENDING", "jobs", group, "-", "+", 10)
            seen += [(entry, owner, idle < 0, count) for entry, owner, idle, count in pending]
            seen += [pairs(each)["name"] for each in call("XINFO", "CONSUMERS", "jobs", group)]
        seen += [call("XADD", "jobs", "IDMP", "producer", name, "*", "n", 1) for name in "cba"]
        seen += [call("XADD", "jobs", "IDMPAUTO", "other", "*", *CONTENT)]
        reading = ("GROUP", "g", "bob", "COUNT", 2, "CLAIM", 10**9, "STREAMS", "jobs", ">")
        return seen + [entry[0] for entry in call("XREADGROUP", *reading)[0][1]]


def filled(server):
    run_all(server, [*ARRAYS, *STREAMS])
    return server


def loaded_from(source, target):
    source.call("SAVE")
    shutil.copy(source.dir / "dump.rdb", target.dir)
    return target.start()


def restored_from(source, target):
    with source.connect(binary=True) as call:
        run_all(target, [("RESTORE", key, 0, call("DUMP", key)) for key in call("KEYS", "*")])
    return target


def test_files_and_payloads_of_redis_load(lab):
    peer = filled(lab.peer("redis"))
    copies = [loaded_from(peer, lab.node(start=False)), restored_from(peer, lab.node())]
    assert [observed(copy) for copy in copies] == [observed(peer)] * 2


def test_redis_restores_payloads_and_loads_arrays(lab):
    node = filled(lab.node())
    from_file = loaded_from(node, lab.peer("redis", start=False))
    assert from_file.call("ARSCAN", "array", 0, LAST) == node.call("ARSCAN", "array", 0, LAST)
    assert (node.dir / "dump.rdb").read_bytes().startswith(b"REDIS0014")
    assert observed(restored_from(node, lab.peer("redis"))) == observed(node)


def test_the_log_a_snapshot_and_a_replica_keep_everything(lab):
    node = lab.node(save="")
    replica = lab.node(replicaof=[node.host, node.port])
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    with node.connect() as call:
        call.pipeline([*ARRAYS, *STREAMS])
        wait_until(lambda: call("WAIT", 1, 100) == 1)
    replica.call("REPLICAOF", "NO", "ONE")
    node.restart(kill=True)
    copies = [replica, loaded_from(node, lab.node(start=False, appendonly=False)), node]
    assert [observed(copy) for copy in copies] == [observed(filled(lab.peer("redis")))] * 3


@pytest.mark.parametrize("kind", ["debian", "redis72", "valkey"])
def test_older_servers_load_a_snapshot_that_has_no_array(lab, node, kind):
    filled(node).call("DEL", "array", "array:large")
    peer = loaded_from(node, lab.peer(kind, start=False))
    assert peer.call("XRANGE", "jobs", "-", "+") == node.call("XRANGE", "jobs", "-", "+")
    assert peer.call("XPENDING", "jobs", "g")[3] == [["", "2"], ["ann", "2"]]
    assert peer.call("XPENDING", "jobs", "h")[3] == [["", "2"]]


def test_below_the_feature_level_nothing_new_is_stored_or_replicated(lab, node):
    with filled(node).connect(binary=True) as call:
        payloads = [call("DUMP", key) for key in ("array", "jobs")]
    cluster = lab.cluster(replicas=0, sentinels=1, proxies=0, sentinel={"max_feature_level": 1})
    primary = cluster.primary()
    run_all(
        primary,
        [
            ("MSETEX", 2, "a", 1, "b", 2, "EX", 900),
            ("SET", "a", 5, "IFEQ", 1, "KEEPTTL"),
            ("INCREX", "a", "UBOUND", 9),
            ("BITOP", "ONE", "c", "a", "b"),
            ("DELEX", "b", "IFEQ", 2),
            ("DELIFEQ", "a", 6),
            ("SADD", "set", "m"),
            ("ZUNIONSTORE", "z", 2, "set", "set", "AGGREGATE", "COUNT"),
            *(("XADD", "s", n, "n", n) for n in range(1, 7)),
            ("XGROUP", "CREATE", "s", "g", 0),
            ("XREADGROUP", "GROUP", "g", "ann", "CLAIM", 0, "STREAMS", "s", ">"),
            ("XACKDEL", "s", "g", "IDS", 1, 2),
            ("XDELEX", "s", "DELREF", "IDS", 1, 3),
            ("XACK", "s", "g", 4),
            ("XTRIM", "s", "MAXLEN", 0, "ACKED"),
            ("XADD", "s", "DELREF", "MAXLEN", 2, 7, "n", 7),
        ],
    )
    waiting = [
        ("ARSET", "array", 0, "x"),
        ("XNACK", "s", "g", "FAIL", "IDS", 1, 6),
        ("XCFGSET", "s", "IDMP-MAXSIZE", 5),
        ("XIDMPRECORD", "s", "producer", "request", 6),
        ("XADD", "s", "IDMPAUTO", "producer", "*", "n", 1),
        *(("RESTORE", f"restored{n}", 0, payload) for n, payload in enumerate(payloads)),
    ]
    with primary.connect() as call:
        assert all("feature level 2" in call.error(*command) for command in waiting)

    old = lab.peer("redis72")
    script = f'"$0" check "$1" --resp | redis-cli -p {old.port} --pipe'
    run("sh", "-c", script, PICKET, primary.dir)
    assert_same(contents(old), contents(primary))

    cluster.sentinels[0].call("CONFIG", "SET", "max-feature-level", 0)
    with primary.connect() as call:
        wait_until(lambda: call.pipeline(waiting[:1]) == [1], "the level to rise")
    run_all(primary, waiting)
