from random import Random

from ..grammar import Family


def some_id(random: Random) -> list[bytes]:
    return [b"%d-%d" % (random.randint(1, 4), random.randrange(8))]


FAMILY = Family(
    name="streams",
    sample="XADD $key 1-* f <value> ; XGROUP CREATE $key g1 0",
    settings={"stream-node-max-entries": ("100", "3", "1")},
    rules={
        "some_id": some_id,
        "odd_id": """
            0 | 0-0 | 0-* | - | + | '$' | > | 2- | -2 | 1-2-3 | +2 | 02-01 | 2-*
            | 18446744073709551616
        """,
        "id": "<some_id> | <some_id> | <some_id> | <some_id> | 1-0 | 1-1 | 2 | <odd_id>",
        "edge": "<id> | <id> | '(1-1' | '(2' | '(0-0' | '(-' | '(18446744073709551615'",
        "range": "- + | <edge> + | - <edge> | <edge> <edge>",
        "last_id": "18446744073709551615-18446744073709551615",
        "growing": "1-* | 2-* | 3-* | 4-*",
        "fields": "f <value> | f 1 | {(f | g) (1 | word)}",
        "trim": "(MAXLEN [= | ~] (<count> | 8 | 20) | MINID [= | ~] <id>) [[LIMIT <count>]]",
        "group": "g1 | g1 | g1 | g2",
        "consumer": "ann | bob | cy",
        "idle": "0 | 0 | -5 | 5000000",
        "claim_option": """
            IDLE (0 | 9000000) | TIME (1000 | -5 | <unix_millis>) | RETRYCOUNT <count> | FORCE
            | JUSTID | LASTID <id>
        """,
        "reading": "GROUP <group> <consumer> [COUNT <count>] [[NOACK]]",
    },
    # XDEL makes them look again here, but not in Redis. So their group is never moved back, and
    # their consumers are never deleted.
    waiters="""
        XREAD [COUNT 1] BLOCK 0 STREAMS <key> <key> ('$' | 3-2) '$'
        XREADGROUP GROUP g1 (bob | cy) [COUNT <count>] [[NOACK]] BLOCK 0 STREAMS <key> >
    """,
    templates="""
        = XADD <key> (1-* | 2-*) <fields> ; XADD <key> (2-* | 3-*) <fields>
        = XADD $key (1-* | 3-*) <fields> ; XADD $key (3-* | 4-*) <fields>
        = {XADD $key $growing <fields> ;}
        XADD <key> [NOMKSTREAM] [<trim>] (<id> | 4-*) f 1
        = XADD '{k}now' * <fields> ; DEL '{k}now'
        = XADD $key <last_id> f 1 ; XADD $key (* | 5-*) f 1 ; DEL $key
        XLEN <key>
        XRANGE <key> <range> [COUNT <count>]
        XREVRANGE <key> (+ - | <edge> <edge> | <edge> -) [COUNT <count>]
        XDEL <key> {<id>}
        XTRIM <key> <trim> [[[<trim>]]]
        XSETID <key> <id> [ENTRIESADDED (<count> | 50)] [MAXDELETEDID <id>]
        XREAD [COUNT <count>] [[[NOACK | GROUP g1 ann]]] STREAMS (<key> <id> | <key> <key> <id> 0)
        = XREAD BLOCK (1 | -1 | 0.5 | junk) STREAMS <key> <id>
        XGROUP CREATE <key> <group> (0 | '$' | <id>) [MKSTREAM] [[ENTRIESREAD <count>]]
        XGROUP CREATE <key> <group> 0 MKSTREAM
        XGROUP SETID <key> g2 (0 | '$' | <id>) [ENTRIESREAD <count>]
        = XGROUP SETID <key> g1 '$' [ENTRIESREAD <count>]
        XGROUP (DESTROY <key> <group> | CREATECONSUMER <key> <group> <consumer>)
        XGROUP DELCONSUMER <key> (g1 ann | g2 <consumer>)
        XREADGROUP <reading> STREAMS <key> >
        XREADGROUP <reading> STREAMS (<key> (0 | <id>) | <key> <key> (> | 0) >)
        = XREADGROUP <reading> BLOCK 1 STREAMS <key> (> | 0)
        XACK <key> <group> {<id>}
        XPENDING <key> <group> [[IDLE <idle>] <range> (<count> | 100) [<consumer>]]
        XCLAIM <key> <group> <consumer> <idle> {<some_id>} [{<claim_option>}]
        XAUTOCLAIM <key> <group> <consumer> <idle> (0 | <edge>) [COUNT <count>] [JUSTID]
        XINFO STREAM <key> [FULL [COUNT <count>]]
        XINFO (GROUPS <key> | CONSUMERS <key> <group>)
    """,
)
