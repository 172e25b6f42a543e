from ..grammar import Family

FAMILY = Family(
    name="strings",
    sample="SET $key <value>",
    rules={
        "lifetime": "EX <seconds> | PX <millis> | EXAT <unix_seconds> | PXAT <unix_millis>",
        "float": "0.5 | -1.25 | 3 | 1e3 | 10.5 | -0 | inf | nan | 1e5000 | 0x10 | .5 | 5. | +2",
        "text": "ohmytext | mynewtext | abcabcabc | cab | ''",
    },
    templates="""
        SET <key> <value>
        SET <key> <integer>
        SET <key> <value> [NX | XX] [GET] [<lifetime> | KEEPTTL]
        SET <key> <value> {NX | XX | GET | KEEPTTL | <lifetime>}
        = SET $key <value> (EXAT | PXAT) 1 [GET] ; EXISTS $key
        SETNX <key> <value>
        SETEX <key> <seconds> <value>
        PSETEX <key> <millis> <value>
        GET <key>
        GET $key ; PEXPIRETIME $key
        GETSET <key> <value>
        GETDEL <key>
        GETEX <key> [<lifetime> | PERSIST] [PERSIST | <lifetime>]
        = GETEX <key> (EXAT | PXAT) 1
        MGET {<key>}
        (MSET | MSETNX) {<key> <value>}
        APPEND <key> <value>
        STRLEN <key>
        (GETRANGE | SUBSTR) <key> <index> <index>
        SETRANGE <key> (0 | 1 | 5 | 40 | 1500 | -1 | 536870912) <value>
        (INCR | DECR) <key>
        (INCRBY | DECRBY) <key> <integer>
        INCRBYFLOAT <key> <float>
        SET <key> (<float> | <text>)
        LCS <key> <key> [LEN] [IDX] [MINMATCHLEN <count>] [WITHMATCHLEN]
    """,
)
