"""A node's connections: framing, pipelining and timeouts."""

import socket

import pytest

from tests.harness import wait_until
from tests.harness.resp import encode


def test_inline_commands_take_quotes_and_either_line_end(client):
    client.send_raw(b'\r\nSET k "a b\\x21"\nGET k\r\n')
    assert [client.read(), client.read()] == ["OK", "a b!"]


@pytest.mark.parametrize(
    "frame",
    [
        b"*x\r\n",
        b"*1\r\n:1\r\n",
        b"*1\r\n$-5\r\n",
        b"*1\r\n$600000000\r\n",
        b"*99999999999\r\n",
        b'GET "k\r\n',
    ],
)
def test_a_malformed_frame_gets_the_error_of_redis_and_closes_only_its_connection(
    node, client, reference, frame
):
    def answers(server):
        with server.connect() as sender:
            sender.send_raw(encode("SET", "before", "1") + frame + encode("SET", "after", "1"))
            return sender.read(), sender.read(), sender.is_closed()

    assert answers(node) == answers(reference)
    assert client("MGET", "before", "after") == ["1", None]


def test_a_pipeline_may_be_written_whole_before_any_reply_is_read(client):
    value = "v" * 1000
    client("SET", "k", value)
    replies = client.pipeline([("GET", "k"), ("INCR", "n")] * 20_000, batch=40_000)
    assert replies[::2] == [value] * 20_000
    assert replies[1::2] == list(range(1, 20_001))


def test_a_large_value_survives_the_round_trip(node):
    value = bytes(range(256)) * 100_000
    with node.connect(binary=True) as client:
        client("SET", "k", value)
        assert client("GET", "k") == value


def test_a_client_that_closes_its_sending_half_still_gets_its_replies(lab):
    with lab.node(appendonly=True, appendfsync="always").connect() as client:
        client.send("INCR", "n")
        client.socket.shutdown(socket.SHUT_WR)
        assert client.read() == 1


def test_requests_behind_a_blocked_one_wait_their_turn(node, client):
    with node.connect() as worker:
        worker.send_raw(encode("BLPOP", "jobs", 0) + encode("INCR", "done"))
        wait_until(lambda: node.info()["blocked_clients"] == 1)
        assert client("GET", "done") is None
        client("RPUSH", "jobs", "a")
        assert [worker.read(), worker.read()] == [["jobs", "a"], 1]


def test_an_idle_client_is_closed_but_a_subscriber_is_not(node, client):
    with node.connect() as subscriber:
        subscriber("SUBSCRIBE", "news")
        client("CONFIG", "SET", "timeout", 1)
        assert client.is_closed()
        assert subscriber("PING") == ["pong", ""]
