"""Unix sockets, and the settings of TCP."""

import grp
import os
import re
import socket
import stat

import pytest

from tests.harness import encode, run, wait_until


def call_over(path, *words):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(60)
        client.connect(str(path))
        client.sendall(encode(*words) + encode("QUIT"))
        return client.makefile("rb").read().decode().removesuffix("+OK\r\n")


def test_every_role_serves_a_unix_socket_while_it_runs(lab):
    group = grp.getgrgid(os.getgid()).gr_name
    settings = {"unixsocket": "resp.sock", "unixsocketperm": 660, "unixsocketgroup": group}
    cluster = lab.cluster(replicas=0, sentinels=1, **settings)
    assert call_over(cluster.proxy.dir / "resp.sock", "INCR", "n") == ":1\r\n"
    for server in reversed(cluster.servers):
        path = server.dir / "resp.sock"
        assert f" addr={path}:0 laddr={path}:0 " in call_over(path, "CLIENT", "LIST")
        assert stat.S_IMODE(path.stat().st_mode) == 0o660
        server.stop()
        assert not path.exists()


def test_a_node_serves_only_its_socket_and_takes_it_back_after_a_crash(lab):
    node = lab.node(start=False, port=0, tls_port=0, unixsocket="s")
    for expected in (":1\r\n", ":2\r\n"):
        node.spawn()
        assert wait_until(lambda: call_over(node.dir / "s", "INCR", "n"), timeout=20) == expected
        assert f"pid={node.pid}," not in run("ss", "--tcp", "--listening", "--processes").stdout
        node.kill()


def test_a_socket_that_cannot_be_made_leaves_tcp_and_the_file_alone(lab):
    first = lab.node(unixsocket="s")
    first.call("SET", "owner", "first")
    (lab.folder / "notes").write_text("kept")
    for settings, cause in (
        ({"unixsocket": first.dir / "s"}, "Address already in use"),
        ({"unixsocket": lab.folder / "notes"}, "Address already in use"),
        ({"unixsocket": "absent/s"}, "No such file or directory"),
        ({"unixsocket": "s" * 200}, "the path is too long"),
        ({"unixsocket": "s", "unixsocketgroup": "no-such"}, "there is no group no-such"),
    ):
        node = lab.node(**settings)
        assert f"{cause}; only TCP is served" in node.log()
        node.stop()
    assert "first" in call_over(first.dir / "s", "GET", "owner")
    assert (lab.folder / "notes").read_text() == "kept"


@pytest.mark.parametrize("role", ["sentinels", "nodes", "proxies"])
def test_the_backlog_and_keepalive_reach_the_kernel(lab, role):
    cluster = lab.cluster(replicas=0, sentinels=1, tcp_backlog=77, tcp_keepalive=50)
    server = getattr(cluster, role)[0]
    listening = run("ss", "--no-header", "--tcp", "--listening", "src", server.address).stdout
    assert listening.split()[2] == "77"

    def has_timer(pattern):
        with server.connect() as client:
            client("PING")
            ends = ("src", server.address, "dport", "=", client.socket.getsockname()[1])
            show = ("ss", "--no-header", "--tcp", "--options", *ends)
            # Until the reply is acknowledged, the timer is that for sending it again.
            line = wait_until(lambda: "timer:(on" not in (seen := run(*show).stdout) and seen)
            return bool(re.search(pattern, line))

    assert has_timer(r"keepalive,\d+sec")
    server.call("CONFIG", "SET", "tcp-keepalive", 0)
    assert not has_timer("keepalive")
