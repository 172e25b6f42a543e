"""Turns templates, written much as commands are documented, into random commands.

    word         itself; 'in quotes' it may be empty or hold blanks and any of the signs below
    <name>       an expansion of the rule `name`
    $name        the same, but with one value for the whole template
    (a | b c)    one of the alternatives
    [a | b c]    one of the alternatives, or nothing
    {a | b c}    one to four times one of the alternatives
    ;            ends a command, when a template has several

Now and then a command is damaged: a word is dropped, doubled or replaced. A template that starts
with `=` is spared, because damage could make it block or depend on the clock.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from random import Random

Command = list[bytes]
Rule = str | Callable[[Random], list[bytes]]

DAMAGE_RATE = 0.12
# No small positive number is among these, so that damage never sets a deadline that falls
# inside a run.
JUNK = [b"", b"junk", b"0", b"-1", b"1.5", b" 1", b"9223372036854775807", b"99999999999999999999"]

_TOKEN = re.compile(r"'[^']*'|[()\[\]{}|;]|[^\s()\[\]{}|;]+")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Family:
    """The commands for one kind of value, or for one feature."""

    name: str
    #: One template a line. Repeat a line to make it more likely.
    templates: str
    #: Added to the common rules. `<key>` is mostly one of this family's keys.
    rules: Mapping[str, Rule] = field(default_factory=dict)
    #: A template that makes a value at `$key`, for other families to stumble on.
    sample: str = ""
    #: Blocking commands without a timeout. Other clients wait in these while the sequence runs.
    waiters: str = ""
    #: Each sequence runs with one value of each setting. The first is the default.
    settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The oldest server that has the commands: "redis72", "redis" (8.8) or "valkey". None if no
    #: peer has them, which leaves only the replica to compare with.
    peer: str | None = "redis72"

    @property
    def reference(self) -> str | None:
        """The server whose replies Picket's must equal."""
        return "redis" if self.peer == "redis72" else self.peer


@dataclass
class _Group:
    opener: str
    alternatives: list[list["_Group | str"]]


@cache
def _parse(template: str) -> _Group:
    stack = [_Group("(", [[]])]
    for token in _TOKEN.findall(template):
        if token in _CLOSERS:
            group = _Group(token, [[]])
            stack[-1].alternatives[-1].append(group)
            stack.append(group)
        elif token in _CLOSERS.values():
            if len(stack) == 1 or _CLOSERS[stack.pop().opener] != token:
                raise ValueError(f"unbalanced {token} in: {template}")
        elif token == "|":
            stack[-1].alternatives.append([])
        else:
            stack[-1].alternatives[-1].append(token)
    if len(stack) != 1:
        raise ValueError(f"unclosed {stack[-1].opener} in: {template}")
    return stack[0]


def lines(templates: str) -> list[str]:
    return [line.strip() for line in templates.splitlines() if line.strip()]


class Expander:
    """Expands templates under one set of rules."""

    def __init__(self, random: Random, rules: Mapping[str, Rule]) -> None:
        self._random = random
        self._rules = rules
        self._bound: dict[str, list[bytes | None]] = {}

    def commands(self, template: str) -> list[Command]:
        self._bound = {}
        commands: list[Command] = [[]]
        for word in self._words(_parse(template.removeprefix("="))):
            if word is None:
                commands.append([])
            else:
                commands[-1].append(word)
        commands = [command for command in commands if command]
        if not template.startswith("=") and self._random.random() < DAMAGE_RATE:
            self._damage(self._random.choice(commands))
        return commands

    def _words(self, node: _Group | str) -> list[bytes | None]:
        """None stands for the end of a command."""
        if isinstance(node, _Group):
            fewest, most = {"(": (1, 1), "[": (0, 1), "{": (1, 4)}[node.opener]
            return [
                word
                for _ in range(self._random.randint(fewest, most))
                for part in self._random.choice(node.alternatives)
                for word in self._words(part)
            ]
        if node == ";":
            return [None]
        if node.startswith("$") and node[1:] in self._rules:
            if node not in self._bound:
                self._bound[node] = self._rule(node[1:])
            return self._bound[node]
        if node.startswith("<") and node.endswith(">"):
            return self._rule(node[1:-1])
        return [node.strip("'").encode("latin-1")]

    def _rule(self, name: str) -> list[bytes | None]:
        rule = self._rules[name]
        return self._words(_parse(rule)) if isinstance(rule, str) else [*rule(self._random)]

    def _damage(self, command: Command) -> None:
        at = self._random.randint(1, len(command))
        word = command[at : at + 1]
        junk = self._random.choice(JUNK)
        command[at : at + 1] = self._random.choice(
            [[], word * 2, [junk], [junk], [junk, *word], [each.lower() for each in word]]
        )
