"""/healthz and /readyz, the limits of the HTTP port, and the forms of the log."""

import json
import os
import shlex
import socket
from datetime import datetime

import pytest

from tests.harness import picket, wait_until
from tests.harness.ports import CONTROL_DISTANCE, HTTP_DISTANCE
from tests.harness.relay import Relay
from tests.harness.web import fetch, http_port, is_ready, metrics


def web_node(lab, **settings):
    return lab.node(http_port=lab.ports.take(), save="", **settings)


def why_not_ready(server):
    answer = fetch(server, "/readyz")
    return answer.text if answer.status == 503 else ""


def exchange(server, request):
    """Everything that the server sends until it closes the connection."""
    with socket.create_connection((server.host, http_port(server)), 60) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def test_a_standalone_node_has_no_http_port_unless_asked(lab):
    plain = lab.node()
    assert "http_port" not in plain.info("server")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((plain.host, plain.port + HTTP_DISTANCE))

    asked = web_node(lab)
    assert asked.info("server")["http_port"] == http_port(asked)
    assert fetch(asked, "/healthz").text == "ok\n"
    wait_until(lambda: is_ready(asked))
    assert fetch(asked, "/").status == 404


def test_a_taken_http_port_stops_the_start_and_is_named(lab, node):
    flags = ["--port", lab.ports.take(), "--http-port", node.port, "--bind", "127.0.0.1"]
    done = picket("node", *flags, "--dir", lab.folder / "second", check=False)
    assert done.returncode == 1
    assert f"127.0.0.1:{node.port}" in done.stderr and "http-port" in done.stderr


def test_without_a_quorum_every_role_is_alive_and_none_is_ready(lab):
    cluster = lab.cluster(start=False)
    early = [cluster.sentinels[0].start(), cluster.nodes[0].start(), cluster.proxy.start()]
    for server, cause in zip(early, ["not agreed", "not admitted", "no sentinel"], strict=True):
        wait_until(lambda s=server, c=cause: c in why_not_ready(s), f"{server} to say '{cause}'")
        assert fetch(server, "/healthz").status == 200

    cluster.start()
    for server in cluster.servers:
        assert server.info("server")["http_port"] == server.port + HTTP_DISTANCE
        wait_until(lambda s=server: is_ready(s), f"{server} to be ready")

    survivor, *others = cluster.sentinels
    for sentinel in others:
        sentinel.kill()
    wait_until(lambda: "no leader" in why_not_ready(survivor))
    assert fetch(survivor, "/healthz").status == 200
    assert all(is_ready(server) for server in [*cluster.nodes, cluster.proxy])


def test_a_restarted_replica_is_ready_only_once_it_could_take_over(lab):
    cluster = lab.cluster(sentinels=1, proxies=0, down_after_milliseconds=120_000)
    primary, [replica] = cluster.primary(), cluster.replicas()
    replica.stop()
    primary.call("SET", "while-away", 1)
    primary.pause()
    replica.start()
    wait_until(lambda: "in-sync set" in why_not_ready(replica))

    primary.resume()
    wait_until(lambda: is_ready(replica))
    primary.kill()
    assert cluster.primary().call("GET", "while-away") == "1"


def test_a_replica_in_sync_is_ready_only_once_its_address_leads_to_it(lab):
    """As with a pod whose name is still cached. The next to restart could be its primary."""
    cluster = lab.cluster(proxies=0)
    [replica] = cluster.replicas()
    announced = replica.port
    replica.restart(port=lab.ports.take(), announce_port=announced)
    wait_until(lambda: "have not reached this node" in why_not_ready(replica))
    with Relay(announced + CONTROL_DISTANCE, replica.port + CONTROL_DISTANCE):
        wait_until(lambda: is_ready(replica))


def test_a_node_that_is_loading_is_alive_but_not_ready(lab):
    node = web_node(lab, appendonly=False, start=False)
    # Opening a pipe blocks, which holds the node in the middle of its recovery.
    os.mkfifo(node.dir / "dump.rdb")
    node.spawn()
    wait_until(lambda: fetch(node, "/healthz").status == 200)
    assert why_not_ready(node) == "starting\n"
    assert metrics(node)["picket_ready"] == 0


def test_a_slow_command_fails_no_probe(lab):
    node = web_node(lab, enable_debug_command="yes", node_stall_milliseconds=200_000)
    with node.connect() as client:
        client.send("DEBUG", "SLEEP", 200)
        wait_until(lambda: metrics(node)["picket_loop_stall_seconds"] > 1)
        assert fetch(node, "/healthz").status == 200
        assert is_ready(node)


def test_a_hung_loop_fails_both_probes(lab):
    node = web_node(lab, enable_debug_command="yes", node_stall_milliseconds=100)
    with node.connect() as client:
        client.send("DEBUG", "SLEEP", 200)
        wait_until(lambda: fetch(node, "/healthz").status == 503)
        assert "stood still" in why_not_ready(node)


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"GET /healthz?x=1 HTTP/1.0\r\n\r\n", 200),
        (b"GET /../etc/passwd HTTP/1.0\r\n\r\n", 404),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", 405),
        (b"GET /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", 413),
        (b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 9000 + b"\r\n\r\n", 431),
        (b"GET /" + b"x" * 100_000, 431),
        (b"*1\r\n$4\r\nPING\r\n\r\n", 400),
    ],
    ids=["query", "path", "post", "body", "header", "endless", "resp"],
)
def test_requests_are_limited(lab, request_bytes, status):
    node = web_node(lab)
    assert exchange(node, request_bytes).startswith(b"HTTP/1.1 %d " % status)
    assert fetch(node, "/healthz").status == 200


def test_pipelined_requests_are_answered_in_order(lab):
    node = web_node(lab)
    answers = exchange(
        node,
        b"GET /metrics HTTP/1.1\r\n\r\nHEAD /healthz HTTP/1.1\r\n\r\n"
        b"GET /nothing HTTP/1.1\r\nConnection: close\r\n\r\n",
    ).split(b"HTTP/1.1 ")[1:]
    assert [answer[:3] for answer in answers] == [b"200", b"200", b"404"]
    assert b"picket_ready" in answers[0] and answers[1].endswith(b"\r\n\r\n")


def test_idle_connections_cannot_keep_a_probe_out(lab):
    node = web_node(lab)
    idle = [socket.create_connection((node.host, http_port(node)), 60) for _ in range(200)]
    assert fetch(node, "/healthz").status == 200
    assert len(os.listdir(f"/proc/{node.pid}/fd")) < 128 + 40
    for connection in idle:
        connection.close()


def logged_refusal(lab, form):
    """The lines of a node that cannot start, because of a file with an awkward name."""
    flags = ["--port", lab.ports.take(), "--dir", lab.folder, "--bind", "127.0.0.1"]
    name = os.fsdecode(b'no "such"\n\xff\xc3\xa9')
    done = picket("node", *flags, "--log-format", form, "--aclfile", name, check=False)
    return done.stdout.splitlines()


def test_json_log_lines_are_json_whatever_they_quote(lab):
    [line] = map(json.loads, logged_refusal(lab, "json"))
    assert (line["level"], line["role"]) == ("error", "node")
    assert 'no "such"\\x0a\ufffdé' in line["message"]
    assert datetime.fromisoformat(line["time"]).utcoffset().total_seconds() == 0

    sentinel = lab.cluster(sentinels=1, proxies=0, log_format="json").sentinels[0]
    lines = [json.loads(line) for line in sentinel.log().splitlines()]
    assert {(line["role"], line["pid"]) for line in lines} == {("sentinel", sentinel.pid)}


def test_logfmt_lines_are_pairs(lab):
    [line] = logged_refusal(lab, "logfmt")
    pairs = dict(word.split("=", 1) for word in shlex.split(line))
    assert list(pairs) == ["time", "level", "role", "pid", "message"]
    assert 'no "such"' in pairs["message"]
