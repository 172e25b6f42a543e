"""Valid inputs for each target to start from, and words for it to insert.

Commands come from the differential test's grammar. The bytes of replies, snapshots and logs come
from real servers that have run them.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from tests.harness import ROOT, Lab, Server, encode
from tests.integration.differential.families import FAMILIES
from tests.integration.differential.grammar import Command, lines
from tests.integration.differential.sequence import expander, sample

NUMBERS = [b"%d" % (sign * 2**bits + step) for sign in (1, -1) for bits in (0, 31, 32, 53, 63, 64)
           for step in (-1, 0)] + [b"inf", b"-inf", b"nan", b"1e308", b"1e-308"]  # fmt: skip
RESP = [b"\r\n", b"*1\r\n", b"$-1\r\n", b"$0\r\n\r\n", b"%1\r\n", b"\\x00", *NUMBERS]
ADMIN = [
    "HELLO 3 SETNAME me\nCLIENT TRACKING ON BCAST PREFIX a\nSET a 1\nCLIENT TRACKINGINFO\nRESET",
    "CLIENT TRACKING ON OPTIN\nCLIENT CACHING YES\nGET a\nCLIENT LIST ID 1\nCLIENT KILL ID 2",
    "BLPOP a 0\nCLIENT UNBLOCK 1 ERROR\nCLIENT REPLY SKIP\nCLIENT PAUSE 10 WRITE\nSET a 1\nINFO",
    "ACL SETUSER u on >p ~a* %R~b &c +@all -get (+get ~z)\nACL GETUSER u\nAUTH u p\nGET a\nACL LOG",
    "ACL DRYRUN default set a 1\nACL GENPASS 16\nACL CAT read\nACL LIST\nACL DELUSER u",
    "CONFIG SET notify-keyspace-events KEA slowlog-log-slower-than 0\nSET a 1\nSLOWLOG GET 1",
    "COMMAND GETKEYS ZUNIONSTORE a 2 b c\nCOMMAND GETKEYSANDFLAGS SORT a STORE b\nCOMMAND INFO get",
    "MONITOR\nLATENCY HISTOGRAM get\nMEMORY USAGE a SAMPLES 1\nCONFIG GET max*\nLOLWUT",
    "SET a 1 PX 5\nHSET h f 1 g 2\nHPEXPIRE h 5 FIELDS 1 f\nBLPOP l 0.001\nGET a\nHGETALL h",
]
SENTINEL_CONF = b"""port 26379
peers a:1,[::1]:2
sentinel monitor cache 10.0.0.1 6379 2
sentinel auth-pass cache "a b"
sentinel myid 1
"""
USERS = b"user u on >p ~a* %R~b &c +@all -get +config|get (+get ~z)\n# note\nuser default off\n"


@dataclass
class Seeds:
    inputs: list[bytes]
    words: list[bytes] = field(default_factory=list)


def as_line(command: Command) -> bytes:
    def quoted(word: bytes) -> bytes:
        plain = word and all(32 < byte < 127 and byte not in b"\"'" for byte in word)
        return word if plain else b'"%b"' % b"".join(b"\\x%02x" % byte for byte in word[:70])

    return b" ".join(map(quoted, command))


def frame(kind: int, *fields: int | bytes) -> bytes:
    """A message of a replication connection."""
    body = b"".join(
        struct.pack("<Q", f) if isinstance(f, int) else struct.pack("<I", len(f)) + f
        for f in fields
    )
    return struct.pack("<BI", kind, len(body)) + body


class Nursery:
    """Has a method for each target. The first byte of most inputs is a choice for the target."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    @cached_property
    def _sequences(self) -> list[list[Command]]:
        """Each template after a value of its type, and after some other commands of its family."""
        random = Random(1)

        def sequences() -> Iterator[list[Command]]:
            for family in FAMILIES:
                templates, expand = lines(family.templates), expander(family, random).commands
                for template in templates:
                    chosen = [*random.choices(templates, k=5), template, template]
                    yield [*sample(family, random), *(c for t in chosen for c in expand(t))]

        return list(sequences())

    def _play(self, server: Server, sequence: list[Command]) -> list[bytes]:
        """Inside a transaction, nothing blocks."""
        allowed = [c for c in sequence if c[0].upper() not in (b"MULTI", b"EXEC", b"DISCARD")]
        replies = []
        with server.connect(protocol=3) as connection:
            for command in allowed:
                if b"SUBSCRIBE" in command[0].upper() or command[0].upper() in (b"QUIT", b"RESET"):
                    continue
                connection.pipeline([["MULTI"], command])
                connection.send("EXEC")
                replies.append(connection.read_raw())
        return replies

    def requests(self) -> Seeds:
        some = self._sequences[::10]
        resp = [b"\0" + b"".join(encode(*command) for command in each[:3]) for each in some]
        return Seeds(resp + [b"\5" + as_line(each[-1]) + b"\r\n" for each in some], RESP)

    def replies(self) -> Seeds:
        node = self._lab.node(appendonly=False)
        found = {reply for each in self._sequences[::4] for reply in self._play(node, each)}
        return Seeds([b"\3" + reply for reply in found], RESP)

    def rdb(self) -> Seeds:
        inputs = set()
        peers = [self._lab.peer(kind) for kind in ("debian", "redis72", "redis", "valkey")]
        for server in [self._lab.node(appendonly=False), *peers]:
            for number, sequence in enumerate(self._sequences[::3]):
                for kind in ("hash", "zset"):
                    server.call("CONFIG", "SET", f"{kind}-max-listpack-entries", number % 2 * 99)
                self._play(server, [[b"FLUSHALL"], *sequence])
                with server.connect(binary=True) as call:
                    inputs |= {call("DUMP", key)[:-8] for key in call("KEYS", "*")}
                    if number % 10 == 0:
                        call("SAVE")
                        inputs.add((server.dir / "dump.rdb").read_bytes())
        return Seeds(list(inputs), [b"\x80\xff\xff\xff\xff", b"\x81" + b"\xff" * 8, *NUMBERS])

    def stream(self) -> Seeds:
        node = self._lab.node()
        self._play(node, self._sequences[0])
        inputs = [b"\1" + path.read_bytes() for path in (node.dir / "appendonlydir").iterdir()]
        for number, sequence in enumerate(self._sequences):
            wrapped = [[b"MULTI"], *sequence, [b"EXEC"]] if number % 3 == 0 else sequence
            data = b"".join(encode(*command) for command in wrapped)
            inputs.append(b"\xfc" + data)
            if number % 20 == 0:
                inputs += [b"\x21" + data, b"\3#TS:1\r\n" + data]
        hello = frame(0, b"cluster", b"shard0", 1, b"id", 2, 6379, b"epoch", 9)
        frames = [hello, frame(1, b"no"), frame(2), frame(3, 0, 9, b"REDIS")]
        frames += [frame(4, 0, 1, 2, 3, b"*"), frame(5, 1, 2, 3, 4)]
        return Seeds([*inputs, b"\2" + b"".join(frames)], RESP)

    def archive(self) -> Seeds:
        scope = encode("PICKET", "SCOPE", "owns 0-99 db1") + encode("FLUSHALL")
        inputs = [b"\0" + b"".join(encode(*c) for c in s) + scope for s in self._sequences]
        inputs += [b"\1" + file for file in self.rdb().inputs if file.startswith(b"REDIS")]
        fixture = ROOT / "tests/integration/compatibility/archives/1/manifest"
        return Seeds([*inputs, b"\2" + bytes(48), b"\3" + fixture.read_bytes()], RESP)

    def config(self) -> Seeds:
        with self._lab.node(appendonly=False).connect(protocol=3, binary=True) as call:
            settings = call("CONFIG", "GET", "*")
        inputs = [b"\2" + SENTINEL_CONF, b"\3" + USERS, b"\0" + USERS]
        inputs += [b"\1user:\n  - u on +get\nsave: [1, 2]\ninclude: picket.yaml\n"]
        inputs += [b"\0%b %b\n" % (name, value or b'""') for name, value in settings.items()]
        inputs += [b"\1%b: '%b'\n" % pair for pair in settings.items()]
        return Seeds(inputs, [*settings, b"gb", b"\xef\xbb\xbf", b"\r\n", b"include ", *NUMBERS])

    def hyperloglog(self) -> Seeds:
        inputs = []
        with self._lab.node(appendonly=False).connect(binary=True) as call:
            for count in (0, 1, 10, 100, 1000, 10000):
                call("PFADD", count, *range(count))
                inputs += [choice + call("GET", count) for choice in (b"\1", b"\xff")]
        return Seeds(inputs, [b"\x7f\xff", b"\xff" * 8])

    def commands(self) -> Seeds:
        inputs = [b"\n".join(map(as_line, sequence)) for sequence in self._sequences]
        inputs += [text.encode() for text in ADMIN]
        words = {word for text in inputs for word in text.split() if word.isupper()}
        return Seeds(inputs, [b" %b " % word for word in (*words, *NUMBERS) if len(word) < 30])

    def json_path(self) -> Seeds:
        paths = ["$.a[0,-1,1:3:2]", "$..*", ".b.a", "b['c']", '$..["a","\\u0062"]', "$[?@.a.b]"]
        paths += ["$..[?(@ > 1 && !(@ == $.b.c) || @ =~ 't.*')]", "$.b[?match(@, 'a.+')]"]
        paths += ["$[?count(@.*) >= length(value(@..a))]", '$.x[::-1]\0{"x":[1e3,"\\n",{}]}']
        signs = ".. [? ] @ $ * == != <= =~ && || true null length( count( value( search("
        return Seeds([path.encode() for path in paths], [*signs.encode().split(), *NUMBERS])

    def lua(self) -> Seeds:
        values = ["1, -200, 2^40, 1.5, 'text', true", "{1, {a = {}}, 'b'}", "{map = {a = 1}}"]
        values += ["{set = {a = true}}, {double = 1.5}", "{err = 'e'}, {big_number = '1'}"]
        values += ["{verbatim_string = {format = 'txt', string = 's'}}"]
        inputs = [b"\1>bBhHi3I8!4dfxXc2sc0\n" + bytes(range(80)), b"\1<lLT=i\n" + bytes(40)]
        with self._lab.node(appendonly=False).connect(binary=True) as call:
            for value in values:
                packed = call("EVAL", f"return cmsgpack.pack({value})", 0)
                inputs += [choice + packed for choice in (b"\0", b"\4", b"\7")]
                inputs.append(b"\6" + call("EVAL", f"return cjson.encode({{{value}}})", 0))
        return Seeds(inputs, NUMBERS)
