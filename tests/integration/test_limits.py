"""The documented limits on connections, commands and scripts, each under a memory cap."""

import os
import struct
from contextlib import ExitStack, suppress

import pytest

from tests.harness import Connection, ReplyError, encode, wait_until
from tests.harness.memory_cap import MB, ROLES, capped, capped_cluster

DATA_ROLES = ROLES[:2]
gigabytes = pytest.mark.skipif(
    not os.environ.get("LARGE_LIMITS"), reason="fills gigabytes: ./run soak limits"
)


@pytest.fixture(scope="module")
def servers(module_lab):
    return capped_cluster(module_lab, requirepass="secret", cluster_secret="shared")


@pytest.fixture
def node(lab):
    return capped(lab.node(start=False, save="", appendonly=False)).start()


@pytest.fixture(scope="module")
def roomy(module_lab):
    """Has room for a buffer of 1 GB while it doubles, and for no more."""
    node = module_lab.node(start=False, save="", appendonly=False)
    # The cap counts addresses, and jemalloc would keep those of every smaller buffer that it freed.
    node.env["MALLOC_CONF"] = "retain:false"
    return capped(node, 4000).start()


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


def test_a_sentinel_takes_only_a_short_bulk_string(servers):
    assert "invalid bulk length" in refusal_of(servers["sentinel"].connect(), b"*1\r\n$1048577\r\n")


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


@gigabytes
def test_a_node_runs_no_more_for_a_client_that_lets_its_replies_pile_up(roomy):
    with roomy.connect(binary=True) as slow:
        slow("MSET", "large", bytes(10 * MB), "sent", 0)
        slow.send_raw((encode("GET", "large") + encode("INCR", "sent")) * 100)
        sent = wait_until(lambda: int(roomy.call("GET", "sent")), "the pipeline to start")
        assert 25 <= sent < 30
        assert [slow.read() and slow.read() for _ in range(100)] == list(range(1, 101))


@gigabytes
def test_a_proxy_holds_at_most_a_gigabyte_for_a_client_without_a_limit(lab):
    proxy = capped_cluster(lab, 4000, client_output_buffer_limit="pubsub 0 0 0")["proxy"]
    with proxy.connect() as subscriber, proxy.connect() as call:
        subscriber("SUBSCRIBE", "news")
        message = bytes(10 * MB)
        taken = next(n for n in range(300) if call("PUBLISH", "news", message) == 0)
        assert taken > 100
    assert "it passed client-output-buffer-limit" in proxy.log()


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
        call("SET", "b" * 2_000_000, 1)
        for end in ("", "*"):
            assert call("KEYS", "*" + "b" * 1_000_000 + "c" + end) == []
        for command in (
            ["KEYS"],
            ["SCAN", 0, "MATCH"],
            ["SSCAN", "members", 0, "MATCH"],
            ["PSUBSCRIBE", "fine"],
            ["PUBSUB", "CHANNELS"],
            ["FUNCTION", "LIST", "LIBRARYNAME"],
        ):
            assert "too complex" in call.error(*command, "*" + "?" * 1025 + "*")
        assert "too complex" in call.error("ACL", "SETUSER", "u", "~*" + "?" * 1025 + "*")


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
        (["HRANDFIELD", "hash", -(2**40)], "would exceed proto-max-bulk-len"),
        (["ZRANDMEMBER", "ranks", -(2**40)], "would exceed proto-max-bulk-len"),
        (["BF.RESERVE", "k", 1e-9, 2**30], "ERR"),
        (["BF.RESERVE", "k", 0.001, 2**40], "ERR"),
        (["LCS", "long", "long"], "exceeds proto-max-bulk-len"),
    ],
)
def test_a_number_in_a_command_cannot_ask_for_more_than_a_string_holds(client, command, complaint):
    client("SADD", "set", "a")
    client("HSET", "hash", "a", 1)
    client("ZADD", "ranks", 1, "a")
    client("SET", "long", "a" * 100_000)
    assert complaint in client.error(*command)


def test_a_string_cannot_be_appended_to_without_end(client):
    client("CONFIG", "SET", "proto-max-bulk-len", MB)
    assert client("APPEND", "k", bytes(MB)) == MB
    assert "exceeds maximum allowed size" in client.error("APPEND", "k", "x")


def test_a_bloom_filter_stops_growing_at_its_last_layer(client):
    client("BF.RESERVE", "k", 0.01, 1, "EXPANSION", 1)
    assert ReplyError("ERR problem inserting into filter") in client("BF.MADD", "k", *range(4000))
    assert client("BF.INFO", "k", "FILTERS") == [1024]


TEN_GIGABYTES = "local a = ('x'):rep(1e7) for i = 1, 10 do a = {a, a} end "


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("local function f() string.gsub('a', 'a', f) end f()", "stack overflow"),
        ("local function f() coroutine.wrap(f)() end f()", "stack overflow"),
        ("local a = {} a[1] = a return a", "stack limit"),
        ("local a = {} a[1] = a cjson.encode(a)", "excessive nesting"),
        ("cjson.decode(('['):rep(1e5))", "too many nested"),
        ("cmsgpack.unpack(('\\145'):rep(1e5))", "nested"),
        ("cmsgpack.unpack('\\221\\255\\255\\255\\255')", "Missing bytes"),
        ("string.find('a', ('()'):rep(33))", "too many captures"),
        ("string.find(('a'):rep(1001), ('a?'):rep(1001))", "pattern too complex"),
        ("local s = ('x'):rep(1.5e9)", "not enough memory"),
        pytest.param(TEN_GIGABYTES + "cmsgpack.pack(a)", "too large to pack", marks=gigabytes),
        pytest.param(TEN_GIGABYTES + "cjson.encode(a)", "too large", marks=gigabytes),
        pytest.param(TEN_GIGABYTES + "return a", "reply is too large", marks=gigabytes),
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


def test_a_script_nests_its_reply_and_its_messagepack_only_so_far(client):
    nested = "local a = 7 for i = 1, ARGV[1] do a = {a} end "
    assert str(client("EVAL", nested + "return a", 0, 120)) == "[" * 120 + "7" + "]" * 120
    assert "stack limit" in client.error("EVAL", nested + "return a", 0, 121)
    last_byte = nested + "return cmsgpack.pack(a):byte(-1)"
    assert [client("EVAL", last_byte, 0, depth) for depth in (16, 17)] == [7, 0xC0]


@pytest.mark.parametrize(("most", "size"), [(65_536, 10), (128, MB)], ids=["scripts", "bytes"])
def test_the_script_cache_forgets_the_oldest(client, most, size):
    scripts = (("SCRIPT", "LOAD", f"--{n}".ljust(size)) for n in range(most + 1))
    names = client.pipeline(scripts)
    assert client("SCRIPT", "EXISTS", names[0], names[1], names[-1]) == [0, 1, 1]
    assert client.error("EVALSHA", names[0], 0).startswith("NOSCRIPT")
    assert client("EVAL", "return 1", 0) == 1


def test_a_library_that_does_not_finish_loading_is_dropped(client):
    library = "#!lua name=slow\nredis.register_function('f', function() return 1 end) "
    assert "timeout" in client.error("FUNCTION", "LOAD", library + "while true do end")
    assert client("FUNCTION", "LIST") == []
    assert client("FUNCTION", "LOAD", library) == "slow"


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
