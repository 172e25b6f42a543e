"""The first hour of a new user: `picket up`, the usual clients, and a killed primary."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest
import redis

from tests.harness import PICKET, Connection, Ledger, picket, run, wait_until
from tests.harness.resp import parse_info

HOST = "127.0.0.1"


class Up:
    def __init__(self, lab, *options):
        # The admin commands of one lab find only that lab's clusters.
        self.env = {"XDG_RUNTIME_DIR": str(lab.folder / "run")}
        (lab.folder / "run").mkdir(mode=0o700, exist_ok=True)
        self.port = lab.ports.take(10)
        self.dir = lab.folder / f"data{self.port}"
        self.sentinels = [(HOST, self.port + i) for i in (1, 2, 3)]
        self.first_node = self.port + 4
        place = ["--port", self.port, "--dir", self.dir]
        self.process = lab.background(
            *(PICKET, "up", *place, "--down-after-milliseconds", 5000, *options),
            launcher=["env", f"XDG_RUNTIME_DIR={lab.folder / 'run'}"],
        )

    def admin(self, *arguments, **options):
        addresses = ",".join(f"{host}:{port}" for host, port in self.sentinels)
        return picket(*arguments, "--sentinels", addresses, **options)

    def shards(self):
        return json.loads(self.admin("status", "--wait", 60, "--json").stdout)["shards"]

    def cli(self, *words):
        return run("redis-cli", "-p", self.port, *words).stdout.strip()

    def wait_for_welcome(self, times=1):
        wait_until(lambda: self.process.log().count("cluster is ready") == times, "the welcome")
        return self


def port_of(address):
    return int(address.rpartition(":")[2])


def pid_at(port):
    with Connection(port) as connection:
        return parse_info(connection.call("INFO", "server"))["process_id"]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@pytest.fixture(scope="module")
def up(module_lab):
    return Up(module_lab).wait_for_welcome()


def test_it_says_how_to_connect(up):
    assert f"redis-cli -p {up.port}\n" in up.process.log()
    assert up.cli("SET", "greeting", "héllo wörld") == "OK"
    assert up.cli("GET", "greeting") == "héllo wörld"


def test_renames_reach_every_process_and_the_unix_socket_is_the_proxys(lab):
    path = lab.folder / "picket.sock"
    settings = ["--unixsocket", path, "--rename-command", "FLUSHALL", "", "INCR", "bump"]
    up = Up(lab, "--shards", 1, "--replicas", 0, *settings).wait_for_welcome()
    assert f"tcp_port:{up.port}" in run("redis-cli", "-s", path, "INFO", "server").stdout
    assert up.cli("bump", "n") == "1"
    for port in (up.port, up.first_node):
        assert "unknown command" in run("redis-cli", "-p", port, "FLUSHALL").stdout
    up.process.stop()


def first_node_seen(*arguments, env):
    shards = json.loads(picket("status", "--wait", 60, "--json", *arguments, env=env).stdout)
    return min(port_of(node["address"]) for node in shards["shards"][0]["nodes"])


def test_admin_commands_find_the_one_cluster_that_runs(lab):
    first = Up(lab, "--shards", 1).wait_for_welcome()
    assert "picket status\n" in first.process.log()
    assert first_node_seen(env=first.env) == first.first_node
    assert "The primary of shard0 is now" in picket("failover", "shard0", env=first.env).stdout

    second = Up(lab, "--shards", 1, "--replicas", 0).wait_for_welcome()
    address = f"{HOST}:{second.port + 1}"
    assert f"picket status --sentinels {address}\n" in second.process.log()
    refusal = picket("status", check=False, env=first.env)
    assert refusal.returncode == 1
    for text in ("several clusters", f"--sentinels {address},", str(first.dir), str(second.dir)):
        assert text in refusal.stderr
    assert first_node_seen("--sentinels", address, env=first.env) == second.first_node
    assert first_node_seen(env=first.env | {"PICKET_SENTINELS": address}) == second.first_node

    first.process.kill()
    assert first_node_seen(env=first.env) == second.first_node


def test_status_shows_three_shards_that_cover_every_slot(up):
    shards = up.shards()
    assert [shard["name"] for shard in shards] == ["shard0", "shard1", "shard2"]
    slots = [slot for shard in shards for a, b in shard["slots"] for slot in range(a, b + 1)]
    assert sorted(slots) == list(range(16384))
    for shard in shards:
        assert [node["state"] for node in shard["nodes"]] == ["serving", "in sync"]

    table = up.admin("status", "--wait", 60).stdout
    row = next(line for line in table.splitlines() if line.startswith("shard1"))
    assert row.split()[3:6] == [shards[1]["primary"], "primary", "serving"]


@pytest.mark.parametrize("protocol", [2, 3])
def test_redis_py_in_plain_mode(up, protocol):
    client = redis.Redis(HOST, up.port, protocol=protocol, decode_responses=True)
    pairs = {f"plain:{n}": str(n) for n in range(50)}
    assert client.mset(pairs)
    assert client.mget(pairs) == list(pairs.values())
    assert client.delete(*pairs) == 50


@pytest.mark.parametrize("protocol", [2, 3])
def test_redis_py_in_cluster_mode(up, protocol):
    client = redis.RedisCluster(HOST, up.first_node, protocol=protocol, decode_responses=True)
    assert (len(client.get_primaries()), len(client.get_replicas())) == (3, 3)
    for n in range(50):
        client.set(f"cluster:{n}", n + protocol)
    assert [client.get(f"cluster:{n}") for n in range(50)] == [str(n + protocol) for n in range(50)]
    assert up.cli("GET", "cluster:7") == str(7 + protocol)


def test_redis_py_in_sentinel_mode_gets_the_proxy(up):
    sentinels = redis.Sentinel(up.sentinels, socket_timeout=60)
    assert sentinels.discover_master("picket") == (HOST, up.port)
    client = sentinels.master_for("picket")
    assert [client.incr(f"sentinel:{n}") for n in range(20)] == [1] * 20


def test_redis_cli_follows_redirects_and_checks_the_cluster(up):
    for key in ("a", "b", "c"):
        assert run("redis-cli", "-c", "-p", up.first_node, "SET", key, key).stdout == "OK\n"
        assert up.cli("GET", key) == key
    report = run("redis-cli", "--cluster", "check", f"{HOST}:{up.first_node}").stdout
    assert "All nodes agree about slots configuration" in report
    assert "All 16384 slots covered" in report


@pytest.mark.parametrize("distance", [0, 1, 4], ids=["proxy", "sentinel", "node"])
def test_a_malformed_frame_closes_only_its_connection(up, distance):
    with Connection(up.port + distance) as bystander, Connection(up.port + distance) as culprit:
        assert bystander("PING") == "PONG"
        culprit.send_raw(b"*1\r\n$four\r\nPING\r\n")
        assert str(culprit.read()) == "ERR Protocol error: invalid bulk length"
        assert culprit.is_closed()
        assert bystander("PING") == "PONG"


def test_a_killed_primary_loses_nothing_and_is_restarted(up):
    before = up.shards()[0]
    with Ledger(lambda: Connection(up.port)) as ledger:
        ledger.wait_for_writes()
        os.kill(pid_at(port_of(before["primary"])), signal.SIGKILL)
        ledger.wait_for_writes()
        after = up.shards()[0]
    ledger.verify()
    assert after["primary"] == before["nodes"][1]["address"]
    assert after["nodes"][1]["address"] == before["primary"]
    assert "was ended by SIGKILL; restarting it" in up.process.log()


def test_failover_returns_when_the_replica_has_taken_over(up):
    replica = up.shards()[1]["nodes"][1]["address"]
    assert up.admin("failover", "shard1").stdout == f"The primary of shard1 is now {replica}.\n"
    with Connection(port_of(replica)) as connection:
        assert connection("ROLE")[0] == "master"

    done = up.admin("failover", "shard9", check=False)
    assert done.returncode == 1
    assert "there is no shard 'shard9'; the shards are shard0, shard1, shard2" in done.stderr


def test_a_folder_in_use_is_refused(up, lab):
    done = picket("up", "--dir", up.dir, "--port", lab.ports.take(10), check=False)
    assert done.returncode == 1
    assert "another `picket up` is using" in done.stderr


def test_an_interrupt_stops_everything_and_the_data_stays(lab):
    up = Up(lab, "--shards", 1)
    up.shards()
    assert up.cli("SET", "kept", "yes") == "OK"
    children = [pid_at(up.port + i) for i in range(6)]
    up.process.signal(signal.SIGINT)
    assert up.process.wait_exit() == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in children)

    refusal = picket("up", "--dir", up.dir, "--port", up.port, "--shards", 2, check=False)
    assert "holds a cluster with --shards 1 --replicas 1" in refusal.stderr

    up.process.spawn()
    up.shards()
    assert up.cli("GET", "kept") == "yes"
    up.process.kill()
    wait_until(lambda: not any(is_listening(up.port + i) for i in range(6)), "orphans to end")


def test_a_password_protects_the_whole_cluster(lab):
    up = Up(lab, "--shards", 1, "--requirepass", "open sesame").wait_for_welcome()
    assert up.cli("GET", "k").startswith("NOAUTH")
    assert up.cli("-a", "open sesame", "SET", "k", "v") == "OK"
    up.admin("status", "--wait", 60, "--masterauth", "open sesame")


def test_redis_py_in_sentinel_mode_follows_a_failover(lab):
    cluster = lab.cluster(proxies=0)
    addresses = [(sentinel.host, sentinel.port) for sentinel in cluster.sentinels]
    client = redis.Sentinel(addresses, socket_timeout=60).master_for("shard0")
    assert client.set("k", "v")
    cluster.primary().kill()
    cluster.primary()

    def read():
        try:
            return client.get("k")
        except redis.ConnectionError:
            return None

    assert wait_until(read) == b"v"


def test_status_fails_with_the_cause(lab):
    cluster = lab.cluster(proxies=0)
    replica = cluster.replicas()[0]
    replica.kill()
    wait_until(lambda: not cluster.status()["healthy"], "the loss to be noticed")
    done = cluster.admin("status", check=False)
    assert done.returncode == 1
    assert f"shard0: the replica {replica.address} is down" in done.stderr

    for sentinel in cluster.sentinels[1:]:
        sentinel.kill()
    warning = "Only 1 of 3 sentinels is up, which is too few for a failover"
    wait_until(lambda: warning in cluster.admin("status", check=False).stderr, "the warning")

    cluster.kill()
    done = cluster.admin("status", "--wait", 0.1, check=False)
    assert done.returncode == 1
    assert cluster.sentinels[0].address in done.stderr
