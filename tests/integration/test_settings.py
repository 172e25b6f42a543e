"""Configuration from the outside: files, flags, variables, CONFIG, and start-ups that must fail."""

import re
import socket
from pathlib import Path

import pytest

from tests.harness import ROOT, MissingPeer, peer_program, picket


def test_each_source_reaches_config_get(lab):
    node = lab.node(start=False, timeout=300)
    node.config_file = lab.folder / "picket.yaml"
    node.config_file.write_text("maxmemory: 1gb\nmaxclients: 11\ntimeout: 100\n")
    node.env = {"PICKET_MAXCLIENTS": "22", "PICKET_TIMEOUT": "200", "PICKET_PORT": "tcp://a:1"}
    with node.start().connect(protocol=3) as client:
        assert client("CONFIG", "GET", "maxmemory", "maxclients", "timeout") == {
            "maxmemory": "1073741824",
            "maxclients": "22",
            "timeout": "300",
        }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("node --maxmemroy 1gb", "unknown setting 'maxmemroy'; did you mean 'maxmemory'?"),
        ("node --appendfsync often", "one of the following: everysec, always, no"),
        ("node /no/such.conf", "cannot read /no/such.conf: No such file or directory"),
        ("node --dir /dev/null/data", "cannot use dir /dev/null/data"),
        ("node --shard a", "needs both --sentinels"),
        ("proxy --sentinels localhost", "not an address of the form host:port"),
        ("proxy", "a proxy needs --sentinels"),
        ("sentinel", "a sentinel needs --peers"),
        ("sentinel --shards a,a", "'a' is listed twice"),
        ("up --maxmemory lots", "argument must be a memory value"),
        ("up --shards 40", "at most 40 nodes"),
    ],
)
def test_a_bad_setting_stops_start_up_with_the_cause(arguments, cause, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # The checkout may hold the data of ./run up.
    done = picket(*arguments.split(), check=False)
    assert done.returncode == 1
    assert cause in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "node --bind 127.0.0.1",
        "sentinel --bind 127.0.0.1 --peers 127.0.0.1:{port} --shards a",
        "proxy --bind 127.0.0.1 --sentinels 127.0.0.1:{unused}",
        "up",
    ],
)
def test_a_taken_port_stops_start_up_with_the_cause(lab, arguments):
    port = lab.ports.take(10)
    words = arguments.format(port=port, unused=port + 1).split()
    with socket.create_server(("127.0.0.1", port)):
        done = picket(*words, "--port", port, "--dir", lab.folder, check=False)
    assert done.returncode == 1
    assert str(port) in done.stderr
    assert "already in use" in done.stderr


def sample_file(peer, name):
    if peer == "debian":
        path = Path("/etc/redis") / name
    else:
        path = peer_program(peer).parents[1] / "etc" / name
    try:
        return path.read_text()
    except OSError as problem:
        raise MissingPeer(str(problem)) from problem


@pytest.mark.parametrize("peer", ["debian", "redis72", "redis"])
def test_a_stock_redis_conf_starts_a_node(lab, peer):
    node = lab.node(start=False, logfile=lab.folder / "log", pidfile="pid")
    node.config_file = lab.folder / "redis.conf"
    node.config_file.write_text(sample_file(peer, "redis.conf"))
    node.start()
    assert node.call("CONFIG", "GET", "appendonly") == ["appendonly", "no"]
    assert re.search(r"no effect on a Picket node: .*rdbchecksum", (lab.folder / "log").read_text())
    assert int((node.dir / "pid").read_text()) == node.pid
    node.stop()
    assert not (node.dir / "pid").exists()


def test_a_stock_sentinel_conf_names_the_shard(lab):
    cluster = lab.cluster(replicas=0, proxies=0, node={"shard": "mymaster"}, start=False)
    for sentinel in cluster.sentinels:
        sentinel.settings |= {"shards": None, "down_after_milliseconds": None, "pidfile": ""}
        sentinel.config_file = sentinel.dir / "sentinel.conf"
        sentinel.config_file.write_text(sample_file("redis", "redis-sentinel.conf"))
    shard = cluster.start().sentinels[0].redis().sentinel_master("mymaster")
    assert (shard["quorum"], shard["down-after-milliseconds"]) == (2, 30000)


@pytest.mark.parametrize("peer", ["redis72", "redis", "valkey"])
def test_every_setting_of_a_peer_is_accepted(lab, peer):
    with lab.peer(peer).connect(protocol=3) as client:
        settings = client("CONFIG", "GET", "*")
    node = lab.node(start=False)
    node.config_file = lab.folder / "redis.conf"
    node.config_file.write_text("".join(f'{name} "{value}"\n' for name, value in settings.items()))
    assert node.start().call("CONFIG", "GET", "repl-timeout")[1] == settings["repl-timeout"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "# a\rrequirepass: b\r", "a.yaml:1: lines end with CR alone"),
        ("a.yaml", "port: 1\ntimeout:\u00a01\n", "line 2 has a no-break space"),
        ("a.conf", "port\u00a01\n", "line 1 has a no-break space"),
    ],
)
def test_what_cannot_be_seen_in_a_file_is_named(lab, name, text, cause):
    node = lab.node(start=False)
    node.config_file = lab.folder / name
    node.config_file.write_bytes(text.encode())
    assert node.spawn().wait_exit() == 1
    assert cause in node.log()


def test_config_set_and_get_answer_as_redis_does(client, reference):
    changes = [
        ["maxmemory", "10MB"],
        ["maxmemory", "2g"],
        ["maxmemory", "-1"],
        ["MaxMemory-Policy", "ALLKEYS-LFU"],
        ["maxmemory-policy", "lru"],
        ["timeout", "-1"],
        ["timeout", "soon"],
        ["timeout", "1000", "timeout", "2000"],
        ["timeout", "3000", "no-such-setting", "1"],
        ["timeout", "4000", "maxmemory"],
        ["appenddirname", "elsewhere"],
        ["rdbcompression", "maybe"],
        ["appendfsync", "never"],
        ["save", "100 5 200 6"],
        ["save", "100"],
        ["save", ""],
        ["notify-keyspace-events", "KEA"],
        ["notify-keyspace-events", "mExg$n"],
        ["notify-keyspace-events", "Q"],
        ["client-output-buffer-limit", "replica 1mb 1kb 5"],
        ["client-output-buffer-limit", "master 1 1 1"],
        ["zset-max-ziplist-entries", "7"],
        ["list-max-listpack-size", "-5"],
        ["proto-max-bulk-len", "5"],
        ["latency-tracking-info-percentiles", "50.0 99.99"],
    ]
    commands = [c for w in changes for c in (["CONFIG", "SET", *w], ["CONFIG", "GET", w[0]])]
    with reference.connect() as redis:
        expected = redis.pipeline(commands)
    replies = zip(commands, client.pipeline(commands), expected, strict=True)
    assert [(command, ours, theirs) for command, ours, theirs in replies if ours != theirs] == []


@pytest.mark.parametrize(("name", "line"), [("redis.conf", "timeout 1"), ("a.yaml", "timeout: 1")])
def test_config_rewrite_outlasts_a_restart(lab, name, line):
    node = lab.node(start=False)
    node.config_file = lab.folder / name
    node.config_file.write_text(f"# tuned by Zoë\n{line}00\n")
    node.start().call("CONFIG", "SET", "timeout", 900, "masterauth", 'a "b" #c')
    node.call("CONFIG", "REWRITE")
    assert node.config_file.read_text().startswith("# tuned by Zoë\ntimeout")
    assert node.restart().call("CONFIG", "GET", "timeout", "masterauth") == [
        *("masterauth", 'a "b" #c'),
        *("timeout", "900"),
    ]


def test_the_reference_in_the_docs_is_current():
    page = (ROOT / "docs/reference/configuration.md").read_text()
    assert page.partition("`picket settings` prints this section.\n\n")[2] == (
        picket("settings").stdout
    ), "replace the end of docs/reference/configuration.md with the output of `picket settings`"


@pytest.mark.parametrize(
    ("host", "shard"),
    [("node-0.picket", "shard0"), ("picket-node-5.v2", "shard2"), ("db012", "shard6")],
)
def test_a_numbered_host_implies_a_shard(lab, host, shard):
    sentinels = f"127.0.0.1:{lab.ports.take()}"
    node = lab.node(sentinels=sentinels, nodes_per_shard=2, announce_host=host)
    with node.connect() as client:
        assert client("CONFIG", "GET", "shard") == ["shard", shard]


@pytest.mark.parametrize("host", ["", "node.picket-1", "127.0.0.1", "::1"])
def test_a_host_without_a_number_implies_no_shard(host):
    flags = ("--sentinels", "127.0.0.1:1", "--nodes-per-shard", 2, "--announce-host", host)
    done = picket("node", *flags, check=False)
    assert done.returncode == 1
    assert "nodes-per-shard needs a numbered announce-host" in done.stderr
