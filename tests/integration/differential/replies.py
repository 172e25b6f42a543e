"""Replies with their RESP types kept, and the few ways in which two right ones may differ."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from io import BytesIO

from .grammar import Command


@dataclass(frozen=True, order=True)
class Reply:
    kind: str
    text: bytes = b""
    #: The keys and values of a map alternate.
    items: tuple["Reply", ...] = ()

    def __repr__(self) -> str:
        return f"{self.kind}{list(self.items) if self.items else repr(self.text)[2:-1]}"


def parse(raw: bytes) -> Reply:
    source = BytesIO(raw)

    def read() -> Reply:
        line = source.readline()[:-2]
        kind, text = chr(line[0]), line[1:]
        if kind in "$=" and text != b"-1":
            return Reply(kind, source.read(int(text) + 2)[:-2])
        if kind in "*~>%" and int(text) > 0:
            count = int(text) * (2 if kind == "%" else 1)
            return Reply(kind, items=tuple(read() for _ in range(count)))
        return Reply(kind, text if kind != "$" else b"(null)")

    return read()


Normaliser = Callable[[Reply], Reply]


def each(reply: Reply, change: Normaliser) -> Reply:
    return replace(reply, items=tuple(map(change, reply.items)))


def at(index: int, change: Normaliser) -> Normaliser:
    """Changes one element of an aggregate, if it has that many."""

    def normalise(reply: Reply) -> Reply:
        items = (change(item) if i == index else item for i, item in enumerate(reply.items))
        return replace(reply, items=tuple(items))

    return normalise


def unordered(reply: Reply) -> Reply:
    return replace(reply, items=tuple(sorted(reply.items)))


def unordered_pairs(reply: Reply) -> Reply:
    pairs = sorted(zip(reply.items[::2], reply.items[1::2], strict=True))
    return replace(reply, items=tuple(item for pair in pairs for item in pair))


def shape(reply: Reply) -> Reply:
    """Keeps types, lengths and nulls, for a reply that is random or private to one server."""
    if reply.items or reply.text == b"(null)" or reply.kind in "*~%":
        return each(reply, shape)
    return Reply(reply.kind, b"(any)")


def clock(reply: Reply) -> Reply:
    """Hides times that follow from the present moment. Tests set absolute ones beyond 2096."""
    moving = reply.kind == ":" and 0 <= int(reply.text) < 4_000_000_000_000
    fixed_seconds = reply.kind == ":" and 4_000_000_000 <= int(reply.text) < 5_000_000_000
    return shape(reply) if moving and not fixed_seconds else reply


def countdown(reply: Reply) -> Reply:
    return reply if reply.text.startswith(b"-") else shape(reply)


def stream_info(reply: Reply, ever_active: bool = True) -> Reply:
    """Hides when consumers were last seen, and the size of Redis's radix tree."""
    hidden: tuple[bytes, ...]
    hidden = (b"radix-tree-nodes", b"seen-time", b"active-time", b"idle", b"inactive")
    is_empty = reply.items[:2] == (Reply("$", b"length"), Reply(":", b"0"))
    if is_empty or not ever_active:
        # A copy packs a stream anew as it loads, and Redis may keep a block that a trim empties.
        hidden += (b"radix-tree-keys",)

    def fields() -> Iterator[Reply]:
        for name, item in zip((Reply(""), *reply.items), reply.items, strict=False):
            if name.text in hidden:
                yield countdown(item) if ever_active else shape(item)
            else:
                yield stream_info(item, ever_active)

    return replace(reply, items=tuple(fields()))


def delivery_times(reply: Reply) -> Reply:
    if reply.kind == ":" and len(reply.text) >= len("1000000000000"):
        return shape(reply)
    return each(reply, delivery_times)


def idle_times(reply: Reply) -> Reply:
    return each(reply, at(2, countdown))


def claimed_idle_times(reply: Reply) -> Reply:
    is_claimed_entry = [item.kind for item in reply.items] == list("$*::")
    return at(2, shape)(reply) if is_claimed_entry else each(reply, claimed_idle_times)


def coordinates(reply: Reply) -> Reply:
    """Redis now and then prints a seventeenth digit that the number does not need."""
    if re.fullmatch(rb"-?\d+\.\d{12,}(e-\d+)?", reply.text):
        return replace(reply, text=repr(float(reply.text)).encode())
    return each(reply, coordinates)


def array_info(reply: Reply) -> Reply:
    """After its first three fields, ARINFO describes each server's own layout."""
    names, values = reply.items[::2], reply.items[1::2]
    return replace(reply, items=(*names, *values[:3]))


# The first pattern that matches the start of a command, in upper case, applies.
NORMALISERS: list[tuple[str, Normaliser]] = [
    (r"KEYS|SMEMBERS|SINTER|SUNION|SDIFF|HKEYS|HVALS|PUBSUB (SHARD)?CHANNELS", unordered),
    (r"HGETALL", unordered_pairs),
    (r"SCAN|SSCAN|ZSCAN \S+ 0 NOSCORES", at(1, unordered)),
    (r"HSCAN|ZSCAN", at(1, unordered_pairs)),
    (r"RANDOMKEY|DUMP|OBJECT (IDLETIME|REFCOUNT)|XADD \S+ \*", shape),
    (r"SPOP|SRANDMEMBER|HRANDFIELD|ZRANDMEMBER", shape),
    (r"HP?TTL", lambda reply: each(reply, countdown)),
    (r"HP?EXPIRETIME", lambda reply: each(reply, clock)),
    (r"P?TTL", countdown),
    (r"P?EXPIRETIME", clock),
    (r"XINFO", lambda reply: delivery_times(stream_info(reply))),
    (r"XPENDING", idle_times),
    (r"XREADGROUP", claimed_idle_times),
    (r"ARINFO", array_info),
    (r"GEO(POS|RADIUS|SEARCH)\S*", coordinates),
]
# A script that is given one of these as its last argument returns that command's reply.
RELAYED_READS = (b"hgetall", b"smembers")


def normalised(command: Command, reply: Reply) -> Reply:
    if reply.kind == "-":
        # Redis quotes an argument only up to its first zero byte.
        return replace(reply, text=reply.text.partition(b"\0")[0])
    if re.match(rb"(?i)EVAL|FCALL", command[0]) and reply.items and command[-1] in RELAYED_READS:
        command = [command[-1]]
    words = b" ".join(command[:4]).decode("latin-1").upper()
    for pattern, normalise in NORMALISERS:
        if re.match(f"({pattern})( |$)", words):
            return normalise(reply)
    return reply
