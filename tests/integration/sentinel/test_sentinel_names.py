"""Clusters whose processes know each other by name.

Each process gets a mount namespace with the test's own hosts file, and a name server on loopback.
"""

import shutil
import socket
import subprocess

import pytest

from tests.harness import run, wait_until

UNSHARE = ["unshare", "--map-root-user", "--mount"]
NAME_SERVER = "127.0.53.53"


class Names:
    def __init__(self, lab):
        self.hosts = lab.folder / "hosts"
        resolver = lab.folder / "resolv.conf"
        resolver.write_text(f"nameserver {NAME_SERVER}\noptions timeout:5 attempts:1\n")
        self.hosts.touch()
        mounts = 'mount --bind "$1" /etc/hosts && mount --bind "$2" /etc/resolv.conf'
        script = f'{mounts} && shift 2 && exec "$@"'
        launcher = [*UNSHARE, "sh", "-c", script, "sh", str(self.hosts), str(resolver)]
        if subprocess.run([*launcher, "true"], capture_output=True, check=False).returncode:
            pytest.skip("this machine allows no mount namespace")

        self.cluster = lab.cluster(start=False)
        sentinels = ",".join(f"{s.name}.test:{s.port}" for s in self.cluster.sentinels)
        for server in self.cluster.servers:
            server.launcher = launcher
            server.settings["announce_host"] = f"{server.name}.test"
            server.settings["peers" if "peers" in server.settings else "sentinels"] = sentinels
        self.move_to("127.0.1")

    def move_to(self, network):
        for number, server in enumerate(self.cluster.servers, start=1):
            server.settings["bind"] = f"{network}.{number}"
        self.publish(self.cluster.servers)

    def publish(self, servers):
        self.hosts.write_text("".join(f"{s.host} {s.name}.test\n" for s in servers))


@pytest.fixture
def names(lab):
    return Names(lab)


def test_every_ip_address_changes_at_once(names):
    cluster = names.cluster.start()
    cluster.proxy.call("SET", "k", "kept")
    cluster.kill()
    names.move_to("127.0.2")
    assert cluster.start().proxy.call("GET", "k") == "kept"


def test_running_processes_follow_a_node_to_its_new_ip_address(names):
    cluster = names.cluster.start()
    moved = cluster.primary()
    cluster.proxy.call("SET", "k", "kept")
    moved.kill()
    moved.settings["bind"] = "127.0.3.1"
    names.publish(cluster.servers)
    cluster.start().admin("failover", "shard0")
    assert cluster.primary() is moved
    assert cluster.proxy.call("GET", "k") == "kept"


def test_messages_follow_a_node_whose_old_address_has_fallen_silent(lab, names):
    cluster = names.cluster.start()
    primary, [old] = cluster.primary(), cluster.replicas()

    def assert_hears(node):
        with node.connect(timeout=20) as subscriber:
            subscriber("SUBSCRIBE", "news")
            primary.call("PUBLISH", "news", "hello")
            assert subscriber.read() == ["message", "news", "hello"]

    assert_hears(old)
    # Its connections stay open, as those of a machine that has lost power do.
    old.pause()
    new = lab.node(start=False, **old.settings | {"bind": "127.0.3.1", "dir": lab.folder / "moved"})
    new.launcher = old.launcher
    shutil.copytree(old.dir, new.dir, dirs_exist_ok=True)
    names.hosts.write_text(names.hosts.read_text().replace(f"{old.host} ", f"{new.host} "))
    new.start()
    wait_until(lambda: new.info("replication")["master_link_status"] == "up")
    assert_hears(new)


def test_a_connection_to_a_silent_old_address_is_dropped_when_the_name_changes(names):
    cluster = names.cluster.start()
    primary, [replica] = cluster.primary(), cluster.replicas()
    old = ("127.0.3.1", primary.port)
    # A listener whose queue is full ignores further attempts.
    with socket.create_server(old, backlog=0), socket.create_connection(old):
        replica.stop()
        names.hosts.write_text(names.hosts.read_text().replace(f"{primary.host} ", f"{old[0]} "))
        replica.start()
        dialling = ("ss", "--no-header", "--tcp", "state", "syn-sent", "dst", "{}:{}".format(*old))
        wait_until(lambda: run(*dialling).stdout, "the replica to dial the old address")
        names.publish(cluster.servers)
        cluster.wait_ready()
    assert "no answer in time" not in replica.log_path.read_text()


@pytest.mark.parametrize("name_server", ["refuses", "never answers"])
def test_failover_needs_no_name_server(names, name_server):
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        if name_server == "never answers":
            try:
                silent.bind((NAME_SERVER, 53))
            except OSError as problem:
                pytest.skip(f"cannot play the name server: {problem}")
        # Silence cannot cause this failover, so only the closed connection can.
        for server in names.cluster.servers:
            server.settings["down_after_milliseconds"] = 600_000
        cluster = names.cluster.start()
        old = cluster.primary()
        cluster.proxy.call("SET", "k", "kept")
        names.publish([])
        old.kill()
        assert wait_until(lambda: cluster.proxy.call("GET", "k")) == "kept"
        assert cluster.primary() is not old
