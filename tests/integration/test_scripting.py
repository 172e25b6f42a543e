"""Lua scripts and functions."""

# The tables hold one request a line.
# ruff: noqa: E501

import hashlib
from random import Random

import pytest

from tests.harness import ReplyError, wait_until
from tests.harness.compare import assert_same_replies, requests_in

VALUES = r"""
return {KEYS, ARGV, _VERSION}
return {true, false, 1.9, -1.9, 'a', {}, {{1}}, {err='E x'}, {ok='a\nb'}}
return {1, nil, 2}
return {{double=1.5}, {big_number='12'}, {map={a=1}}, {set={a=1}}, redis.call}
return {verbatim_string={format='md', string='a'}}
redis.setresp(3) return {true, false, redis.call('get', 'nope') == nil}
redis.call('hset', 'h', 'a', 1) return {redis.call('hgetall', 'h'), redis.call('get', 'nope')}
redis.setresp(3) return {redis.call('hgetall', 'h'), redis.call('smembers', 'nope')}
redis.setresp(3) redis.call('zadd', 'z', 1.5, 'a') return redis.call('zscore', 'z', 'a')
redis.setresp(3) return redis.call('info', 'nope')
local r = {} for i, n in ipairs{1.5, 1e15, 1e17, 1e19, 0.1} do r[i] = redis.call('echo', n) end return r
return {redis.call('ping'), redis.call('blpop', 'nope', 0), redis.call('xread', 'streams', 'x', 0)}
redis.call('select', 1) return redis.call('set', 'elsewhere', 1)
return redis.call('exists', 'elsewhere')
return {pcall(redis.call, 'incr', 'h')}
return {xpcall(function() redis.call('incr', 'h') end, type)}
return {redis.error_reply('x'), redis.error_reply('-X y'), redis.error_reply(), redis.status_reply('a')}
return {redis.sha1hex(''), redis.replicate_commands(), redis.REPL_ALL, redis.LOG_WARNING}
return {bit.tohex(bit.bxor(255, 15)), math.mod(7, 4), table.getn{1, 2}, ('a'):rep(2), tostring(1e15)}
local n = 0 for _ in pairs(bit) do n = n + 1 end return {n, type(redis), rawget(_G, 'nope')}
return {coroutine.wrap(function(a) coroutine.yield(redis.call('echo', a)) end)('x')}
return {loadstring('return KEYS[1]')(), loadstring(string.dump(function() end)) == nil}
return {cjson.encode({}), cjson.encode{1/3, 'a/b', {k=true}}, cjson.decode('[1,null,"x"]')[3]}
return cmsgpack.pack(1, -1, 300, -300, 1.5, 0.1, 2^40, {}, {a=1}, {[2]=1}, 1/0, true, type, ('x'):rep(40))
return {cmsgpack.unpack(cmsgpack.pack({1, {'a', -70000}}, 'b', false))}
return {{cmsgpack.unpack_one('\1\2')}, {cmsgpack.unpack_one('\1\2', 1)}, {cmsgpack.unpack_limit('\1\2\3', 2)}}
local a = {} a[1] = a return cmsgpack.pack(a)
return {struct.pack('>bHi3lc2sxf<d', -1, 2, -3, 4, 'abc', 'd', 1, 2), struct.pack('!bd', 1, 1), struct.size('!4bi')}
return {struct.unpack('bc0s>hI3', '\2abcd\0\255\254\255\0\1')}
"""

ERRORS = r"""
return +
error('x')
error({err='MY x'})
error()
return x
return io.open
x = 1
redis.call = 1
string.rep = 1
rawset(_G, 'a', 1)
setmetatable(_G, {})
getmetatable('').__index = 1
getmetatable(_G).__index = 1
table.insert(redis, 1)
return redis.call()
return redis.pcall()
return redis.call('nope')
return redis.call('get')
return redis.call('get', {})
return redis.call('multi')
return redis.call('eval', 'return 1', 0)
return redis.call('incrby', 'a', 'x')
return redis.pcall('incrby', 'a', 'x')
return {err='x'}
redis.sha1hex()
redis.setresp(4)
redis.log(9, 'x')
redis.set_repl(9)
redis.acl_check_cmd('nope')
cjson.decode('{')
cmsgpack.unpack('\145')
cmsgpack.unpack('\219\255\255\255\255')
cmsgpack.unpack('\193')
cmsgpack.unpack_one('\1\2', 5)
struct.unpack('i', 'a')
struct.unpack('b', 'a', 0)
struct.pack('y')
struct.pack('i99', 1)
struct.size('s')
#!lua
#!foo|return 1
#!lua x=1|return 1
#!lua flags=x|return 1
#!lua flags=no-writes|redis.call('set', 'a', 1)
#!lua flags=|local function f()|  redis.call('nope')|end|f()
"""

SCRIPT_COMMANDS = """
    eval 'return 1' -1
    eval 'return 1' 1
    eval 'return 1' x
    evalsha abc 0
    script load 'return 1'
    script load +
    evalsha E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0
    evalsha_ro e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0
    script exists e0e1f9fabfc9d4800c877a703b823ac0578ff8db nope
    script flush x
    script flush async
    evalsha e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0
    script kill
    script debug no
    script debug x
    eval_ro 'redis.call("del", "a")' 0
    eval_ro 'redis.call("publish", "a", "b")' 0
    eval_ro '#!lua|return 1' 0
    multi
    eval 'return redis.call("incr", "n")' 0
    eval 'error("x")' 0
    exec
    config set maxmemory 1
    eval 'redis.call("set", "a", 1)' 0
    eval 'redis.call("del", "n") return redis.call("set", "a", 1)' 0
    eval '#!lua|return 1' 0
    eval '#!lua flags=allow-oom|return redis.call("set", "a", 1)' 0
    eval '#!lua flags=no-writes|return 1' 0
"""

FUNCTION_COMMANDS = """
    function load x
    function load '#!lua'
    function load '#!lua|'
    function load '#!x name=a|'
    function load '#!lua name=a name=b|'
    function load '#!lua foo=b|'
    function load '#!lua name=a-b|'
    function load '#!lua name=l|'
    function load '#!lua name=l|+'
    function load '#!lua name=l|redis.call("ping")'
    function load '#!lua name=l|local r = math.random()'
    function load '#!lua name=l|x = 1'
    function load '#!lua name=l|redis.register_function()'
    function load '#!lua name=l|redis.register_function("a")'
    function load '#!lua name=l|redis.register_function("a", 2)'
    function load '#!lua name=l|redis.register_function("a-b", function() end)'
    function load '#!lua name=l|redis.register_function{function_name="a"}'
    function load '#!lua name=l|redis.register_function{callback=1}'
    function load '#!lua name=l|redis.register_function{flags={"x"}}'
    function load '#!lua name=l|redis.register_function{x=1}'
    function load '#!lua name=l|redis.register_function("f", function(k, a) redis.call(unpack(a)) end)'
    function load '#!lua name=l|'
    function load x '#!lua name=l|'
    function load '#!lua name=m|redis.register_function("f", function() end)'
    function load replace '#!lua name=l|+'
    fcall F 0 ping
    fcall f 0 nope
    fcall f x
    fcall f 1
    fcall nope 0
    fcall_ro f 0
    function load '#!lua name=m|redis.register_function{function_name="g", description="d", flags={"no-writes"}, callback=function(k, a) return {k, a} end}'
    fcall_ro g 1 key arg
    function list libraryname m withcode
    function list x
    function list libraryname
    function stats
    function delete x
    function delete l
    fcall f 0
    function restore x
    function restore x y
    function kill
    function flush x
    function flush
    function list
"""

LIBRARY = "#!lua name=lib\nredis.register_function('bump', function(k) return redis.call('incr', k[1]) end)"


def with_line_ends(requests):
    """A "|" in the tables above stands for a line end."""
    return [[str(word).replace("|", "\n") for word in request] for request in requests]


@pytest.mark.parametrize("protocol", [2, 3])
def test_replies_and_errors_are_those_of_redis(node, reference, protocol):
    scripts = [["eval", line, 1, "key", "arg"] for line in (VALUES + ERRORS).splitlines() if line]
    requests = scripts + requests_in(FUNCTION_COMMANDS + SCRIPT_COMMANDS)
    assert_same_replies(node, reference, with_line_ends(requests), protocol)


PATTERN_PARTS = [
    *"aabb..**++--??(())^$[]%1 \0",
    *["%a", "%d", "%s", "%W", "%z", "%p", "%.", "%g", "%1", "%2", "%0", "()", "(.-)", "(a*)"],
    *["[ab]", "[^a]", "[]a]", "[a-c1]", "[%d-]", "[^%s%]]", "%b()", "%baa", "%f[%w]", "%f[%z]"],
]
PATTERN_CALLS = """
local subject, pattern, template, n = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local function all_matches()
  local found = {}
  for first, second in string.gmatch(subject, pattern) do found[#found + 1] = {first, second} end
  return found
end
local listed, matches = pcall(all_matches)
return {{pcall(string.find, subject, pattern)}, {pcall(string.find, subject, pattern, n)},
        {pcall(string.find, subject, pattern, n, true)}, {pcall(string.match, subject, pattern, n)},
        {pcall(string.gsub, subject, pattern, template)},
        {pcall(string.gsub, subject, pattern, {a = 7, b = false, ab = {}}, n)},
        {pcall(string.gsub, subject, pattern, function(_, second) return second end)},
        listed and matches}
"""


def test_patterns_match_as_in_redis(node, reference):
    chance = Random(1)

    def text(parts, longest):
        return "".join(chance.choices(parts, k=chance.randint(0, longest)))

    def request():
        words = text("aaabb1 ()].\0", 10), text(PATTERN_PARTS, 5), text("x%%012", 3)
        return ["EVAL", PATTERN_CALLS, 0, *words, chance.randint(-4, 12)]

    assert_same_replies(node, reference, [request() for _ in range(5000)])


def test_an_error_loses_its_last_line_ends_as_in_redis(node, reference):
    texts = ["a\n", "a\r\n\r\n", "a\nb\n"]
    scripts = ["return {err = ARGV[1]}", "return {{err = ARGV[1]}}", "return {ok = ARGV[1]}"]
    scripts += ["return redis.error_reply(ARGV[1])"]
    requests = [["EVAL", script, 0, text] for script in scripts for text in texts]
    requests += [r for text in texts for r in (["EXPIRE", "k", 1, text], ["CLIENT", text], [text])]
    assert_same_replies(node, reference, requests)


def test_function_dumps_go_both_ways(node, reference):
    ours, theirs = node.connect(binary=True), reference.connect(binary=True)
    theirs("FUNCTION", "LOAD", LIBRARY)
    dump = theirs("FUNCTION", "DUMP")
    ours("FUNCTION", "RESTORE", dump)
    assert ours.error("FUNCTION", "RESTORE", dump) == "ERR Library lib already exists"
    ours("FUNCTION", "RESTORE", dump, "REPLACE")
    theirs("FUNCTION", "RESTORE", ours("FUNCTION", "DUMP"), "FLUSH")
    assert ours("FCALL", "bump", 1, "n") == theirs("FCALL", "bump", 1, "n") == 1


def test_scripts_see_only_the_documented_globals(client):
    names = client("EVAL", "local r = {} for k in pairs(_G) do r[#r + 1] = k end return r", 0)
    assert " ".join(sorted(names)) == (
        "ARGV KEYS _G _VERSION assert bit cjson cmsgpack collectgarbage coroutine error gcinfo "
        "getmetatable ipairs load loadstring math next os pairs pcall rawequal rawget rawset redis "
        "select server setmetatable string struct table tonumber tostring type unpack xpcall"
    )


@pytest.mark.parametrize(
    "script",
    [
        "local _, behind = pairs(_G) behind.tonumber = nil",
        "local _, behind = pairs(string) behind.rep = nil",
        "table.foreach(_G, function(k, v) v.rep = nil end)",
        "getmetatable('').__index.rep = nil",
        "getmetatable(string).__index.rep = nil",
        "getmetatable(_G).__index.tonumber = nil",
        "for _, v in next, getmetatable('') do v.rep = nil end",
        "rawset(rawget(_G, 'string'), 'rep', false)",
    ],
)
def test_a_script_cannot_change_what_the_next_one_sees(client, script):
    client.pipeline([["EVAL", script, 0]])
    assert client("EVAL", "return ('a'):rep(tonumber('2'))", 0) == "aa"


def test_an_error_that_is_no_text_only_fails_the_script(client):
    assert "unknown error" in client.error("EVAL", "error({})", 0)
    assert client("EVAL", "return 1", 0) == 1


def wait_busy(client):
    wait_until(lambda: str(client.pipeline([["PING"]])[0]).startswith("BUSY"))


@pytest.mark.parametrize(
    "script",
    [
        "while true do end",
        "while true do pcall(function() while true do redis.call('ping') end end) end",
        "local function spin() while true do end end while true do xpcall(spin, spin) end",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "while true do pcall(tostring, setmetatable({}, {__tostring = tostring})) end",
        "local function f(n) if n > 0 then for i = 1, 9 do coroutine.wrap(f)(n - 1) end end end f(50)",
        "table.insert({}, -2^31, 1)",
        "load(os.clock)",
        "local t = {} for i = 1, 15 do t = {t, t, t, t, t} end cmsgpack.pack(t)",
        "while true do pcall(string.find, ('a'):rep(1000), ('.-'):rep(20) .. 'b') end",
        "string.gsub(('a'):rep(100), ('a?'):rep(100) .. 'b', '')",
    ],
)
def test_an_endless_script_can_be_killed(node, client, script):
    client("CONFIG", "SET", "busy-reply-threshold", 10)
    runner = node.connect()
    runner.send("EVAL", script, 0)
    wait_busy(client)
    assert client.error("FUNCTION", "KILL").startswith("BUSY")
    assert client("SCRIPT", "KILL") == "OK"
    assert str(runner.read()).startswith("ERR Script killed by user")
    assert runner("EVAL", "return 1", 0) == 1


def test_a_node_outlives_a_script_that_keeps_it_busy_for_long(node, client):
    client("CONFIG", "SET", "busy-reply-threshold", 1)
    runner = node.connect()
    runner.send("EVAL", "while true do end", 0)
    wait_busy(client)
    for _ in range(300):
        assert client.error("GET", "k").startswith("BUSY")
    assert client("SCRIPT", "KILL") == "OK"
    assert str(runner.read()).startswith("ERR Script killed by user")
    assert node.call("PING") == "PONG"


def test_an_endless_function_is_reported_and_killed(node, client):
    client("CONFIG", "SET", "busy-reply-threshold", 10)
    assert "timeout" in client.error("FUNCTION", "LOAD", "#!lua name=a\nwhile true do end")
    body = "#!lua name=a\nredis.register_function('spin', function() while true do end end)"
    client("FUNCTION", "LOAD", body)
    runner = node.connect()
    runner.send("FCALL", "spin", 0)
    wait_busy(client)
    assert client("FUNCTION", "STATS")[1][:4] == ["name", "spin", "command", ["FCALL", "spin", "0"]]
    client("FUNCTION", "KILL")
    assert isinstance(runner.read(), ReplyError)


def test_a_script_that_has_written_leaves_nothing_if_it_or_its_node_is_stopped(lab):
    node = lab.node(busy_reply_threshold=10)
    client, runner = node.connect(), node.connect()
    client("SET", "k", "before")
    script = "redis.call('set', 'k', 'half') while true do end"
    runner.send("EVAL", script, 0)
    wait_busy(client)
    client("SCRIPT", "KILL")
    assert "killed" in str(runner.read()) and client("GET", "k") == "before"
    runner.send("EVAL", script, 0)
    wait_busy(client)
    client.send("SHUTDOWN", "NOSAVE")
    assert node.wait_exit() == 0
    assert node.start().call("GET", "k") == "before"


@pytest.mark.parametrize("snapshot", [False, True])
def test_effects_scripts_and_libraries_outlive_a_crash(lab, snapshot):
    node = lab.node(save="")
    script = "redis.call('select', 2) return redis.call('incrby', 'n', math.random(1e9))"
    drawn = node.call("EVAL", script, 0)
    node.call("FUNCTION", "LOAD", LIBRARY)
    if snapshot:
        node.call("SAVE")
    client = node.restart(kill=True).connect()
    assert client("SCRIPT", "EXISTS", hashlib.sha1(script.encode()).hexdigest()) == [1]
    client("SELECT", 2)
    assert client("FCALL", "bump", 1, "n") == drawn + 1


def test_scripts_and_libraries_work_after_a_failover(lab):
    cluster = lab.cluster(1, sentinels=1, proxies=0)
    primary, [replica] = cluster.primary("shard0"), cluster.replicas("shard0")
    sha = primary.call("SCRIPT", "LOAD", "return redis.call('incrby', KEYS[1], math.random(1e9))")
    drawn = primary.call("EVALSHA", sha, 1, "n")
    primary.call("FUNCTION", "LOAD", LIBRARY)
    assert replica.connect().error("FCALL", "bump", 1, "n").startswith("READONLY")
    primary.kill()
    assert wait_until(lambda: replica.call("FCALL", "bump", 1, "n")) == drawn + 1
    assert replica.call("EVALSHA", sha, 1, "n") > drawn + 1


def test_a_script_with_flags_keeps_to_one_slot(lab):
    cluster = lab.cluster(1, replicas=0, sentinels=1, proxies=0, node={"cluster_enabled": True})
    client = cluster.primary("shard0").connect()
    body = "\nreturn redis.call('exists', 'other')"
    assert "same slot" in client.error("EVAL", "#!lua" + body, 1, "declared")
    assert client("EVAL", "#!lua" + body, 1, "{other}:declared") == 0
    assert client("EVAL", "#!lua flags=allow-cross-slot-keys" + body, 1, "declared") == 0
    assert "no-cluster" in client.error("EVAL", "#!lua flags=no-cluster" + body, 0)
