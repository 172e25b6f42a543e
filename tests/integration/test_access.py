"""Passwords, ACL users and protected mode."""

import pytest
import redis

from tests.harness import picket
from tests.harness.compare import assert_same_replies, requests_in

RULES = """
    acl list
    acl getuser default
    acl getuser nobody
    acl setuser u on >p #abc
    acl users
    acl setuser u <nope
    acl setuser 'a b'
    acl setuser u foo
    acl setuser u +nope
    acl setuser u +@nope
    acl setuser u +config|nope
    acl setuser u +config|get|x
    acl setuser u -select|0
    acl setuser u +select|
    acl setuser u allkeys ~a
    acl setuser u allchannels &a
    acl setuser u '~a b'
    acl setuser u %X~a
    acl setuser u %~a
    acl setuser u (+get
    acl setuser u (on)
    acl setuser u on >p ~a* %R~b %W~c %W~b &ch* +@read -get +config|get +select|0 (+set ~x) +get
    acl getuser u
    acl setuser v +config|get -config +@all -@admin +config -config|set nopass skip-sanitize-payload
    acl list
    acl setuser v reset
    acl getuser v
    acl dryrun u set x 1
    acl dryrun u set x 1 get
    acl dryrun u set a 1
    acl dryrun u get c
    acl dryrun u strlen c
    acl dryrun u mget a b c
    acl dryrun u select 0
    acl dryrun u select 1
    acl dryrun u config set a b
    acl dryrun u nope
    acl dryrun u get
    acl dryrun nobody get a
    acl deluser default
    acl deluser v nobody
    acl genpass 0
    acl cat nope
    acl log x
    acl log 1 2
    acl load
    acl save
    auth x
    auth a b c
    auth v ''
    hello 3 auth u wrong
    acl setuser u +@pubsub +@transaction +acl|whoami +eval +sort +rpush
    auth u p
    acl whoami
    get a
    del a
    get c
    set x 1
    publish chat hi
    publish other hi
    psubscribe cha*
    sort a by w_*
    sort a get w_*
    eval 'return redis.pcall("get", "c")' 0
    eval 'return redis.pcall("ping")' 0
    eval 'return {redis.acl_check_cmd("get", "a"), redis.acl_check_cmd("get", "c")}' 0
    eval 'return 1' 1 c
    multi
    get c
    exec
    reset
    acl whoami
    config set requirepass secret
    ping
    reset
    ping
    nope
    hello 3
    auth wrong
    auth secret
    ping
"""


@pytest.mark.parametrize("protocol", [2, 3])
def test_rules_and_refusals_are_those_of_redis(node, reference, protocol):
    assert_same_replies(node, reference, requests_in(RULES), protocol)


@pytest.mark.parametrize("protocol", [2, 3])
def test_redis_py_logs_in(lab, protocol):
    node = lab.node(save="", appendonly=False)
    node.call("ACL", "SETUSER", "app", "on", ">pw", "~app:*", "+@all")
    app = node.redis(username="app", password="pw", protocol=protocol)
    assert app.set("app:1", "v")
    with pytest.raises(redis.exceptions.NoPermissionError):
        app.get("other")


def test_the_log_groups_repeats_and_names_the_context(node):
    admin, user = node.connect(protocol=3), node.connect()
    admin("ACL", "SETUSER", "u", "on", "nopass", "+get", "+eval", "+multi")
    user.error("AUTH", "nobody", "x")
    user("AUTH", "u", "x")
    user.error("GET", "k")
    user.error("EVAL", "redis.call('ping')", 0)
    user.error("GET", "k")
    user("MULTI")
    user.error("SET", "k", "v")
    fields = ("reason", "context", "object", "username", "count")
    assert [tuple(entry[field] for field in fields) for entry in admin("ACL", "LOG")] == [
        ("command", "multi", "set", "u", 1),
        ("key", "toplevel", "k", "u", 2),
        ("command", "lua", "ping", "u", 1),
        ("auth", "toplevel", "AUTH", "nobody", 1),
    ]
    assert node.info("stats")["acl_access_denied_key"] == 2
    admin("ACL", "LOG", "RESET")
    assert admin("ACL", "LOG") == []


def test_losing_a_right_takes_effect_at_once(node, client):
    client("ACL", "SETUSER", "u", "on", "nopass", "+@all", "~*", "&a", "&b")
    on_a, on_b, queueing, blocked = (node.connect() for _ in range(4))
    for connection in (on_a, on_b, queueing, blocked):
        connection("AUTH", "u", "x")
    on_a("SUBSCRIBE", "a")
    on_b("SUBSCRIBE", "b")
    queueing("MULTI")
    queueing("SET", "k", "v")

    client("ACL", "SETUSER", "u", "resetchannels", "&b", "-set")
    assert on_a.is_closed()
    assert client("PUBLISH", "b", "still here") == 1
    assert "NOPERM" in queueing.error("EXEC")
    assert client("GET", "k") is None

    client("ACL", "DELUSER", "u")
    assert blocked.is_closed()


def test_the_acl_file_is_loaded_whole_or_not_at_all(lab):
    path = lab.folder / "users.acl"
    path.write_text("# Our services\nuser app on >pw ~app:* +@read (%W~log +rpush)\n")
    node = lab.node(aclfile=path)
    node.call("ACL", "SETUSER", "extra", "on", "nopass", '~"quoted"')
    node.call("ACL", "SAVE")
    users = node.call("ACL", "LIST")
    assert ">pw" not in path.read_text()
    assert node.restart().call("ACL", "LIST") == users

    path.write_text("user fine on\nuser broken +nope\n")
    assert f"{path}:2:" in node.connect().error("ACL", "LOAD")
    assert node.call("ACL", "LIST") == users
    node.stop()
    refused = picket(*node.command()[1:], check=False)
    assert refused.returncode != 0 and f"{path}:2:" in refused.stdout + refused.stderr


def test_an_acl_file_from_another_system_is_read_or_the_cause_is_named(lab):
    path = lab.folder / "users.acl"
    path.write_bytes(b"\xef\xbb\xbfuser app on nopass\r\n")
    with lab.node(aclfile=path).connect() as call:
        assert call("ACL", "USERS") == ["app", "default"]
        for text, cause in [
            (b"# Users\ruser default off\r", "users.acl:1: lines end with CR alone"),
            ("user default off".encode("utf-16"), "save it again as UTF-8"),
            (b"\nuser\xc2\xa0app on", "line 2 has a no-break space"),
        ]:
            path.write_bytes(text)
            assert cause in call.error("ACL", "LOAD")


def test_config_rewrite_keeps_users_and_settings(lab):
    node = lab.node(start=False)
    node.config_file = lab.folder / "redis.conf"
    node.config_file.write_text("# Kept\nuser app on >pw ~app:* +get\n")
    node.start()
    node.call("ACL", "SETUSER", "other", "on", "nopass", '(~a"b', "+set)")
    node.call("CONFIG", "SET", "slowlog-max-len", 7)
    node.call("CONFIG", "REWRITE")
    users = node.call("ACL", "LIST")
    assert node.restart().call("ACL", "LIST") == users
    assert node.call("CONFIG", "GET", "slowlog-max-len")[1] == "7"
    assert node.config_file.read_text().startswith("# Kept\n")
