from ..grammar import Family

FAMILY = Family(
    name="lists",
    sample="RPUSH $key {<value>}",
    settings={"list-max-listpack-size": ("-2", "-1", "1", "4")},
    rules={
        "element": "a | b | c | 1 | <value>",
        "side": "LEFT | RIGHT",
        "keys": "1 <key> | 2 <key> <key> | <count> <key> <key>",
        "timeout": "0.001 | 0.001 | -1 | junk | 1e30",
    },
    waiters="""
        (BLPOP | BRPOP) {<key>} 0
        BLMOVE <key> <key> <side> <side> 0
        BRPOPLPUSH <key> <key> 0
        BLMPOP 0 2 <key> <key> <side> COUNT 3
    """,
    templates="""
        (LPUSH | RPUSH) <key> {<element>}
        (LPUSH | RPUSH) <key> {{<element>}}
        (LPUSHX | RPUSHX) <key> {<element>}
        (LPOP | RPOP) <key> [<count>]
        LLEN <key>
        LINDEX <key> (<index> | <integer>)
        LRANGE <key> (<index> | <integer>) (<index> | <integer>)
        = LSET <key> (<index> | junk) <element>
        LINSERT <key> (BEFORE | AFTER) <element> <element>
        LREM <key> (<index> | <integer>) <element>
        LTRIM <key> (0 | 1 | <index>) (-2 | <index> | <integer>)
        LPOS <key> <element> [{RANK (<index> | <integer>) | COUNT <count> | MAXLEN <count>}]
        LMOVE <key> <key> <side> <side>
        RPOPLPUSH <key> <key>
        LMPOP <keys> <side> [COUNT <count>]
        = (BLPOP | BRPOP) {<key>} <timeout>
        = (BLMOVE <key> <key> (<side> | junk) <side> | BRPOPLPUSH <key> <key>) <timeout>
        = BLMPOP <timeout> <keys> <side> [COUNT <count>]
        = MULTI ; BLPOP <key> 0 ; BLMOVE <key> <key> LEFT LEFT 0 ; BLMPOP 0 1 <key> LEFT ; EXEC
        = DEL '{k}unawaited' ; RPUSH '{k}unawaited' {{a}} ; OBJECT ENCODING '{k}unawaited'
    """,
)
