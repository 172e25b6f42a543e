from ..grammar import Family

FAMILY = Family(
    name="keys",
    rules={
        "condition": "NX | XX | GT | LT",
        "past": "0 | -1 | -9223372036854775808",
        "pattern": r"* | *1 | *s?1 | '*[12]' | '*[^1]' | '*[a-k]*' | '\{k*' | '*[' | ''",
        "type": "string | list | set | zset | hash | stream | STRING",
    },
    # Relative deadlines differ by the moment when each server ran the command, so only absolute
    # ones, which lie far beyond them, are set under GT and LT.
    templates="""
        = <sample>
        = <sample>
        = <sample>
        (DEL | UNLINK) <any_key> [<any_key>]
        (EXISTS | TOUCH) {<any_key>}
        TYPE <any_key>
        (RENAME | RENAMENX) <any_key> <any_key>
        COPY <any_key> <any_key> [REPLACE]
        EXPIRE <any_key> (<seconds> | <past>) [NX | XX]
        PEXPIRE <any_key> (<millis> | <past>) [NX | XX]
        EXPIREAT <any_key> (<unix_seconds> | <past> | 1) [<condition>] [<condition>]
        PEXPIREAT <any_key> (<unix_millis> | <past> | 1) [<condition>] [<condition>]
        (TTL | PTTL | EXPIRETIME | PEXPIRETIME) <any_key>
        PERSIST <any_key>
        KEYS <pattern>
        = SCAN 0 COUNT 1000000 [MATCH <pattern>] [TYPE <type>]
        = SCAN (junk | 0 COUNT (0 | -1 | junk) | 0 MATCH | 0 junk 1)
        RANDOMKEY
        DBSIZE
        OBJECT (REFCOUNT | IDLETIME | FREQ | junk) <any_key>
        DUMP <any_key>
        RESTORE <any_key> (0 | -1 | junk) junk [REPLACE] [ABSTTL] [IDLETIME <count> | FREQ <count>]
    """,
)
