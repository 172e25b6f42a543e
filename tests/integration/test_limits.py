"""The limits of docs/limits.md. Every process runs under a memory cap, so one that allocates what a
client only announces, or that buffers without end, dies and fails its test."""

import os
import resource
import socket
import struct
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.harness import Connection, Lab, ReplyError, Server, encode, wait_until
from tests.harness.ports import CONTROL_DISTANCE, HTTP_DISTANCE
from tests.harness.programs import is_sanitized

MB = 1 << 20
ROLES = ["node", "proxy", "sentinel"]
DATA_ROLES = ROLES[:2]
gigabytes = pytest.mark.skipif(
    not os.environ.get("LARGE_LIMITS"), reason="fills gigabytes: ./run soak limits"
)


def capped(server: Server, megabytes: int = 600) -> Server:
    if is_sanitized():  # A sanitizer maps terabytes, and has a cap of its own.
        limit = f"max_allocation_size_mb={megabytes}:hard_rss_limit_mb={2 * megabytes}"
        server.env["ASAN_OPTIONS"] = limit
    else:
        server.launcher += ["prlimit", f"--data={megabytes * MB}"]
    return server


def capped_cluster(lab: Lab, **settings: object) -> dict[str, Server]:
    cluster = lab.cluster(replicas=0, sentinels=1, start=False, proxy_threads=1, **settings)
    servers = [cluster.nodes[0], cluster.proxy, cluster.sentinels[0]]
    for server in servers:
        capped(server)
    cluster.start()
    return dict(zip(ROLES, servers, strict=True))


@pytest.fixture(scope="module")
def servers(module_lab):
    return capped_cluster(module_lab, requirepass="secret", cluster_secret="shared")


@pytest.fixture
def node(lab):
    return capped(lab.node(start=False, save="", appendonly=False)).start()


@pytest.fixture(scope="module")
def roomy(module_lab):
    """Has room for a buffer of 1 GB while it doubles, and for no more."""
    return capped(module_lab.node(start=False, save="", appendonly=False), 4000).start()


def refusal_of(connection: Connection, data: bytes) -> str:
    """The error that `data` gets before the connection closes."""
    with connection:
        connection.send_raw(data)
        reply = connection.read()
        assert isinstance(reply, ReplyError) and connection.is_closed()
    return str(reply)


def is_dropped_during(connection: Connection, start: bytes, piece: bytes) -> bool:
    """Sends up to 100 MB, and reads nothing."""
    with connection, suppress(ConnectionError):
        connection.send_raw(start)
        for _ in range(100):
            connection.send_raw(piece * (MB // len(piece)))
        return False
    return True


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"*2\r\n$4\r\nECHO\r\n$536870913\r\n", "invalid bulk length"),
        (b"*2147483648\r\n", "invalid multibulk length"),
        (b"a" * 65537, "too big inline request"),
        (b"*" + b"1" * 65536, "too big mbulk count string"),
        (b"*1\r\n$" + b"1" * 65536, "too big bulk count string"),
    ],
    ids=["bulk", "arguments", "inline", "count line", "length line"],
)
def test_an_oversized_request_is_refused_at_its_header(servers, role, data, complaint):
    assert complaint in refusal_of(servers[role].connect(), data)


@pytest.mark.parametrize("role", ROLES)
def test_memory_follows_the_bytes_received(servers, role):
    longest = MB if role == "sentinel" else 512 * MB
    with ExitStack() as stack:
        for _ in range(20):
            sender = stack.enter_context(servers[role].connect())
            # One segment, so the announcement has been parsed by the time that PING is answered.
            sender.send_raw(encode("PING") + b"*2147483647\r\n$%d\r\nabc" % longest)
            assert sender.read() == "PONG"
        assert servers[role].call("PING") == "PONG"


@pytest.mark.parametrize("role", ROLES)
def test_a_client_gets_little_before_auth(servers, role):
    def stranger() -> Connection:
        return servers[role].connect(password=None)

    assert "unauthenticated multibulk length" in refusal_of(stranger(), b"*11\r\n")
    assert "unauthenticated bulk length" in refusal_of(stranger(), b"*1\r\n$16385\r\n")
    assert is_dropped_during(stranger(), b"", encode("NOSUCH", "x" * 100))
    assert servers[role].call("PING") == "PONG"


@pytest.mark.parametrize("role", ROLES)
def test_a_request_over_the_query_buffer_limit_closes_its_connection(servers, role):
    if role != "sentinel":
        servers[role].call("CONFIG", "SET", "client-query-buffer-limit", "2mb")
    assert is_dropped_during(servers[role].connect(), b"*2000000000\r\n", b"$1\r\na\r\n")
    assert servers[role].call("PING") == "PONG"


@pytest.mark.parametrize("role", DATA_ROLES)
def test_a_transaction_over_the_query_buffer_limit_is_aborted(servers, role):
    servers[role].call("CONFIG", "SET", "client-query-buffer-limit", "2mb")
    with servers[role].connect() as call:
        replies = call.pipeline([["MULTI"], *[["SET", "queued", "v" * 100_000]] * 30, ["EXEC"]], 1)
        assert "client-query-buffer-limit" in str(replies[-2])
        assert str(replies[-1]).startswith("EXECABORT")
        assert call("EXISTS", "queued") == 0


@pytest.mark.parametrize("role", ROLES)
def test_a_client_that_never_reads_is_dropped(servers, role):
    if role != "sentinel":
        limits = ["client-output-buffer-limit", "normal 2mb 0 0"]
        servers[role].call("CONFIG", "SET", *limits, "client-query-buffer-limit", "50mb")
    assert is_dropped_during(servers[role].connect(), b"", encode("PING", "x" * 10_000))
    assert servers[role].call("PING") == "PONG"


@pytest.mark.parametrize("role", DATA_ROLES)
def test_a_subscriber_that_never_reads_is_dropped(servers, role):
    servers[role].call("CONFIG", "SET", "client-output-buffer-limit", "pubsub 1mb 0 0")
    with servers[role].connect() as subscriber, servers[role].connect() as call:
        subscriber("SUBSCRIBE", role)
        wait_until(lambda: call("PUBLISH", role, "m" * 500_000) == 0, "the subscriber to go")


@pytest.mark.parametrize("role", ROLES)
def test_a_connection_over_maxclients_is_told_why(servers, role):
    with servers[role].connect() as call:
        call("CONFIG", "SET", "maxclients", 1)
        try:
            extra = servers[role].connect(password=None)
            assert refusal_of(extra, b"") == "ERR max number of clients reached"
        finally:
            call("CONFIG", "SET", "maxclients", 10000)


@pytest.mark.parametrize("role", DATA_ROLES)
def test_a_pattern_is_matched_without_backtracking_or_refused(servers, role):
    with servers[role].connect() as call:
        call("SET", "a" * 2000, 1)
        call("SADD", "members", "a")
        assert call("KEYS", "a*" * 500 + "b") == []
        assert call("KEYS", "a" * 1999 + "*") == ["a" * 2000]
        for command in (
            ["KEYS"],
            ["SCAN", 0, "MATCH"],
            ["SSCAN", "members", 0, "MATCH"],
            ["PSUBSCRIBE", "fine"],
            ["PUBSUB", "CHANNELS"],
            ["FUNCTION", "LIST", "LIBRARYNAME"],
        ):
            assert "too complex" in call.error(*command, "*" + "a" * 1025)
        assert "too complex" in call.error("ACL", "SETUSER", "u", "~*" + "a" * 1025)


def test_a_sentinel_limits_subscriptions(servers):
    with servers["sentinel"].connect() as call:
        assert "1024 subscriptions" in call.error("SUBSCRIBE", *range(1025))
        assert "1024 bytes" in call.error("PSUBSCRIBE", "*" * 1025)


@gigabytes
@pytest.mark.parametrize(
    "command",
    [
        ["MGET", *["string"] * 1000],
        ["HMGET", "hash", *["field"] * 1000],
        ["SORT", "list", "BY", "nosort", *["GET", "#"] * 1000],
        ["SORT", "list", "BY", "nosort", *["GET", "#"] * 1000, "STORE", "copy"],
        ["XREAD", "STREAMS", *["stream"] * 1000, *[0] * 1000],
    ],
    ids=["mget", "hmget", "sort", "sort store", "xread"],
)
def test_naming_one_value_many_times_cannot_fill_the_memory(roomy, command):
    value = "v" * (10 * MB)
    with roomy.connect() as call:
        call("FLUSHALL")
        call("SET", "string", value)
        call("HSET", "hash", "field", value)
        call("RPUSH", "list", value)
        call("XADD", "stream", "*", "field", value)
        assert "1 GB" in call.error(*command)
        assert call("DBSIZE") == 4


@gigabytes
def test_one_message_to_many_patterns_cannot_fill_the_memory(roomy):
    with roomy.connect() as subscriber:
        subscriber.pipeline(("PSUBSCRIBE", "*" * n) for n in range(1, 1000))
        assert roomy.call("PUBLISH", "news", "m" * (10 * MB)) < 110
        assert subscriber.is_closed()


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (["SETRANGE", "k", 512 * MB, "x"], "exceeds maximum allowed size"),
        (["SETBIT", "k", 2**32, 1], "out of range"),
        (["SRANDMEMBER", "set", -(2**40)], "would exceed proto-max-bulk-len"),
        (["BF.RESERVE", "k", 0.001, 2**40], "ERR"),
        (["LCS", "long", "long"], "exceeds proto-max-bulk-len"),
    ],
)
def test_a_number_in_a_command_cannot_ask_for_more_than_a_string_holds(client, command, complaint):
    client("SADD", "set", "a")
    client("SET", "long", "a" * 100_000)
    assert complaint in client.error(*command)


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("local function f() string.gsub('a', 'a', f) end f()", "stack overflow"),
        ("local function f() coroutine.wrap(f)() end f()", "stack overflow"),
        ("local a = {} a[1] = a return a", "stack limit"),
        ("local a = {} a[1] = a cjson.encode(a)", "excessive nesting"),
        ("cjson.decode(('['):rep(1e5))", "too many nested"),
        ("local a = ('x'):rep(1e6) for i = 1, 60 do a = {a, a} end cjson.encode(a)", "too large"),
        ("cmsgpack.unpack(('\\145'):rep(1e5))", "nested"),
        ("cmsgpack.unpack('\\221\\255\\255\\255\\255')", "Missing bytes"),
        ("local s = ('x'):rep(1.5e9)", "not enough memory"),
        pytest.param(
            "local t = {} for i = 1, 1e3 do t[i] = ('x'):rep(5e7 + i) end",
            "not enough memory",
            marks=gigabytes,
        ),
    ],
)
def test_a_script_that_passes_a_limit_only_fails(roomy, script, complaint):
    with roomy.connect() as call:
        assert complaint in call.error("EVAL", script, 0)
        assert call("EVAL", "return 1", 0) == 1


def test_a_script_that_runs_too_long_can_be_killed(node, client):
    client("CONFIG", "SET", "busy-reply-threshold", 10)
    client.send("EVAL", "while true do end", 0)
    wait_until(lambda: node.call("SCRIPT", "KILL"), "the script to start")
    assert "killed" in str(client.read())


def crc64(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x95AC9329AC4BC9B5 if crc & 1 else 0)
    return crc


def stream_of_shared_names(name: bytes, count: int) -> bytes:
    """Laid out as Redis would, had it no limit on the size of a node."""

    def element(value: int | bytes) -> bytes:
        if isinstance(value, int):
            return struct.pack("<BhB", 0xF1, value, 3)
        size = 5 + len(value)  # Long enough to take three bytes when written backwards.
        back = bytes([size >> 14, size >> 7 & 127 | 128, size & 127 | 128])
        return struct.pack("<BI", 0xF0, len(value)) + value + back

    def length(number: int) -> bytes:
        return struct.pack(">BI", 0x80, number)

    entries = (value for n in range(count) for value in (2, 1, n, 7, 4))
    body = b"".join(map(element, [count, 0, 1, name, 0, *entries]))
    node = struct.pack("<IH", len(body) + 7, 0xFFFF) + body + b"\xff"
    ending = length(count) + b"\1" + length(count) + b"\0"
    return b"\x0f\1\x10" + bytes(16) + length(len(node)) + node + ending


HUGE = b"\x80\x7f\xff\xff\xff"
CLAIMS = {
    "string": b"\0" + HUGE + b"abc",
    "compressed string": b"\0\xc3\x04" + HUGE + b"\2abc",
    "list": b"\1" + HUGE + b"\1a",
    "set": b"\2" + HUGE + b"\1a",
    "hash": b"\4" + HUGE + b"\1a\1b",
    "sorted set": b"\5" + HUGE + b"\1a" + bytes(8),
    "intset": b"\x0b\x0a" + struct.pack("<IIh", 2, 2**31, 1),
    "listpack": b"\x14\x0c" + struct.pack("<IHBI", 12, 1, 0xF0, 2**31) + b"\xff",
    "stream": b"\x15" + HUGE,
    "stream fields": stream_of_shared_names(b"n" * 100_000, 10_000),
}


def test_lengths_in_a_dump_payload_are_not_believed(client):
    def sealed(body: bytes) -> bytes:
        return body + b"\x0b\0" + struct.pack("<Q", crc64(body + b"\x0b\0"))

    assert client("RESTORE", "honest", 0, sealed(b"\0\3abc")) == "OK"
    assert client("RESTORE", "stream", 0, sealed(stream_of_shared_names(b"n" * 20_000, 9))) == "OK"
    for body in CLAIMS.values():
        assert client.error("RESTORE", "k", 0, sealed(body)) == "ERR Bad data format"


@pytest.mark.parametrize("body", CLAIMS.values(), ids=list(CLAIMS))
def test_lengths_in_a_snapshot_are_not_believed(lab, body):
    node = capped(lab.node(start=False, appendonly=False))
    file = b"REDIS0011" + body[:1] + b"\3bad" + body[1:] + b"\xff" + bytes(8)
    (node.dir / "dump.rdb").write_bytes(file)
    assert node.spawn().wait_exit() == 1
    assert 'key "bad"' in node.log()


def is_watch_answered(sentinel: Server, padding: int) -> bool:
    """Speaks just enough HTTP/2 to send one gRPC message: a Watch with an unknown field."""
    data, headers, reset, settings, window_update = 0, 1, 3, 4, 8

    def frame(kind: int, flags: int, stream: int, body: bytes = b"") -> bytes:
        return struct.pack(">I", len(body))[1:] + struct.pack(">BBI", kind, flags, stream) + body

    fields = {":method": "POST", ":scheme": "http", ":path": "/picket.wire.Control/Exchange"}
    fields |= {":authority": "test", "te": "trailers", "content-type": "application/grpc"}
    block = "".join(f"\0{chr(len(k))}{k}{chr(len(v))}{v}" for k, v in fields.items()).encode()
    varint = bytes(padding >> shift & 127 | (shift < 21) << 7 for shift in (0, 7, 14, 21))
    message = b"\x0a\0\xfa\x07" + varint + bytes(padding)
    unsent = memoryview(struct.pack(">BI", 0, len(message)) + message)
    windows = [65535, 65535]
    address = (sentinel.host, sentinel.port + CONTROL_DISTANCE)
    with socket.create_connection(address, 60) as link, link.makefile("rb") as incoming:
        link.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings, 0, 0))
        link.sendall(frame(headers, 4, 1, block))
        while True:
            while size := min(len(unsent), 16384, *windows):
                link.sendall(frame(data, 0, 1, bytes(unsent[:size])))
                unsent, windows = unsent[size:], [window - size for window in windows]
            length, kind, flags, stream = struct.unpack(">IBBI", b"\0" + incoming.read(9))
            body = incoming.read(length)
            if kind in (data, reset) or (kind == headers and flags & 1):
                return kind == data
            if kind == window_update:
                windows[stream] += int.from_bytes(body)
            elif kind == settings and not flags:
                windows[1] += dict(struct.iter_unpack(">HI", body)).get(4, 65535) - 65535
                link.sendall(frame(settings, 1, 0))
            elif kind == 6 and not flags:  # A ping.
                link.sendall(frame(kind, 1, 0, body))


def test_an_oversized_control_message_ends_only_its_stream(lab):
    sentinel = capped_cluster(lab)["sentinel"]
    assert not is_watch_answered(sentinel, 17 * MB)
    assert is_watch_answered(sentinel, 15 * MB)


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    ("rest", "status"), [(b"Content-Length: 9999999999\r\n\r\n", 400), (b"X: " + b"x" * 9000, 431)]
)
def test_an_oversized_http_request_is_refused_at_its_header(servers, role, rest, status):
    address = (servers[role].host, servers[role].port + HTTP_DISTANCE)
    with socket.create_connection(address, 60) as link:
        link.sendall(b"GET /healthz HTTP/1.1\r\n" + rest)
        assert link.recv(12) == b"HTTP/1.1 %d" % status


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
