from random import Random

from ..grammar import Family

HEADER = b"HYLL\1" + bytes(10) + b"\x80"


def elements(random: Random) -> list[bytes]:
    return [b"%d" % random.randrange(10**6) for _ in range(random.choice([5, 50, 400]))]


def damaged(random: Random) -> list[bytes]:
    return [random.choice([HEADER[:9], b"HYLL" + bytes(40), b"HYLL\2" + bytes(20)])]


# GET compares the stored bytes, so both forms must be Redis's to the bit.
FAMILY = Family(
    name="hyperloglog",
    rules={"elements": elements, "damaged": damaged, "cut_short": lambda _: [HEADER + b"\x05"]},
    settings={"hll-sparse-max-bytes": ("3000", "100", "16000")},
    templates="""
        PFADD <key> [{<value>}]
        PFADD <key> <elements>
        PFADD <key> <elements>
        PFCOUNT <key>
        PFCOUNT {<key>}
        PFMERGE <key> [{<key>}]
        GET <key>
        GET <key>
        (DEL <key> | SET <key> <damaged> | EXPIREAT <key> <unix_seconds>)
        = SET $key <cut_short> ; (PFCOUNT $key | PFADD $key a | PFMERGE $key) ; DEL $key
    """,
)
