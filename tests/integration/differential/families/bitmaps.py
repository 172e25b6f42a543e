from ..grammar import Family

FAMILY = Family(
    name="bitmaps",
    rules={
        "offset": "0 | 1 | 7 | 8 | 13 | 63 | 64 | 100 | 200 | 9000 | -1 | 4294967296",
        "place": "0 | 3 | 8 | 61 | 130 | #0 | #1 | #5 | #-1 | #4294967296",
        "kind": "u1 | u4 | u8 | i1 | i5 | i8 | i16 | u33 | u63 | i63 | i64 | i64 | (u64 | i0 | I8)",
        "number": "0 | 1 | -1 | 7 | -8 | 100 | 255 | -129 | 70000 | 9223372036854775807",
        "operation": """
            GET <kind> <place> | (SET | INCRBY) <kind> <place> <number>
            | INCRBY i64 0 <integer> | OVERFLOW (WRAP | SAT | FAIL)
        """,
        "edge": "<index> | <index> | 17 | 70 | -70",
        "bytes": lambda random: [random.choice([b"\0", b"\xff"]) * random.randrange(30)],
    },
    templates="""
        SET <key> (<value> | <bytes> | <bytes>)
        GET <key>
        DEL <key>
        SETBIT <key> <offset> (0 | 1)
        GETBIT <key> <offset>
        BITCOUNT <key> [<edge> <edge> [BYTE | BIT]]
        BITPOS <key> (0 | 1) [<edge> [<edge> [BYTE | BIT]]]
        BITOP (AND | OR | XOR) <key> {<key>}
        BITOP NOT <key> <key>
        BITFIELD <key> {<operation>}
        BITFIELD <key> OVERFLOW (SAT | FAIL) {<operation>}
        BITFIELD_RO <key> [{GET <kind> <place>}] [<operation>]
    """,
)
