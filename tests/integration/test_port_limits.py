"""The documented limits on other ports and on file descriptors, each under a memory cap."""

import os
import resource
import select
import socket
import struct
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.harness import PATIENCE, Server, encode, wait_until
from tests.harness.certificates import Authority
from tests.harness.control import ControlStream
from tests.harness.memory_cap import MB, ROLES, capped, capped_cluster
from tests.harness.ports import CONTROL_DISTANCE, HTTP_DISTANCE
from tests.harness.programs import is_sanitized

WATCH = b"\x0a\0"
"""A control message that a sentinel answers with the topology."""
HELLO, KEEPALIVE = 0, 2
"""Types of frames on a replication connection."""


@pytest.fixture(scope="module")
def servers(module_lab):
    return capped_cluster(module_lab)


@pytest.fixture
def node(lab):
    ports = {"tls_port": lab.ports.take(), "http_port": lab.ports.take()}
    identity = Authority(lab.folder).issue("server").settings()
    return capped(lab.node(start=False, save="", appendonly=False, **ports, **identity)).start()


def dial(server: Server, setting: str) -> socket.socket:
    return socket.create_connection((server.host, int(str(server.settings[setting]))), PATIENCE)


def read_to_end(link: socket.socket) -> bytes:
    with link, link.makefile("rb") as incoming:
        return incoming.read()


@pytest.mark.parametrize(("padding", "answered"), [(17 * MB, False), (15 * MB, True)])
def test_an_oversized_control_message_ends_only_its_stream(servers, padding, answered):
    length = bytes(padding >> shift & 127 | (shift < 21) << 7 for shift in (0, 7, 14, 21))
    unknown_field = b"\xfa\x07" + length + bytes(padding)
    with ControlStream(servers["sentinel"]) as stream:
        stream.start_reading()
        stream.send(WATCH + unknown_field)
        assert (stream.receive() is not None) == answered


def test_a_control_peer_that_does_not_read_loses_only_its_stream(servers):
    with ControlStream(servers["sentinel"]) as slow, ControlStream(servers["sentinel"]) as deaf:
        slow.send(*[WATCH] * 4000)
        deaf.send(*[WATCH] * 4097)
        assert deaf.receive() is None
        slow.start_reading()
        assert all(slow.receive() for _ in range(4000))


def replication_link(node: Server) -> socket.socket:
    link = dial(node, "port")
    link.sendall(encode("PICKET", "FOLLOW", 1))
    assert link.recv(5, socket.MSG_WAITALL) == b"+OK\r\n"
    return link


def test_an_oversized_replication_frame_closes_its_link_at_the_header(node):
    def frame(kind: int, body: bytes) -> bytes:
        return struct.pack("<BI", kind, len(body)) + body

    largest = 257 * 1024
    of_another_shard = struct.pack("<II", 0, 1) + b"x" + bytes(40)
    link = replication_link(node)
    link.sendall(frame(KEEPALIVE, bytes(largest)) + frame(HELLO, of_another_shard))
    assert b"another shard" in read_to_end(link)

    link = replication_link(node)
    link.sendall(frame(KEEPALIVE, bytes(largest + 1))[:5])
    assert read_to_end(link) == b""
    wait_until(lambda: f"{largest + 1} bytes is too long" in node.log(), "the cause in the log")


def test_one_replica_too_many_is_told_why(node):
    with ExitStack() as stack:
        for _ in range(64):
            stack.enter_context(replication_link(node))
        assert b"64 replicas already" in read_to_end(replication_link(node))


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    ("rest", "status"), [(b"Content-Length: 9999999999\r\n\r\n", 400), (b"X: " + b"x" * 9000, 431)]
)
def test_an_oversized_http_request_is_refused_at_its_header(servers, role, rest, status):
    address = (servers[role].host, servers[role].port + HTTP_DISTANCE)
    with socket.create_connection(address, 60) as link:
        link.sendall(b"GET /healthz HTTP/1.1\r\n" + rest)
        assert link.recv(12) == b"HTTP/1.1 %d" % status


def test_a_tls_handshake_cannot_go_on_for_ever(node):
    hello = b"\1" + (100_000).to_bytes(3) + bytes(50_000)
    with dial(node, "tls_port") as link, suppress(ConnectionError):
        link.sendall(b"".join(b"\x16\3\1\0\1%c" % byte for byte in hello))  # A record each.
        link.recv(1)
    wait_until(lambda: "the handshake is too long" in node.log(), "the cause in the log")


def test_a_silent_http_or_tls_client_is_closed(node):
    links = [dial(node, "http_port"), dial(node, "tls_port")]
    assert [read_to_end(link) for link in links] == [b"", b""]


@pytest.mark.parametrize(("setting", "most"), [("http_port", 128), ("tls_port", 1024)])
def test_one_silent_client_too_many_closes_only_the_oldest(node, setting, most):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with ExitStack() as stack:
        links = [stack.enter_context(dial(node, setting)) for _ in range(most + 1)]
        closed = select.poll()
        for link in links:
            closed.register(link, select.POLLIN)
        assert closed.poll(1000 * PATIENCE) == [(links[0].fileno(), select.POLLIN)]
        assert node.call("PING") == "PONG"
        assert len(closed.poll(0)) == 1


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("role", ROLES)
def test_running_out_of_descriptors_neither_spins_nor_lasts(lab, role):
    if is_sanitized():
        pytest.skip("UBSan needs a pipe to check a virtual call")
    server = capped_cluster(lab)[role]
    ports = [server.port, server.port + CONTROL_DISTANCE, server.port + HTTP_DISTANCE]
    usual = resource.prlimit(server.pid, resource.RLIMIT_NOFILE)
    with server.connect() as call, ExitStack() as waiting:
        call("PING")
        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (0, usual[1]))
        for port in ports * 5:
            waiting.enter_context(socket.create_connection((server.host, port)))
        wait_until(lambda: "Too many open files" in server.log(), "a complaint in the log")
        before = cpu_seconds(server)
        time.sleep(1)  # A loop that spins would take all that it can get of this.
        assert cpu_seconds(server) - before < 0.2
        assert call("PING") == "PONG"
        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, usual)

    assert server.call("PING") == "PONG"
    with socket.create_connection((server.host, ports[1]), timeout=30) as control:
        assert control.recv(1), "the control port greets again"
    with urlopen(f"http://{server.host}:{ports[2]}/healthz", timeout=60) as response:
        assert response.status == 200


def test_maxclients_is_lowered_to_fit_the_descriptors(lab):
    node = lab.node(start=False)
    node.launcher = ["prlimit", "--nofile=200"]
    assert int(capped(node).start().call("CONFIG", "GET", "maxclients")[1]) < 200
    assert "maxclients is lowered" in node.log()
