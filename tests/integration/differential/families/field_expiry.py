from ..grammar import Family

FAMILY = Family(
    name="field_expiry",
    peer="redis",
    settings={"hash-max-listpack-entries": ("512", "0")},
    rules={
        "field": "a | b | c | d",
        "fields": "FIELDS (1 <field> | 2 <field> <field> | 4 a b c d)",
        "pairs": "FIELDS (1 <field> <value> | 2 (a | b) 1 (c | d) <value>)",
        "condition": "NX | XX | GT | LT",
        # A relative deadline is never compared with another: their order depends on the clock.
        "absolute": "EXAT (<unix_seconds> | 1) | PXAT (<unix_millis> | 70368744177664)",
        "deadline": "<absolute> | EX (<seconds> | 0) | PX <millis>",
    },
    templates="""
        HSET <key> {<field> <value>}
        HSET <key> a 1 b 2 c 3
        (HINCRBY | HINCRBYFLOAT) <key> <field> 2
        HEXPIREAT <key> (<unix_seconds> | 0) [<condition>] <fields> [[[<condition>]]]
        HPEXPIREAT <key> (<unix_millis> | 70368744177663 | 5) [<condition>] <fields>
        (HEXPIRE <key> (<seconds> | 0) | HPEXPIRE <key> <millis>) [NX | XX] <fields>
        (HTTL | HPTTL | HEXPIRETIME | HPEXPIRETIME) <key> <fields>
        HPERSIST <key> <fields>
        HGETDEL <key> <fields>
        HGETEX <key> [<deadline> | PERSIST] <fields> [[[<deadline> | PERSIST]]]
        HSETEX <key> [FNX | FXX] [<deadline> | KEEPTTL] <pairs> [[[<deadline> | FNX]]]
        HGETALL <key>
        = COPY <key> $key REPLACE ; HPEXPIRETIME $key FIELDS 4 a b c d
    """,
)
