"""Source that an earlier release stored, and that Lua 5.1 does not compile, is kept.

The fixture is the folder of a node of release 0.1.0, which ran Lua on LuaJIT. It was given SET k v,
library("saved"), script("saved") and WORKING; then SAVE; then library("logged"), script("logged")
and SET last v; and was killed.
"""

import hashlib

import pytest

from tests.harness import run, wait_until

from .make_fixture import FIXTURES

WORKING = "#!lua name=working\nredis.register_function('answer', function() return 42 end)"


def script(name):
    return f"goto last ::last:: return '{name}'"


def library(name):
    return f"#!lua name={name}\nredis.register_function('{name}', function() {script(name)} end)"


@pytest.fixture
def upgraded(lab):
    node = lab.node(save="", start=False)
    node.dir.mkdir(parents=True, exist_ok=True)
    run("tar", "--no-same-owner", "-xf", FIXTURES / "scripts/goto.tar.xz", "-C", node.dir)
    return node.start()


def assert_kept(node):
    client = node.connect(protocol=3)
    assert client("MGET", "k", "last") == ["v", "v"]
    listed = {entry["library_name"]: entry for entry in client("FUNCTION", "LIST", "WITHCODE")}
    assert "error" not in listed["working"]
    for name in ("saved", "logged"):
        assert (listed[name]["library_code"], listed[name]["functions"]) == (library(name), [])
        assert "near 'last'" in listed[name]["error"]
        sha = hashlib.sha1(script(name).encode()).hexdigest()
        assert client("SCRIPT", "EXISTS", sha) == [1]
        assert "Error compiling script" in client.error("EVALSHA", sha, 0)
    info = node.info()
    assert (info["number_of_broken_libraries"], info["number_of_broken_scripts"]) == (2, 2)
    assert "the stored library saved is kept" in node.log()
    assert "replayed" not in "".join(line for line in node.log().splitlines() if "fail" in line)


def test_it_is_listed_and_reported_and_outlives_a_snapshot(upgraded):
    assert_kept(upgraded)
    assert upgraded.call("FCALL", "answer", 0) == 42
    assert "does not load" in upgraded.connect().error("FCALL", "saved", 0)
    upgraded.call("SAVE")
    assert_kept(upgraded.restart(kill=True))


def test_it_reaches_a_replica(lab, upgraded):
    replica = lab.node(save="")
    replica.call("REPLICAOF", upgraded.host, upgraded.port)
    wait_until(lambda: replica.call("GET", "last"))
    assert_kept(replica)


def test_it_can_be_replaced_or_deleted_but_not_added(upgraded):
    client = upgraded.connect()
    assert "Error compiling" in client.error("FUNCTION", "LOAD", library("new"))
    assert "Error compiling" in client.error("SCRIPT", "LOAD", script("saved"))
    client("FUNCTION", "LOAD", "REPLACE", library("saved").replace("goto last ::last::", ""))
    client("FUNCTION", "DELETE", "logged")
    assert client("FCALL", "saved", 0) == "saved"
    assert upgraded.info()["number_of_broken_libraries"] == 0
