"""JSON against Redis's documentation, through redis-py's helpers. No peer has the module."""

import json

import pytest

from tests.harness import ReplyError

NESTED = {"a": [1, 2], "in": {"a": "text", "on": True, "n": 1.5}, "n": 2}


@pytest.fixture(scope="module")
def node(module_lab):
    return module_lab.node(save="", appendonly=False)


@pytest.fixture(params=[2, 3])
def docs(node, request):
    node.call("FLUSHALL")
    helpers = node.redis(protocol=request.param).json()
    assert helpers.set("doc", "$", NESTED)
    return helpers


def test_set_and_get(docs):
    assert docs.get("doc") == NESTED
    assert docs.get("doc", "$..a") == [[1, 2], "text"]
    assert docs.get("doc", ".n", ".in.n") == {".n": 2, ".in.n": 1.5}
    assert docs.get("doc", "$.n", ".nope") == {"$.n": [2], ".nope": []}
    assert docs.get("absent") is None
    assert docs.set("doc", "$.n", 3, nx=True) is None
    assert docs.set("doc", "$.new", 3, xx=True) is None
    assert docs.set("doc", "$.no.parent", 3) is None
    assert docs.set("doc", "$.new", "é", nx=True)
    assert docs.set("doc", "$..n", None, xx=True)
    assert docs.get("doc", "$['n','new']") == [None, "é"]


def test_several_keys(docs):
    assert docs.mset([("two", "$", {}), ("two", "$.n", 7), ("doc", "$.n", 8)])
    docs.client.set("string", 1)
    assert docs.mget(["doc", "two", "absent", "string"], "$.n") == [[8], [7], None, None]
    assert docs.mget(["doc", "two"], ".a") == [[1, 2], None]


def test_merge_delete_and_clear(docs):
    assert docs.merge("doc", "$", {"a": {"b": None, "c": 1}, "in": {"on": None}, "m": [None]})
    assert docs.get("doc") == {"a": {"c": 1}, "in": {"a": "text", "n": 1.5}, "n": 2, "m": [None]}
    assert docs.delete("doc", "$..n") == 2
    assert docs.forget("doc", "$.nope") == 0
    assert docs.clear("doc", "$..*") == 3
    assert docs.get("doc") == {"a": {}, "in": {}, "m": []}
    assert docs.delete("doc") == 1
    assert not docs.client.exists("doc")


def test_numbers_strings_and_booleans(docs):
    assert docs.numincrby("doc", "$..n", 2) == [4, 3.5]
    assert docs.numincrby("doc", "$.*", 1) == [None, None, 5]
    with pytest.deprecated_call():
        assert docs.nummultby("doc", "$.n", 0.5) == [2.5]
    assert docs.strappend("doc", "s", "$..a") == [None, 5]
    assert docs.strlen("doc", ".in.a") == 5
    assert docs.toggle("doc", "$.in.*") == [None, 0, None]
    assert docs.toggle("doc", ".in.on") is True


def test_arrays(docs):
    assert docs.arrappend("doc", "$..a", 3, [4]) == [4, None]
    assert docs.arrinsert("doc", ".a", -1, "x") == 5
    assert docs.arrindex("doc", "$..a", [4]) == [4, None]
    assert docs.arrindex("doc", ".a", 3, 0, 2) == -1
    assert docs.arrindex("doc", ".a", 3, -4, -1) == 2
    assert docs.arrpop("doc", ".a") == [4]
    assert docs.arrpop("doc", "$..a", 99) == ['"x"', None]
    assert docs.arrtrim("doc", "$.a", 1, 99) == [2]
    assert docs.get("doc", ".a") == [2, 3]
    assert docs.arrtrim("doc", ".a", 5, 9) == 0
    assert docs.arrpop("doc", ".a") is None
    assert docs.arrlen("doc", "$..a") == [0, None]


def test_inspection(docs):
    assert docs.objkeys("doc") == ["a", "in", "n"]
    assert docs.objlen("doc", "$.*") == [None, 3, None]
    assert docs.objlen("absent") is None
    assert docs.resp("doc", ".a") == ["[", 1, 2]
    assert 0 < docs.debug("MEMORY", "doc", ".a") < docs.debug("MEMORY", "doc")
    assert docs.debug("HELP")
    assert docs.client.memory_usage("doc") > docs.debug("MEMORY", "doc")
    assert docs.client.type("doc") == "ReJSON-RL"


def test_arrays_of_numbers_take_the_precision_that_is_asked_for(docs):
    assert docs.set("doc", "$", {"v": [0.1, 2049, 1e-9], "mixed": [2049, "a"]}, fpha="FP16")
    assert json.dumps(docs.get("doc")) == '{"v": [0.1, 2048.0, 0.0], "mixed": [2049, "a"]}'


@pytest.mark.parametrize(
    ("command", "resp2", "resp3"),
    [
        ("JSON.TYPE doc $..n", ["integer", "number"], [["integer", "number"]]),
        ("JSON.TYPE doc", "object", ["object"]),
        ("JSON.TYPE absent", None, [None]),
        ("JSON.NUMINCRBY doc $.in.* 1", "[null,null,2.5]", [None, None, 2.5]),
        ("JSON.NUMPOWBY doc .n 62", str(2**62), [2**62]),
        (
            "JSON.RESP doc .in",
            ["{", "a", "text", "on", "true", "n", "1.5"],
            ["{", "a", "text", "on", "true", "n", 1.5],
        ),
        ("JSON.GET doc INDENT > NEWLINE | SPACE _ $.a", *["[|>[|>>1,|>>2|>]|]"] * 2),
        ("JSON.GET doc SPACE _ .n .n", *['{".n":_2}'] * 2),
    ],
)
def test_replies_on_the_wire(node, command, resp2, resp3):
    for protocol, expected in ((2, resp2), (3, resp3)):
        with node.connect(protocol=protocol) as client:
            client("JSON.SET", "doc", "$", json.dumps(NESTED))
            assert client(*command.split()) == expected


def test_bad_input_changes_nothing(node):
    complaints = {
        "JSON.SET doc $ {": "invalid JSON",
        "JSON.SET doc $[ 1": "invalid path",
        "JSON.SET doc $ 1 NX XX": "syntax error",
        "JSON.SET doc $.a[2] 1": "out of range",
        "JSON.SET doc $..nope 1": "wrong static path",
        "JSON.SET doc $ [1,70000] FPHA FP16": "out of range for FP16",
        "JSON.SET absent $.a 1": "created at the root",
        "JSON.SET string $ 1": "WRONGTYPE",
        "JSON.MSET doc $.n 5 absent $.a 1": "created at the root",
        "JSON.MSET doc $.n 5 doc $": "wrong number of arguments",
        "JSON.NUMMULTBY doc $..n 1e308": "not a number",
        "JSON.NUMINCRBY doc $..n 18446744073709551615": "overflow",
        "JSON.NUMINCRBY doc .a 1": "does not exist or not a number",
        "JSON.STRAPPEND doc $.in.a 1": "expected string",
        "JSON.ARRINSERT doc $.a 3 1": "out of bounds",
        "JSON.ARRAPPEND doc $.a 1 {": "invalid JSON",
        "JSON.ARRAPPEND absent $ 1": "key that doesn't exist",
        "JSON.STRLEN doc .a": "expected string but found array",
    }
    with node.connect() as client:
        client.pipeline([["FLUSHALL"], ["SET", "string", 1]])
        client("JSON.SET", "doc", "$", json.dumps(NESTED))
        replies = client.pipeline(command.split() for command in complaints)
        for (command, complaint), reply in zip(complaints.items(), replies, strict=True):
            assert isinstance(reply, ReplyError) and complaint in str(reply), command
        assert json.loads(client("JSON.GET", "doc")) == NESTED
        assert client("DBSIZE") == 2


def test_a_new_root_keeps_the_deadline(docs):
    docs.client.expire("doc", 1000)
    docs.set("doc", "$", 1)
    assert docs.client.ttl("doc") > 0
