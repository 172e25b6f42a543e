"""Lua's memory has a budget of its own."""

import pytest

MB = 1 << 20
HOARD = """#!lua name=hoard
local kept = {}
redis.register_function{function_name = 'keep', flags = {'no-writes'}, callback = function(_, args)
  for i = 1, args[1] do kept[#kept + 1] = #kept .. ('x'):rep(2^20) end
end}"""


@pytest.fixture
def node(lab):
    return lab.node(save="", appendonly=False, maxmemory_scripts="16mb")


def test_what_lua_holds_is_shown_and_evicts_nothing(lab):
    node = lab.node(save="", appendonly=False, maxmemory_policy="allkeys-lru")
    client = node.connect()
    client("SET", "k", "v")
    client("CONFIG", "SET", "maxmemory", node.info()["used_memory"] + 8 * MB)
    client("FUNCTION", "LOAD", HOARD)
    client("FCALL", "keep", 0, 20)
    for number in range(200):
        client("SCRIPT", "LOAD", f"--{number}".ljust(100_000))
    client("SET", "other", "v")
    info = node.info()
    assert (info["evicted_keys"], client("DBSIZE")) == (0, 2)
    assert info["used_memory_vm_functions"] > 20 * MB
    assert info["used_memory_vm_eval"] > 200 * 100_000


@pytest.mark.parametrize(
    "script",
    [
        "return #('x'):rep(2^24)",
        "return #('x'):rep(2^62, 'abc')",
        "local t = {} for i = 1, 1e9 do t[i] = {} end",
        "local s = 'x' while true do s = s .. s end",
        "assert(load(function() return ('-'):rep(1000) end))",
        "cjson.decode('[' .. ('{},'):rep(1e6) .. '1]')",
        # Each coroutine needs room for its arguments before it runs.
        "local all, t = {}, {('x'):rep(7000):byte(1, -1)} for i = 1, 1e3 do "
        "all[i] = coroutine.create(function(...) coroutine.yield() end) end "
        "for i = 1, 1e3 do assert(coroutine.resume(all[i], unpack(t))) end",
    ],
)
def test_a_script_over_the_budget_only_fails(node, client, script):
    assert "not enough memory" in client.error("EVAL", script, 0)
    assert node.info()["used_memory_vm_eval"] < 16 * MB
    assert client("EVAL", "return #('x'):rep(2^22)", 0) == 4 * MB


def test_garbage_does_not_fail_a_script_that_fits(client):
    script = """local kept = {}
                for i = 1, 1e5 do kept[i] = {i} end
                for i = 1, 1e6 do kept[i % 1e5 + 1] = {i} end
                return collectgarbage() + collectgarbage('count') * 1024"""
    assert client("EVAL", script, 0) > 8 * MB


def test_the_budget_changes_at_once_and_functions_have_their_own(client):
    client("FUNCTION", "LOAD", HOARD)
    assert "maxmemory-scripts allows 16 MB" in client.error("FCALL", "keep", 0, 20)
    assert client("EVAL", "return #('x'):rep(2^22)", 0) == 4 * MB
    client("CONFIG", "SET", "maxmemory-scripts", "64mb")
    assert client("FCALL", "keep", 0, 20) is None


def test_cached_scripts_leave_room_to_run(node, client):
    replies = client.pipeline(("EVAL", f"return {number}", 0) for number in range(10_000))
    assert replies == list(range(10_000))
    assert node.info()["number_of_cached_scripts"] == 4096


def test_json_that_is_mostly_holes_is_refused(client):
    script = "local j = cjson.new() j.encode_sparse_array(false, 0) return j.encode{[2e9] = 1}"
    assert "too large" in client.error("EVAL", script, 0)
