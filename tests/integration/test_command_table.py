"""The command table against a real server's."""

import pytest

from tests.command_reference import PAGE, command_table, rendered_page
from tests.harness import peer_program, run
from tests.harness.compare import assert_same_replies, requests_in

LEFT_OUT = {"module|load", "module|loadex", "module|unload", "pfdebug", "pfselftest", "trimslots"}
ONLY_AT_PROXIES = "picket|pause"
OUR_OWN = ("bf.", "cf.", "cl.", "cms.", "json.", "picket", "tdigest.", "topk.")


def comparable(row):
    specs = [{k: v for k, v in spec.items() if k != "notes"} for spec in row[8]]
    return [*row[:8], specs]


def test_every_redis_command_has_the_same_row(lab, node, reference):
    ours = command_table(node.connect(protocol=3))
    rows = command_table(reference.connect(protocol=3))
    # Vector sets are a module that is built in.
    theirs = {name: row for name, row in rows.items() if "module" not in row[2]}
    assert theirs.keys() - ours.keys() == LEFT_OUT
    valkey = command_table(lab.peer("valkey").connect(protocol=3))
    for name, row in ours.items():
        if not name.startswith(OUR_OWN):
            assert comparable(row) == comparable(theirs.get(name) or valkey[name])


def test_every_row_has_a_handler(lab):
    node = lab.node(save="", appendonly=False, enable_debug_command="yes")
    unhandled = []
    for name, row in command_table(node.connect(protocol=3)).items():
        if name in ("shutdown", ONLY_AT_PROXIES) or (row[9] and row[1] == -2):
            continue
        words = name.split("|")
        with node.connect() as client:
            client.send(*words, *["x"] * (abs(row[1]) - len(words)))
            # Not read(), since SYNC and PSYNC answer in a form of their own.
            reply = client.socket.recv(200)
        if b"not available on this node" in reply:
            unhandled.append(name)
    assert unhandled == []


@pytest.mark.parametrize("protocol", [2, 3])
def test_look_ups_and_their_errors(node, reference, protocol):
    requests = requests_in(f"""
        nope
        nope a b {"c" * 200} d
        g
        GeT
        client
        client nope
        client setname
        command info get mset zunionstore xread georadius migrate client|list nope get|x
        command list filterby pattern zrevrank*
        command list filterby module x
        command list filterby aclcat nope
        command list filterby nope x
        command list x
        command getkeys nope
        command getkeys ping
        command getkeys spublish a b
        command getkeys get a b
        command getkeys eval x 0
        command getkeys eval x 3 a
        command getkeys zunion 3 a
        command getkeys zunion -1 a
        command getkeys lmpop 9223372036854775807 a left
        command getkeys object encoding a
    """)
    for request in requests_in("""
        mset a 1 b 2
        msetex 2 a 1 b 2 nx
        delex a
        delex a ifeq 1
        set a 1 ifdne 2
        set a 1
        set a 1 get
        bitfield a get u8 0
        bitfield a incrby u8 0 1
        blpop a b 0
        bitop and a b c
        zunionstore d 2 a b weights 1 2
        blmpop 0 2 a b left
        fcall f 2 a b c
        xread count 1 streams a b 0 0
        xreadgroup group streams streams streams a >
        georadius a 0 0 1 m store b
        sort a by store limit 0 1 store b
        sort_ro a
        migrate h 1 a 0 0
        migrate h 1 "" 0 0 auth keys keys a b
    """):
        requests.append(["command", "getkeysandflags", *request])
    assert_same_replies(node, reference, requests, protocol)


def test_the_key_found_is_the_key_used(client):
    """Routing and ACLs would otherwise judge another key than the command touches."""
    client("GEOADD", "places", 0, 0, "here")
    request = ["GEORADIUS", "places", 0, 0, 1, "km", "STORE", "first", "STORE", "second"]
    client(*request)
    assert sorted(client("KEYS", "*")) == client("COMMAND", "GETKEYS", *request)
    request = ["XREADGROUP", "NOACK", "NOACK", "GROUP", "streams", "c", "STREAMS", "k", ">"]
    assert client("COMMAND", "GETKEYS", *request) == ["k"]


def test_the_manual_is_up_to_date(node):
    wanted = rendered_page(node.connect(protocol=3))
    assert PAGE.read_text() == wanted, "run python -m tests.command_reference"


def test_redis_cli_keeps_its_own_hints(node):
    """It does so only if COMMAND DOCS without a name fails."""
    cli = peer_program("redis72", "redis-cli")
    hint = run(cli, "-p", node.port, "--test_hint", "expire k ").stdout
    assert hint.strip() == "seconds [NX|XX|GT|LT]"
