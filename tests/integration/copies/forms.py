"""Finds forms of every write command that change data, with no list of commands or options.

The commands come from Picket's catalog and their grammar from Redis's COMMAND DOCS. Random
sentences of that grammar are tried on a scratch node, and those that change its data are kept.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from tests.harness import Connection
from tests.harness.resp import Word

Command = list[Word]
Grammar = list[dict[str, Any]]

ATTEMPTS = 100
TRIALS_OF_LIKE_FORMS = 12
CHANGES = re.compile(rb"rdb_changes_since_last_save:(\d+)")
LIBRARY = "#!lua name=a\nredis.register_function('a', function() return 1 end)"

#: By the ACL category of the commands that work on each. Whatever has a name is called a or b.
SAMPLES: dict[str, str] = {
    "string": "SET k 10",
    "list": "RPUSH k a b 1 2",
    "array": "ARINSERT k a b 1 2",
    "set": "SADD k a b 1 2",
    "sortedset": "ZADD k 1 a 1 b 2 1 3 2",
    "geo": "GEOADD k 1 1 a 2 2 b",
    "hash": "HSET k a 1 b 2 1 3; HPEXPIRE k 36000000 FIELDS 1 b",
    "hyperloglog": "PFADD k a b",
    "stream": "XADD k 1-1 a 1; XADD k 2-1 a 2; XADD k 3-1 a 3; XGROUP CREATE k a 0; "
    "XREADGROUP GROUP a a COUNT 2 STREAMS k >",
    "bloom": "BF.ADD k a",
    "json": 'JSON.SET k $ {"a":[1,2,3],"b":"text","c":true,"d":2}',
    "cuckoo": "CF.INSERT k CAPACITY 4 ITEMS a a b c d e",
    "cms": "CMS.INITBYDIM k 4 2; CMS.INCRBY k a 1",
    "topk": "TOPK.RESERVE k 2 2 2 0.9; TOPK.ADD k a b",
    "tdigest": "TDIGEST.CREATE k COMPRESSION 1; TDIGEST.ADD k 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15",
}

#: What follows the first key of some commands that Redis has only in a module, by a pattern for
#: their names. Each is a name in WORDS, or "key".
MODULE_ARGUMENTS = {
    "json.arrinsert": "path integer json",
    "json.arrtrim": "path integer integer",
    "json.mset": "path json key path json",
    "json.(arrpop|clear|del|forget|toggle)": "path",
    "json.": "path json",
    "cf.loadchunk": "iterator string",
    "cf.del": "string",
    "cms.initbyprob": "fraction fraction",
    "(cms|tdigest).merge": "numkeys key",
}

#: By an argument's token, name or type, whichever comes first.
WORDS: dict[str, list[Word]] = {
    "string": ["a", "a", "b", "new", 0, 1, 2, -1, "-", "+", "[a"],
    "integer": [0, 1, 1, 2, -1, 1000],
    "double": [1, 2, 0.5, 1000],
    "unix-time": [1, 4_000_000_000, 4_000_000_000_000],
    "pattern": ["#", "nosort"],
    "id": ["1-1", "2-1", "9-1", "0", ">"],
    "last-id": ["9-1"],
    "stream-id": ["1-1"],
    "value": ["a", "a", "b", "new", 0, 1, 2, 10, 10],
    "group": ["a"],
    "encoding": ["u8", "i4"],
    "timeout": [0.001, 1000],
    "BLOCK": [1],
    "function-code": [LIBRARY],
    "path": ["$", "$.*", "$.*", "$.new"],
    "json": [2, '"more"', '{"a":null}'],
    "iterator": [2],
    "fraction": [0.1],
}


@dataclass(frozen=True)
class Key:
    """Stands for a form's n-th key."""

    n: int


@dataclass(frozen=True)
class Form:
    words: tuple[Word | Key, ...]
    #: The sample on which it writes.
    sample: str

    @property
    def keys(self) -> int:
        return len({word for word in self.words if isinstance(word, Key)})

    def on(self, prefix: str) -> Command:
        return [f"{prefix}:{w.n}" if isinstance(w, Key) else w for w in self.words]

    def traits(self) -> frozenset[object]:
        """What sets it apart from other forms of its command."""
        options = {w for w in self.words if isinstance(w, str) and w.isupper()}
        mentions = sum(isinstance(word, Key) for word in self.words)
        return frozenset({*options, self.sample, (self.keys, mentions)})


def dump_samples(scratch: Connection) -> dict[str, bytes]:
    """`scratch` must be binary, here and below."""
    payloads = {}
    for name, text in SAMPLES.items():
        steps = [step.split() for step in f"DEL k; {text}; DUMP k".split("; ")]
        payloads[name] = scratch.pipeline(steps)[-1]
    return payloads


def write_commands(catalog: Sequence[Any]) -> Iterator[Any]:
    """`catalog` is the reply to COMMAND. Scripts are left out, since every form runs in one.

    So is PICKET PIECE, which only moves and mirrors send.
    """
    for row in catalog:
        if row[0] == "picket|piece":
            continue
        yield from write_commands(row[9])
        changes_a_key = any("RW" in spec["flags"] for spec in row[8])
        if "write" in row[2] or (changes_a_key and "@scripting" not in row[6]):
            yield row


class Sentence:
    """One random reading of a grammar."""

    def __init__(self, random: Random, words: Mapping[str, list[Word]]) -> None:
        self._random = random
        self._words = words
        self._repeats = random.choice([1, 1, 2])
        self._one_key = random.random() < 0.1
        self._keys = 0

    def of(self, grammar: Grammar) -> Iterator[Word | Key]:
        for argument in grammar:
            flags = argument.get("flags", [])
            if "optional" in flags and self._random.random() < 0.7:
                continue
            for repeat in range(self._repeats if "multiple" in flags else 1):
                if "token" in argument and (repeat == 0 or "multiple_token" in flags):
                    yield "" if argument["token"] == '""' else argument["token"]
                yield from self._value(argument)

    def _value(self, argument: dict[str, Any]) -> Iterator[Word | Key]:
        name, kind = argument["name"], argument["type"]
        if kind == "block":
            yield from self.of(argument["arguments"])
        elif kind == "oneof":
            yield from self.of([self._random.choice(argument["arguments"])])
        elif kind == "key":
            yield Key(0 if self._one_key else self._keys)
            self._keys += 1
        elif name.startswith("num"):
            yield self._repeats
        elif name == "timeout":
            yield self._words[name][kind == "integer"]
        elif kind != "pure-token":
            known = next(k for k in (argument.get("token", ""), name, kind) if k in self._words)
            yield self._random.choice(self._words[known])


def guessed_grammar(name: str, arity: int) -> Grammar:
    """For a command that Redis has only in a module: a key, and then mostly anything."""
    if known := [words for names, words in MODULE_ARGUMENTS.items() if re.match(names, name)]:
        return [{"name": word, "type": word} for word in ["key", *known[0].split()]]
    anything = {"name": "anything", "type": "string"}
    more = [anything | {"flags": ["optional"]}] if arity < 0 else []
    return [{"name": "key", "type": "key"}, *[anything] * (abs(arity) - 2), *more]


class Search:
    def __init__(self, scratch: Connection, docs: Mapping[str, Any], other_port: int) -> None:
        """`other_port` is that of a server to which keys may be migrated."""
        self._scratch = scratch
        self._docs = docs
        self.payloads = dump_samples(scratch)
        scratch.call("FUNCTION", "LOAD", LIBRARY)
        self._words: dict[str, list[Word]] = WORDS | {
            "anything": ["new", 1, 5, 10, 3600, 0.1, "ITEMS"],
            "host": ["127.0.0.1"],
            "port": [other_port],
            "serialized-value": [*self.payloads.values(), *[scratch.call("FUNCTION", "DUMP")] * 3],
        }

    def forms_of(self, row: Sequence[Any]) -> list[Form]:
        """Enough forms to show each option and each type with which the command writes."""
        name, arity, categories = row[0], row[1], row[6]
        docs = self._docs.get(name.partition("|")[0], {})
        docs = docs.get("subcommands", {}).get(name, docs)
        grammar = docs.get("arguments", []) if docs else guessed_grammar(name, arity)
        samples = [s for s in SAMPLES if f"@{s}" in categories and s != "string"] or list(SAMPLES)
        if {"@string", "@bitmap"} & set(categories):
            samples = ["string"]
        # What an earlier command has left in other databases would stand in the way of MOVE.
        self._scratch.call("FLUSHALL")
        random = Random(name)
        tried = [
            Form(
                (*name.split("|"), *Sentence(random, self._words).of(grammar)),
                random.choice(samples),
            )
            for _ in range(ATTEMPTS * (1 + len(grammar) // 3))
        ]
        kept: list[Form] = []
        seen: set[object] = set()
        trials: Counter[frozenset[object]] = Counter()
        for form in dict.fromkeys(tried):
            trials[form.traits()] += 1
            if kept and trials[form.traits()] > TRIALS_OF_LIKE_FORMS:
                continue
            # A form that only ever deletes its destination cannot stand for one that makes it.
            shown = set(itertools.product(form.traits(), self._writes(form)))
            if not shown <= seen:
                kept.append(form)
                seen |= shown
        return kept

    def _writes(self, form: Form) -> Iterator[str]:
        """Names the situations in which it changes data."""
        keys = range(form.keys)
        situations = {"all live": keys, "first absent": keys[1:], "last absent": keys[:-1]}
        for situation, present in list(situations.items())[: form.keys + 1]:
            payload = self.payloads[form.sample]
            setup: list[Command] = [["DEL", *(f"trial:{n}" for n in range(form.keys + 1))]]
            setup += [["RESTORE", f"trial:{n}", 36_000_000, payload] for n in present]
            setup += [] if form.keys else [["FUNCTION", "LOAD", "REPLACE", LIBRARY]]
            count: Command = ["INFO", "persistence"]
            *_, before, reply, after = self._scratch.pipeline(
                [*setup, count, form.on("trial"), count]
            )
            if CHANGES.findall(before) != CHANGES.findall(after):
                yield situation
            elif re.search("syntax|wrong number|not an? (integer|valid)", str(reply)):
                return
