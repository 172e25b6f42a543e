"""Which commands are refused, and in what words, beside Redis 8.8. The catalog names them all."""

import re
from contextlib import ExitStack, contextmanager
from itertools import product

import pytest

from tests.command_reference import command_table
from tests.harness import ReplyError, encode, wait_until

REFUSAL = re.compile(r"NOPERM|OOM|BUSY |NOREPLICAS|EXECABORT|ERR ACL failure|ERR .*not allowed")
PASS_ON = "return redis.pcall(unpack(ARGV))"
# The words that a command needs, beyond fillers, to name a key or to be harmless.
ARGUMENTS = {
    "failover": ["x"],
    "shutdown": ["x"],
    "xread": ["STREAMS", "x", "x"],
    "xreadgroup": ["GROUP", "x", "x", "STREAMS", "x", "x"],
}


def request_for(row):
    """Has enough words and names a key, but most fail on a filler once they are admitted."""
    name, arity, specs = row[0], abs(row[1]), row[8]
    words = name.split("|") + ARGUMENTS.get(name, [])
    words += ["x"] * (arity - len(words))
    for spec in specs:
        if spec["find_keys"]["type"] == "keynum":
            count_at = spec["begin_search"]["spec"]["index"]
            words[count_at : count_at + 2] = ["1", "x"]
    return words


def refusals_in(reply):
    if isinstance(reply, list):
        return [text for element in reply for text in refusals_in(element)]
    return [str(reply)] if isinstance(reply, ReplyError) and REFUSAL.match(str(reply)) else []


@contextmanager
def configured(server, name, value):
    server.call("CONFIG", "SET", name, value)
    yield
    server.call("CONFIG", "SET", name, 0)


@contextmanager
def restricted(server, rules):
    server.call("ACL", "SETUSER", "app", *rules.split())
    yield
    server.call("ACL", "SETUSER", "app", "+@all", "allkeys", "allchannels")


@contextmanager
def busy(server):
    with server.connect() as runner, server.connect() as other:
        runner.send("EVAL", "while true do end", 0)
        wait_until(lambda: refusals_in(other.pipeline([["PING"]])))
        try:
            yield
        finally:
            other("SCRIPT", "KILL")
        runner.read()


CIRCUMSTANCES = {
    "no commands": lambda server: restricted(server, "-@all +multi +exec +eval"),
    "other keys": lambda server: restricted(server, "resetkeys ~y resetchannels &y"),
    "reads only": lambda server: restricted(server, "resetkeys %R~*"),
    "writes only": lambda server: restricted(server, "resetkeys %W~*"),
    "out of memory": lambda server: configured(server, "maxmemory", 1),
    "too few replicas": lambda server: configured(server, "min-replicas-to-write", 9),
    "busy": busy,
}
APART = {
    "out of memory": {"subscribe", "psubscribe", "ssubscribe"},  # Admitted, as in Redis 7.2.
    "busy": {"script|kill"},  # It would end the circumstance.
}


def log_in(server):
    client = server.connect()
    client("AUTH", "app", "secret")
    return client


def alone(server, requests, circumstance):
    with circumstance:
        for request in requests:
            with log_in(server) as client:
                client.send(*request)
                # Not read(), since SYNC answers in a form of its own.
                line = client.socket.makefile(errors="replace").readline().strip()
            yield refusals_in(ReplyError(line[1:])) if line.startswith("-") else []


def in_a_transaction(server, requests, circumstance):
    with circumstance:
        for request in requests:
            with log_in(server) as client:
                client.send_raw(encode("MULTI") + encode(*request))
                replies = [client.read(), client.read()]
                if request != ["quit"]:
                    replies += client.pipeline([["EXEC"]])
            yield [refusals_in(reply) for reply in replies]


def queued_before(server, requests, circumstance):
    with ExitStack() as stack:
        clients = [stack.enter_context(log_in(server)) for _ in requests]
        queued = [
            client.pipeline([["MULTI"], request])[1] == "QUEUED"
            for client, request in zip(clients, requests, strict=True)
        ]
        with circumstance:
            for client, waits in zip(clients, queued, strict=True):
                yield refusals_in(client.pipeline([["EXEC"]])) if waits else None


def in_a_script(server, requests, circumstance):
    with log_in(server) as client, circumstance:
        yield from map(refusals_in, client.pipeline(["EVAL", PASS_ON, 0, *r] for r in requests))


@pytest.fixture(scope="module")
def servers(module_lab):
    settings = {"save": "", "busy_reply_threshold": 10, "enable_debug_command": "yes"}
    node = module_lab.node(appendonly=False, **settings)
    peer = module_lab.peer("redis", repl_diskless_sync=False, **settings)
    for server in (node, peer):
        server.call("ACL", "SETUSER", "app", "on", ">secret", "+@all", "allkeys", "allchannels")
    return node, peer


@pytest.fixture(scope="module")
def catalog(servers):
    ours, theirs = (command_table(server.connect(protocol=3)) for server in servers)
    containers = {name for name, row in ours.items() if row[9] and row[1] == -2}
    return {name: request_for(ours[name]) for name in sorted((ours.keys() & theirs) - containers)}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        *product(CIRCUMSTANCES, [alone, in_a_transaction, in_a_script]),
        *product(["out of memory", "too few replicas", "busy"], [queued_before]),
    ],
)
def test_the_same_commands_are_refused_in_the_same_words(servers, catalog, name, form):
    requests = [words for command, words in catalog.items() if command not in APART.get(name, ())]
    ours, theirs = (list(form(server, requests, CIRCUMSTANCES[name](server))) for server in servers)
    differences = [
        f"{' '.join(request)}\n  got    {got}\n  wanted {wanted}"
        for request, got, wanted in zip(requests, ours, theirs, strict=True)
        if got != wanted
    ]
    assert not differences, "\n".join(differences)
    assert len([verdict for verdict in ours if verdict and any(verdict)]) > 50


def test_where_the_manual_says_that_picket_differs(servers):
    node, _ = servers
    with log_in(node) as client:
        client.pipeline([["MULTI"], ["SET", "y", 1], ["SET", "x", 1]])
        with restricted(node, "resetkeys ~y"):
            assert client.error("EXEC").startswith("EXECABORT Transaction discarded because of: NO")
        with configured(node, "maxmemory", 1):
            assert client("SUBSCRIBE", "x") == ["subscribe", "x", 1]
