from ..grammar import Family

FAMILY = Family(
    name="stream_references",
    peer="redis",
    rules={
        "id": lambda random: [b"1-%d" % random.randrange(14)],
        "ids": "IDS (1 <id> | 2 <id> <id> | 4 <id> <id> <id> <id>)",
        "references": "KEEPREF | DELREF | ACKED | ACKED",
        "group": "g1 | g1 | g2",
        "trim": "MAXLEN [=] (<count> | 8) | MINID <id>",
        "claim": "CLAIM (5000000 | 5000000 | -1)",
        # Entries that were delivered in the same millisecond come in no set order.
        "long_ago": "1-1 TIME 3000 | 1-2 TIME 1000 | 1-3 TIME 2000",
        # After an id from the far future, those that the clock would give are known.
        "once": "'{k}once'",
        "ahead": "9999999999999-*",
        "request": "IDMP (p | q) (a | b | c) | IDMPAUTO (p | q)",
    },
    templates="""
        = {XADD $key 1-* f <value> ;} XGROUP CREATE $key <group> 0
        = {XADD $key 1-* f 1 ;} XREADGROUP GROUP <group> (ann | bob) COUNT 3 STREAMS $key >
        = XREADGROUP GROUP <group> (ann | '') STREAMS <key> >
        XADD <key> [<references>] <trim> 1-* f 1
        XTRIM <key> <trim> <references>
        XACK <key> <group> {<id>}
        XDELEX <key> [<references>] <ids>
        XACKDEL <key> <group> [<references>] <ids>
        XNACK <key> <group> (SILENT | FAIL | FATAL) <ids> [RETRYCOUNT <count>] [FORCE]
        XNACK <key> g1 FAIL <ids>
        = XCLAIM <key> <group> cy 0 <long_ago> JUSTID
        = XREADGROUP GROUP <group> cy [COUNT 2] <claim> [NOACK] STREAMS <key> (> | > | 0)
        = XAUTOCLAIM <key> <group> cy 5000000 0 COUNT 1
        = XPENDING <key> <group> [[IDLE 5000000] - + 100]
        XREAD [COUNT 2] STREAMS (<key> + | <key> <key> + +)
        = XINFO (STREAM <key> [FULL] | GROUPS <key>)
        = XGROUP DELCONSUMER <key> <group> (ann | '')
        = [[DEL <key>]] ; COPY <key> <key> REPLACE
        = XADD <once> <ahead> f 1 ; {XADD <once> <request> * {(f | g) (1 | 2)} ;} XLEN <once>
        = XADD <once> (IDMP p a <ahead> | IDMP '' a * | IDMP p '' * | IDMPAUTO '' *) f 1
        XCFGSET <once> [IDMP-DURATION (100 | 5000 | 86401)] [IDMP-MAXSIZE (100 | 2 | 0)]
        = XCFGSET <once> IDMP-MAXSIZE 100 ; XIDMPRECORD <once> r (a | b | '') 9999999999999-1
        = XINFO STREAM <once>
    """,
)
