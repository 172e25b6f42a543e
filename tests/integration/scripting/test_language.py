"""Scripts give the results that they give in Redis, and keep what Picket has offered besides."""

import re
from random import Random

import pytest

from tests.harness.compare import assert_same_replies

from .programs import FAILURES, PREAMBLE, VALUES

NAMES = """
local names = {}
for name, value in pairs(_G) do
  if type(value) == 'table' and name ~= '_G' then
    for field in pairs(value) do names[#names + 1] = name .. '.' .. field end
  elseif name ~= '__redis__err__handler' then
    names[#names + 1] = name
  end
end
return names
"""


@pytest.fixture
def latest(lab):
    return lab.peer("redis")


def returning(values, *arguments):
    return ["EVAL", f"{PREAMBLE} return all({values})", 0, *arguments]


@pytest.mark.parametrize("library", VALUES)
def test_values_are_those_of_redis(node, latest, library):
    requests = [returning(line, "a") for line in VALUES[library].strip().splitlines()]
    assert_same_replies(node, latest, requests)
    # A mistake in a line would fail it on both sides alike.
    assert all(isinstance(reply, list) for reply in node.connect(binary=True).pipeline(requests))


def test_the_comparison_uses_everything_that_redis_has(latest):
    words = set(re.findall(r"[\w.]+", " ".join(VALUES.values())))
    unused = set(latest.call("EVAL", NAMES, 0)) - words
    assert unused == {"cmsgpack._COPYRIGHT", "cmsgpack._DESCRIPTION"}


def test_failures_are_those_of_redis(node, latest):
    scripts = [line.replace("|", "\n") for line in FAILURES.strip().splitlines()]
    assert_same_replies(node, latest, [["EVAL", script, 0] for script in scripts])


def random_json(chance, depth=0):
    kind = chance.choice("ao" if depth == 0 else "aosnnk" if depth < 3 else "snk")
    if kind in "ao":
        values = [random_json(chance, depth + 1) for _ in range(chance.randrange(6))]
        if kind == "a":
            return "[" + ", ".join(values) + "]"
        keys = ("".join(chance.choices("abcde_1", k=chance.randint(1, 31))) for _ in values)
        return "{" + ",".join(f'"{k}": {v}' for k, v in zip(keys, values, strict=True)) + "}"
    if kind == "s":
        parts = ["a", "é", "[", "]", "/", r"\\", r"\"", r"\n", r"\u0001", r"\u007f"]
        return '"' + "".join(chance.choices(parts, k=chance.randrange(5))) + '"'
    if kind == "n":
        return repr(
            round(chance.uniform(-9, 9), chance.randrange(17)) * 10 ** chance.randint(-8, 18)
        )
    return chance.choice(["true", "false", "null"])


def test_documents_are_encoded_as_in_redis(node, latest):
    script = """cjson.decode_array_with_array_mt(ARGV[2])
                local value = cjson.decode(ARGV[1])
                return {cjson.encode(value), cmsgpack.pack(value)}"""
    chance = Random(1)
    documents = [(random_json(chance), chance.choice(["on", "off"])) for _ in range(500)]
    assert_same_replies(node, latest, [["EVAL", script, 0, *words] for words in documents])


def test_a_job_that_two_processes_encode_is_one_member_of_a_set(lab):
    job = "{class = 'Mail', args = {1}, queue = 'q', retry = 3, jid = 'x', at = 5, %s = 1}"
    script = f"return cjson.encode({job % ('long_name' * 9)})"
    assert len({lab.node().call("EVAL", script, 0) for _ in range(4)}) == 1


def test_the_redis_table_has_valkeys_name_too(lab, node):
    library = (
        "#!lua name=l\nserver.register_function('f', function() return server.call('ping') end)"
    )
    scripts = ["return server.call('incr', 'n')", "return {server == redis, server.sha1hex('')}"]
    requests = [["EVAL", script, 0] for script in scripts]
    requests += [["FUNCTION", "LOAD", library], ["FCALL", "f", 0]]
    assert_same_replies(node, lab.peer("valkey"), requests)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("load('return 1 + ...')(2), load('return 4', 'name', 't', {})()", "3 4"),
        ("loadstring(('return 5'):gmatch('.'))()", "5"),
        ("xpcall(math.max, error, 1, 7, 3)", "true 7"),
        ("xpcall(error, string.upper, 'x', 0)", "false X"),
        ("string.rep('ab', 3, ', '), ('a'):rep(1, '-'), (''):rep(3, 0)", "ab, ab, ab a 00"),
        ("math.log(8, 2), math.log(0.25, 4)", "3 -1"),
        ("math.random(2^40, 2^40 + 1) >= 2^40, math.random(1e15) > 2^31", "true true"),
        ("('%s %5s %q'):format(nil, true, false)", 'nil  true "false"'),
        ("('%s%%'):format(setmetatable({}, {__tostring = function() return 'me' end}))", "me%"),
        ("('%s'):format(KEYS) == tostring(KEYS)", "true"),
        ("('table: %p'):format(KEYS) == tostring(KEYS), ('%p'):format(1)", "true NULL"),
        ("('%a %d %A %.1F'):format(1.5, 7, 2, 3)", "0x1.8p+0 7 0X1P+1 3.0"),
        ("coroutine.wrap(math.max)(1, 2)", "2"),
        ("coroutine.resume(coroutine.create(type), 1)", "true number"),
        ("collectgarbage('isrunning'), type(string.dump(show, true))", "true string"),
    ],
)  # fmt: skip
def test_what_later_versions_of_lua_added_works(client, values, expected):
    assert " ".join(client(*returning(values))) == expected
