from ..grammar import Family

FAMILY = Family(
    name="sets",
    sample="SADD $key {<value>}",
    settings={
        "set-max-intset-entries": ("512", "3"),
        "set-max-listpack-entries": ("128", "5", "0"),
    },
    rules={"member": "<index> | <integer> | a | b | <value>"},
    templates="""
        SADD <key> {<member>}
        SADD <key> {{<index> | <integer>}}
        SREM <key> {<member>}
        (SCARD | SMEMBERS) <key>
        SISMEMBER <key> <member>
        SMISMEMBER <key> {<member>}
        SMOVE <key> <key> <member>
        (SINTER | SUNION | SDIFF) {<key>}
        (SINTERSTORE | SUNIONSTORE | SDIFFSTORE) <key> {<key>}
        SINTERCARD (1 <key> | 2 <key> <key> | <count> <key> <key>) [LIMIT <count>]
        = SSCAN <key> (0 | junk) [MATCH (* | 1* | ?)] COUNT (1000 | 0)
        = SRANDMEMBER <key> [(<index> | 9223372036854775807 | -9223372036854775808) [[junk]]]
        = SPOP $key [<count> | 100 | 1 junk] ; SCARD $key ; DEL $key
        = DEL $key ; {SADD $key {<member>} ;} OBJECT ENCODING $key
    """,
)
