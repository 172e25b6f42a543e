"""Every write command, with each of its keys in each state, leaves every copy the same."""

import itertools
import shutil
import time
from dataclasses import dataclass
from random import Random

import pytest

from tests.harness import wait_until

from .forms import LIBRARY, Form, Search, write_commands

HOUR = 3_600_000
SETTINGS = {"enable_debug_command": "yes", "save": "", "auto_aof_rewrite_percentage": 0}
STATES = [
    "absent",
    "live",
    "live with a deadline",
    "of the wrong type",
    "expired",
    "expired, of the wrong type",
    "with an expired field",
    "with only expired fields",
]
WAYS = {
    "alone": lambda command: [command],
    "in a MULTI": lambda command: [["MULTI"], command, ["EXEC"]],
    "in a script": lambda command: [["EVAL", "return redis.pcall(unpack(ARGV))", 0, *command]],
}
each_way = pytest.mark.parametrize("way", WAYS)


@dataclass
class Case:
    name: str
    form: Form
    states: tuple[str, ...]

    @property
    def keys(self):
        return [f"{self.name}:{n}" for n in range(len(self.states))]

    def __str__(self):
        return f"{self.form.on(self.name)} on a {self.form.sample}; its keys {self.states}"


class Commands:
    """The forms of every write command, and what it takes to put a key in each state."""

    def __init__(self, lab):
        scratch = lab.node(**SETTINGS)
        with lab.peer("redis").connect(protocol=3) as redis, scratch.connect(protocol=3) as picket:
            docs, catalog = redis.call("COMMAND", "DOCS"), picket.call("COMMAND")
        with scratch.connect(binary=True) as connection:
            search = Search(connection, docs, lab.node(appendonly=False).port)
            self.forms = {row[0]: search.forms_of(row) for row in write_commands(catalog)}
            self.payloads = search.payloads
            for state, fields in zip(STATES[-2:], (["a"], ["a", "b"]), strict=True):
                making = [["DEL", "k"], ["HSET", "k", "a", 1, "b", 2]]
                making += [["HPEXPIRE", "k", 1, "FIELDS", len(fields), *fields], ["DUMP", "k"]]
                self.payloads[state] = connection.pipeline([["MULTI"], *making, ["EXEC"]])[-1][-1]

    def with_keys(self):
        return [form for forms in self.forms.values() for form in forms if form.keys]

    def setup(self, case):
        for key, state in zip(case.keys, case.states, strict=True):
            sample = case.form.sample
            if "wrong type" in state:
                sample = "set" if sample == "list" else "list"
            ttl = 1 if state.startswith("expired") else HOUR if "deadline" in state else 0
            if state != "absent":
                yield ["RESTORE", key, ttl, self.payloads.get(state) or self.payloads[sample]]


@pytest.fixture(scope="module")
def commands(module_lab):
    return Commands(module_lab)


class Copies:
    """A primary on which nothing expires by itself, and all the ways to copy it."""

    def __init__(self, lab, **settings):
        self.lab = lab
        self.primary = lab.node(**SETTINGS | settings, audit_period_milliseconds=5)
        self.primary.call("DEBUG", "SET-ACTIVE-EXPIRE", 0)
        self.replicas = {}
        self.add_replica("a replica")

    def run(self, commands):
        with self.primary.connect(binary=True) as connection:
            return connection.pipeline(commands)

    def prepare(self, setup):
        assert set(self.run(setup)) <= {"OK"}
        expired = time.time() + 0.003
        wait_until(lambda: time.time() > expired)
        self.add_replica("a replica that was refilled just before")

    def add_replica(self, name):
        replica = self.lab.node(**SETTINGS, appendonly=False)
        replica.call("REPLICAOF", "127.0.0.1", self.primary.port)
        wait_until(lambda: "installed a snapshot" in replica.log(), name)
        self.replicas[name] = replica

    def restart_from_log(self):
        """As the replica of nobody, so that it expires nothing either."""
        node = self.lab.node(**SETTINGS, start=False)
        shutil.copytree(self.primary.dir, node.dir, dirs_exist_ok=True)
        return node.start(replicaof=["127.0.0.1", self.lab.ports.take()])

    def assert_equal(self, cases):
        copies = {"a restart from the log": self.restart_from_log()}
        self.add_replica("a replica that was refilled afterwards")
        for name, copy in (self.replicas | copies).items():
            self.assert_equals(name, copy, cases)

    def assert_equals(self, name, copy, cases):
        def offset(node):
            return node.info("replication")["master_repl_offset"]

        def differences():
            return copy.info("stats")["copy_differences"]

        wait_until(lambda: offset(copy) == offset(self.primary) or differences(), name)
        assert differences() == 0, f"{name}: {copy.log_tail()}"
        assert contents(copy) == contents(self.primary), f"{name}: {self.culprit(copy, cases)}"

    def culprit(self, copy, cases):
        asking = [["DEBUG", "DIGEST-VALUE", *case.keys] for case in cases]
        with copy.connect() as connection:
            answers = zip(cases, self.run(asking), connection.pipeline(asking), strict=True)
        return next((case for case, ours, theirs in answers if ours != theirs), "another key")


def contents(node):
    return node.call("DEBUG", "DIGEST"), node.call("FUNCTION", "LIST")


def test_each_write_command_has_forms_that_write(commands):
    assert len(commands.forms) > 100
    assert [name for name, forms in commands.forms.items() if not forms] == []


@each_way
def test_with_keys_in_every_state(lab, commands, way):
    cases = []
    for form in commands.with_keys():
        combinations = list(itertools.product(STATES, repeat=form.keys))
        if form.keys > 2:
            combinations = Random(len(cases)).sample(combinations, len(STATES) ** 2)
        cases += [Case(str(len(cases) + n), form, s) for n, s in enumerate(combinations)]
    print(f"{len(cases)} cases, from {len(commands.with_keys())} forms")
    copies = Copies(lab)
    copies.prepare(step for case in cases for step in commands.setup(case))
    copies.run(step for case in cases for step in WAYS[way](case.form.on(case.name)))
    assert copies.primary.info("stats")["expired_keys"] > len(cases) / 10
    copies.assert_equal(cases)


@each_way
def test_with_each_key_about_to_be_evicted(lab, commands, way):
    ballast = 512 << 10
    cases = []
    for form in [forms[0] for forms in commands.forms.values() if forms[0].keys]:
        for victim in range(form.keys):
            states = ["live with a deadline" if n == victim else "live" for n in range(form.keys)]
            cases.append(Case(str(len(cases)), form, tuple(states)))
    copies = Copies(lab, maxmemory_policy="volatile-ttl", maxmemory_samples=64)
    with copies.primary.connect(binary=True) as connection:
        for case in cases:
            # The key goes first and the ballast next, which leaves room for the command to run.
            filling = [["SETRANGE", "ballast", ballast, "x"], ["PEXPIRE", "ballast", 2 * HOUR]]
            connection.pipeline([*commands.setup(case), *filling])
            limit = copies.primary.info("memory")["used_memory"] - ballast // 2
            steps = WAYS[way](case.form.on(case.name))
            connection.pipeline(
                [["CONFIG", "SET", "maxmemory", limit], *steps, ["CONFIG", "SET", "maxmemory", 0]]
            )
    assert copies.primary.info("stats")["evicted_keys"] > 1.5 * len(cases)
    copies.assert_equal(cases)


def test_commands_without_keys_beside_keys_in_every_state(lab, commands):
    copies = Copies(lab)
    forms = [form for forms in commands.forms.values() for form in forms if not form.keys]
    for n, (form, way) in enumerate(itertools.product(forms, WAYS.values())):
        beside = Case(str(n), Form((), "hash"), tuple(STATES))
        copies.run([*commands.setup(beside), ["FUNCTION", "LOAD", "REPLACE", LIBRARY]])
        copies.run(way(form.on(beside.name)))
        copies.assert_equals(f"a replica, after {form}", copies.replicas["a replica"], [beside])
    copies.assert_equal([])
