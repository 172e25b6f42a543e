"""deploy/compose on a real Docker engine."""

import json
import urllib.request
from contextlib import ExitStack

import pytest
import redis

from tests.harness import ROOT, Connection, Ledger, MissingPeer, run, wait_until
from tests.harness.ports import Ports

from .compose import DEBIAN_COMPOSE, LATEST_COMPOSE, Project, free_network
from .docker import container, docker, helper_image
from .status import leader_of, primary_of

pytestmark = pytest.mark.timeout(1800)

SERVICES = ["proxy", *(f"sentinel{n}" for n in range(3)), *(f"node{n}" for n in range(6))]
KEYS = [f"key:{n}" for n in range(60)]


@pytest.fixture(scope="module")
def project(image, tmp_path_factory):
    secrets = tmp_path_factory.mktemp("compose") / "secrets"
    run(ROOT / "deploy/make-secrets", secrets)
    with Project("compose.yaml", image, secrets) as project:
        project.compose("up", "--detach")
        project.wait_until_whole()
        yield project


def test_every_container_becomes_healthy_and_none_is_root(project):
    project.wait_until_healthy()
    assert {project.container(service).run("id", "-u") for service in SERVICES} == {"6379"}


@pytest.mark.parametrize("port", [6379, 7000, 26379])
def test_a_published_port_asks_for_the_password(project, port):
    with Connection(port, project.address) as stranger:
        assert stranger.error("INFO").startswith("NOAUTH")


def test_clients_outside_are_told_published_addresses(project):
    login = {"password": project.password, "decode_responses": True}
    with redis.RedisCluster(project.address, 7000, **login) as cluster:
        for key in KEYS:
            cluster.set(key, "outside")
        assert {(n.host, n.port) for n in cluster.get_nodes()} == {
            (project.address, port) for port in range(7000, 7006)
        }
    sentinel = redis.Sentinel([(project.address, 26380)], sentinel_kwargs=login, **login)
    assert sentinel.discover_master("picket") == (project.address, 6379)
    assert sentinel.master_for("picket").mget(KEYS) == ["outside"] * len(KEYS)


def test_clients_inside_are_told_service_names(project):
    options = (f"--network={project.name}_default", f"--env=REDISCLI_AUTH={project.password}")
    with container(*options, "--entrypoint=sleep", helper_image("systemd"), "infinity") as client:
        writes = "".join(f"SET {key} inside\n" for key in KEYS)
        client.run("redis-cli", "-c", "-h", "node0", stdin=writes)
        assert client.run("redis-cli", "-h", "proxy", "MGET", *KEYS).split() == ["inside"] * 60
        ask = ("redis-cli", "-h", "sentinel0", "-p", 26379, "SENTINEL", "GET-MASTER-ADDR-BY-NAME")
        assert client.run(*ask, "picket").split() == ["proxy", "6379"]
        assert client.run(*ask, "shard1").split() in (["node2", "6379"], ["node3", "6379"])


def test_the_backup_service_brings_a_key_back_and_the_proxy_exports(project):
    project.compose("--profile=backup", "up", "--detach", "backup")
    backup = project.container("backup")
    wait_until(lambda: backup.succeeds("/usr/share/picket/healthcheck"), "a first backup")
    with project.connect() as client:
        client("SET", "precious", "kept")
        client("DEL", "precious")
        search = ("picket", "check", "/data/archive", "--key", "precious")
        wait_until(lambda: "DEL" in backup.run(*search))
        restore = ("restore", "--from", "/data/archive", "--to", "proxy:6379", "--merge")
        choice = ("--match", "precious", *backup.run(*search).split()[-2:])
        backup.run("picket", *restore, *choice, "--password", project.password)
        assert client("GET", "precious") == "kept"
        client.send("SYNC")
        assert client.socket.recv(4096).lstrip(b"\n")[:1] != b"-"
    project.compose("--profile=backup", "rm", "--stop", "--force", "backup")


FAULTS = {
    "kill": (["kill"], ["start"]),
    "pause": (["pause"], ["unpause"]),
    "disconnect": (
        ["network", "disconnect", "{network}"],
        ["network", "connect", "--alias={service}", "{network}"],
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("with_leader", [False, True], ids=["primary", "primary-and-leader"])
def test_a_fault_is_only_a_pause_for_clients(project, fault, with_leader):
    before = project.wait_until_whole()
    victims = [primary_of(before, "shard1"), *([leader_of(before)] if with_leader else [])]

    def apply(words):
        for service in victims:
            names = {"network": f"{project.name}_default", "service": service}
            docker(*(word.format(**names) for word in words), project.container(service).name)

    inject, heal = FAULTS[fault]
    with Ledger(project.connect, prefix=f"{fault}{with_leader}") as ledger:
        ledger.wait_for_writes()
        with ExitStack() as undo:
            apply(inject)
            undo.callback(apply, heal)
            ledger.wait_for_writes(100)  # A third of them are for shard1.
        after = project.wait_until_whole()
        ledger.wait_for_writes()
    ledger.verify()
    assert ledger.errors == []
    assert primary_of(after, "shard1") != victims[0]
    print(f"longest pause: {ledger.longest_gap():.2f} s; {len(ledger.acknowledged)} writes")


def test_down_and_up_with_new_addresses_loses_nothing(project):
    before = project.wait_until_whole()
    addresses = {project.container(service).address() for service in SERVICES}
    with Ledger(project.connect, prefix="moved", pause=0.02) as ledger:
        ledger.wait_for_writes()
        elsewhere = free_network()
        project.compose("down")
        project.variables["CLUSTER_NETWORK"] = elsewhere
        project.compose("up", "--detach")
        after = project.wait_until_whole()
        ledger.wait_for_writes()
    ledger.verify()
    assert after["cluster_id"] == before["cluster_id"]
    assert addresses.isdisjoint(project.container(service).address() for service in SERVICES)


def test_a_sentinel_and_a_node_come_back_without_their_volumes(project):
    before = project.wait_until_whole()
    victims = [leader_of(before), primary_of(before, "shard0")]
    with Ledger(project.connect, prefix="blank") as ledger:
        for service in victims:
            ledger.wait_for_writes()
            project.compose("rm", "--stop", "--force", service)
            docker("volume", "rm", f"{project.name}_{service}")
            project.compose("up", "--detach", service)
            wait_until(project.container(service).is_healthy, f"{service} to be healthy")
            after = project.wait_until_whole()
    ledger.verify()
    assert ledger.errors == []
    assert len({s["id"] for s in after["sentinels"]} & {s["id"] for s in before["sentinels"]}) == 2


def test_a_rolling_upgrade_is_only_a_pause_for_clients(project):
    if LATEST_COMPOSE == DEBIAN_COMPOSE:
        raise MissingPeer("Compose 2 is missing; ./run test deploy installs it with micromamba")
    project.wait_until_whole()
    with Ledger(project.connect, prefix="upgrade", pause=0.02) as ledger:
        for service in SERVICES[1:]:
            ledger.wait_for_writes(5)
            project.compose("up", "--detach", "--force-recreate", "--wait", service)
    ledger.verify()
    assert ledger.errors == []


def test_the_drill_service_passes(project):
    project.wait_until_whole()
    report = project.compose("run", "--rm", "-T", "drill")
    assert all(name in report for name in ("switchover", "kill", "pause", "sentinel-loss")), report
    assert "shard2" in project.compose("run", "--rm", "-T", "admin", "status", "--wait", 60)


def test_prometheus_scrapes_every_process_and_has_the_rules(project):
    ports = Ports()
    port = ports.take()
    project.variables["CLUSTER_PROMETHEUS_IMAGE"] = helper_image("prometheus")
    project.variables["CLUSTER_PROMETHEUS_PORT"] = str(port)
    project.compose("--profile=monitoring", "up", "--detach")
    ports.release()

    def api(path):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/v1/{path}") as answer:
            return json.load(answer)["data"]

    def scraped():
        targets = api("targets")["activeTargets"]
        return {t["labels"]["instance"].split(":")[0] for t in targets if t["health"] == "up"}

    wait_until(lambda: scraped() == set(SERVICES), "every target to be up")
    assert api("rules")["groups"][0]["rules"]


def test_the_one_shard_variant_takes_any_keys_together(image, secrets):
    """With Debian's Compose 1.29, which the files must also suit."""
    with Project("one-shard.yaml", image, secrets, DEBIAN_COMPOSE) as project:
        project.compose("up", "--detach")
        assert len(project.wait_until_whole(nodes=2)["shards"]) == 1
        with project.connect() as client:
            client("SET", "a", 1)
            assert client("RENAME", "a", "b") == "OK"
        assert "switchover" in project.compose("run", "--rm", "-T", "drill", "switchover")
