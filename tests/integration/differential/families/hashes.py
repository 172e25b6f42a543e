from ..grammar import Family

FAMILY = Family(
    name="hashes",
    sample="HSET $key a <value> b 2",
    settings={
        "hash-max-listpack-entries": ("512", "4", "0"),
        "hash-max-listpack-value": ("64", "2000"),
    },
    rules={"field": "a | b | c | d | 1 | '' | <value>"},
    templates="""
        (HSET | HMSET) <key> {<field> <value>}
        HSET <key> <field> (<integer> | 1e4932 | inf)
        HSETNX <key> <field> <value>
        (HGET | HEXISTS | HSTRLEN) <key> <field>
        HMGET <key> {<field>}
        HDEL <key> {<field>}
        (HLEN | HKEYS | HVALS | HGETALL) <key>
        HINCRBY <key> <field> <integer>
        HINCRBYFLOAT <key> <field> (0.5 | -1.25 | 1e3 | 1e4932 | inf | nan | <integer>)
        = HSCAN <key> (0 | junk) [MATCH (* | a* | ?)] COUNT (1000 | 0)
        = HRANDFIELD <key> [(<index> | -9223372036854775808) [WITHVALUES | junk]]
        = HRANDFIELD <key> (9223372036854775807 | -9223372036854775807) WITHVALUES
        = DEL $key ; HSET $key {<field> <value>} ; HSET $key {<field> 1} ; OBJECT ENCODING $key
    """,
)
