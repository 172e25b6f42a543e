"""Makes a whole test sequence from a seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from .families import FAMILIES
from .grammar import Command, Expander, Family, Rule, lines

ROUNDS = 10
STEPS_IN_ROUND = 30
WAITERS = 2

# Every deadline is either past or hours away, so no reply depends on how fast the test runs.
COMMON_RULES: dict[str, Rule] = {
    "value": "a | b | hello | '' | 1 | 10 | -7 | 3.5 | 007 | 'two words' | <bytes>",
    "bytes": lambda random: [random.randbytes(random.choice([1, 5, 20, 45, 70, 300, 1100]))],
    "integer": "0 | 1 | -1 | 5 | -12 | 1000 | 9223372036854775807 | -9223372036854775808",
    "index": "0 | 0 | 1 | 2 | 3 | 5 | 100 | -1 | -1 | -2 | -3 | -6 | -100",
    "count": "0 | 1 | 1 | 2 | 2 | 3 | 5 | -1",
    "seconds": "100000 | 200000",
    "millis": "300000000 | 400000000",
    "unix_seconds": "4000000000 | 4100000000",
    "unix_millis": "4000000000000 | 4200000000499 | 4200000000500",
    "sample": " | ".join(family.sample for family in FAMILIES if family.sample),
}

Step = list[Command]


@dataclass
class Round:
    """Other clients block in `waiters`, and then one client sends the steps."""

    waiters: list[Command]
    steps: list[Step]


@dataclass
class Script:
    settings: dict[str, str]
    rounds: list[Round]


def key_of(family: Family, number: int) -> bytes:
    """All keys share a slot, so that the same commands work on a cluster."""
    return f"{{k}}{family.name}{number}".encode()


def expander(family: Family, random: Random) -> Expander:
    def key(foreign: float) -> list[bytes]:
        if random.random() < foreign:
            return [key_of(random.choice([each for each in FAMILIES if each.sample]), 1)]
        return [key_of(family, random.choice([1, 1, 2, 2, 3]))]

    keys: dict[str, Rule] = {"key": lambda _: key(0.08), "any_key": lambda _: key(0.4)}
    return Expander(random, {**COMMON_RULES, **keys, **family.rules})


def sample(family: Family, random: Random) -> Step:
    rules = {**COMMON_RULES, **family.rules, "key": lambda _: [key_of(family, 1)]}
    return Expander(random, rules).commands("=" + family.sample)


def generate(families: Sequence[Family], seed: int) -> Script:
    random = Random(seed)

    def draw(family: Family, templates: str) -> Step:
        return expander(family, random).commands(random.choice(lines(templates)))

    def make_round() -> Round:
        blocking = [family for family in families if family.waiters]
        waiting = random.choices(blocking, k=WAITERS) if blocking else []
        acting = random.choices(families, k=STEPS_IN_ROUND)
        return Round(
            [draw(each, "=" + random.choice(lines(each.waiters)))[0] for each in waiting],
            [draw(each, each.templates) for each in acting],
        )

    settings = {
        name: random.choice(values) if family in families else values[0]
        for family in sorted(FAMILIES, key=lambda each: each in families)
        for name, values in family.settings.items()
    }
    sampled = [family for family in FAMILIES if family.sample]
    if families[0].peer == "valkey":
        # It describes a stream with fewer fields than Redis.
        sampled = [family for family in sampled if family.name != "streams"]
    samples = Round([], [sample(family, random) for family in sampled])
    return Script(settings, [samples, *(make_round() for _ in range(ROUNDS))])
