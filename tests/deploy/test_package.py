"""The package, its systemd units and the image, away from the checkout."""

from contextlib import ExitStack

import pytest

from tests.harness import PICKET, Connection, Ledger, picket, run, wait_until

from .docker import NESTED, container, debian_image, docker, helper_image, network
from .status import leader_of, primary_of, wait_until_whole

pytestmark = pytest.mark.timeout(1800)

INSTALL = "apt-get install -y -qq --no-install-recommends /package/picket_*.deb"
AWAIT = "curl -fs --retry 300 --retry-delay 1 --retry-all-errors"
UNITS = ["picket-sentinel", "picket-node", "picket-proxy"]
ADMIN = (
    "env",
    "PICKET_SENTINELS=host1:26379,host2:26379,host3:26379",
    "PICKET_CLUSTER_SECRET_FILE=/etc/picket/secrets/cluster-secret",
    "picket",
)


def test_cmake_installs_under_any_prefix(tmp_path):
    run("cmake", "--install", PICKET.parent, "--prefix", tmp_path)
    assert run(tmp_path / "bin/picket", "--version").stdout == picket("--version").stdout
    installed = {unit.stem for unit in (tmp_path / "lib/systemd/system").iterdir()}
    assert installed == {*UNITS, "picket-backup"}


def test_picket_up_runs_from_the_package_on_a_bare_debian(package):
    mount = f"--volume={package.parent}:/package:ro"
    with container(mount, "--init", debian_image(), "sleep", "infinity") as box:
        box.shell(f"apt-get update -qq; {INSTALL}; useradd --create-home ann")
        docker("exec", "--detach", "--user=ann", "--workdir=/home/ann", box.name, "picket", "up")
        wait_until_whole(lambda: box.attempt("picket", "status", "--json").stdout, nodes=6)
        talk = r"exec 3<>/dev/tcp/127.0.0.1/6379; printf 'INCRBY n 42\r\n' >&3; head -n 1 <&3"
        assert box.shell(talk) == ":42"
        box.run("apt-get", "purge", "-y", "picket")
        assert not box.succeeds("test", "-e", "/usr/bin/picket")


def test_the_image_is_a_standalone_node_that_keeps_its_data(image):
    variables = ("--env=PICKET_REQUIREPASS=secret", "--env=PICKET_PORT=tcp://10.96.0.7:6379")
    with container(*variables, image) as box:
        for expected in (1, 2):
            wait_until(box.is_healthy, "the health check to pass")
            with Connection(6379, box.address(), password="secret") as client:
                assert client("INCR", "starts") == expected
            docker("stop", box.name)
            assert box.inspect("{{.State.ExitCode}}") == "0"
            docker("start", box.name)
        assert not box.succeeds("sh", "-c", "command -v g++")


def test_the_health_check_fails_for_a_node_that_has_no_cluster(image):
    with container(image, "node", "--sentinels", "127.0.0.1:26379", "--shard", "a") as box:
        check = "/usr/share/picket/healthcheck"
        wait_until(lambda: " 503 " in box.attempt(check).stdout, "/readyz to refuse")
        assert not box.succeeds(check)


class Hosts(dict):
    """Three machines that run systemd, by name, set up as docs/operate/deploying.md says."""

    password = ""

    def connect(self):
        return Connection(6379, self["host1"].address(), password=self.password)

    def wait_until_whole(self):
        ask = (*ADMIN, "status", "--json")
        return wait_until_whole(lambda: self["host1"].attempt(*ask).stdout, nodes=3, proxies=3)


@pytest.fixture(scope="module")
def hosts(package, tmp_path_factory):
    shared = tmp_path_factory.mktemp("shared")
    mounts = (f"--volume={package.parent}:/package:ro", f"--volume={shared}:/shared")
    hosts = Hosts()
    with ExitStack() as stack:
        private = stack.enter_context(network("--internal"))
        with container(*mounts, "--entrypoint=sleep", helper_image("systemd"), "infinity") as box:
            box.shell(INSTALL)
            image = docker("commit", '--change=ENTRYPOINT ["/boot-systemd.sh"]', box.name)
        stack.callback(docker, "rmi", image)
        for name in ("host1", "host2", "host3"):
            place = (f"--network={private}", f"--network-alias={name}", f"--hostname={name}")
            options = (*NESTED, "--cap-add=SYS_ADMIN", *mounts, *place)
            hosts[name] = box = stack.enter_context(container(*options, image))
            stack.callback(lambda box=box: print(box.attempt("journalctl", "-n", 60).stdout))
            wait_until(lambda box=box: box.succeeds("systemctl", "is-active", "multi-user.target"))
            box.shell(f"""
                /usr/share/picket/make-secrets /shared/secrets
                cp -r /shared/secrets /etc/picket/ && chown -R picket /etc/picket/secrets
                cp /usr/share/picket/examples/*.yaml /etc/picket/
                sed -i "s/^announce-host:.*/announce-host: $(hostname)/" /etc/picket/*.yaml
                systemctl enable --now {" ".join(UNITS)}""")
        stack.callback(hosts["host1"].run, "rm", "-r", "/shared/secrets")
        hosts.password = hosts["host1"].run("cat", "/etc/picket/secrets/password")
        yield hosts


def test_systemd_has_no_complaint_about_the_units(hosts):
    units = [f"{unit}.service" for unit in (*UNITS, "picket-backup")]
    verdict = hosts["host1"].attempt("systemd-analyze", "verify", *units)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


def test_systemd_restarts_a_killed_primary_and_a_rolling_upgrade_is_unnoticed(hosts):
    before = hosts.wait_until_whole()
    with Ledger(hosts.connect) as ledger:
        ledger.wait_for_writes()
        hosts[primary_of(before, "shard0")].run("systemctl", "kill", "-s", "KILL", "picket-node")
        ledger.wait_for_writes()
        hosts.wait_until_whole()
        for host in hosts.values():
            host.shell(f"{INSTALL} --reinstall")
            for unit, port in zip(UNITS, (30579, 11200, 10579), strict=True):
                if (host, unit) != (hosts["host1"], "picket-proxy"):  # The ledger's own.
                    host.run("systemctl", "restart", unit)
                host.shell(f"{AWAIT} localhost:{port}/readyz")
        ledger.wait_for_writes()
    ledger.verify()
    assert ledger.errors == []


def test_the_loss_of_two_sentinels_is_recovered_from(hosts):
    before = hosts.wait_until_whole()
    survivor = next(host for name, host in hosts.items() if name != leader_of(before))
    lost = [host for host in hosts.values() if host is not survivor]
    with Ledger(hosts.connect, prefix="quorum") as ledger:
        for host in lost:
            host.shell("systemctl stop picket-sentinel; rm -r /var/lib/picket/sentinel")
        ledger.wait_for_writes()
        survivor.shell("""
            echo 'force-new-quorum: yes' >> /etc/picket/sentinel.yaml
            systemctl restart picket-sentinel""")
        survivor.run(*ADMIN, "status", "--wait", 300)
        survivor.run("sed", "-i", "/^force-new-quorum/d", "/etc/picket/sentinel.yaml")
        for host in lost:
            host.run("systemctl", "start", "picket-sentinel")
        assert hosts.wait_until_whole()["cluster_id"] == before["cluster_id"]
        hosts["host1"].run(*ADMIN, "failover", "shard0")
        ledger.wait_for_writes()
    ledger.verify()


def restore(host, source):
    host.shell(f"""
        export IMPORT_PASSWORD=$(cat /etc/picket/secrets/password)
        picket import {source} --to host1:6379 --merge""")


def test_a_sentinel_is_replaced_with_a_blank_one(hosts):
    before = {sentinel["id"] for sentinel in hosts.wait_until_whole()["sentinels"]}
    hosts["host1"].shell("""
        systemctl stop picket-sentinel; rm -r /var/lib/picket/sentinel
        systemctl start picket-sentinel""")
    assert len(before & {s["id"] for s in hosts.wait_until_whole()["sentinels"]}) == 2


def test_a_backup_restores_a_shard_that_lost_every_disk(hosts):
    hosts.wait_until_whole()
    hosts["host1"].shell("""
        cp /usr/share/picket/examples/backup.env /etc/picket
        systemctl start picket-backup""")
    wait_until(lambda: hosts["host1"].succeeds("picket", "check", "/var/lib/picket/backup"))
    with Ledger(hosts.connect, prefix="backup") as ledger:
        ledger.wait_for_writes()
    hosts["host1"].run("systemctl", "stop", "picket-backup")
    for host in hosts.values():
        host.shell("systemctl stop picket-node; rm -r /var/lib/picket/node")
    for host in hosts.values():
        host.run("systemctl", "start", "picket-node")
    assert not hosts["host1"].succeeds(*ADMIN, "status")
    accept = (*ADMIN, "failover", "shard0", "--accept-data-loss")
    wait_until(lambda: hosts["host1"].succeeds(*accept), "an empty node to be promoted")
    hosts.wait_until_whole()
    assert ledger.lost() == ledger.acknowledged
    hosts["host1"].shell("""
        export RESTORE_PASSWORD=$(cat /etc/picket/secrets/password)
        picket restore --from /var/lib/picket/backup --to host1:6379 --merge""")
    ledger.verify()


def test_a_new_cluster_is_filled_from_the_old_primarys_folder(hosts):
    before = hosts.wait_until_whole()
    with Ledger(hosts.connect, prefix="anew") as ledger:
        ledger.wait_for_writes()
    for host in hosts.values():
        host.shell(f"systemctl stop {' '.join(UNITS)}; mv /var/lib/picket /var/lib/picket.old")
    for host in hosts.values():
        host.run("systemctl", "start", *UNITS)
    assert hosts.wait_until_whole()["cluster_id"] != before["cluster_id"]
    assert ledger.lost() == ledger.acknowledged
    restore(hosts[primary_of(before, "shard0")], "/var/lib/picket.old/node")
    ledger.verify()
