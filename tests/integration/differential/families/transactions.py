from ..grammar import Family

FAMILY = Family(
    name="transactions",
    rules={
        "plain": """
            SET <key> <value> | INCR <key> | GET <key> | DEL <key> | RPUSH <key> <value>
            | LPOP <key> | RENAME <key> <key> | EXPIREAT <key> (1 | <unix_seconds>) | PERSIST <key>
            | SETNX <key> 1 | SADD <key> 1 | PUBLISH channel <value> | PING | <sample>
        """,
        "odd": """
            MULTI | WATCH <key> | UNWATCH | GET | NOSUCH <value> | OBJECT junk | FLUSHDB
            | BLPOP <key> 0 | XREAD BLOCK 0 STREAMS <key> '$' | EVAL 'return 1' 0
        """,
        "queued": "<plain> | <plain> | <plain> | <plain> | <odd>",
    },
    waiters="BLPOP <key> <key> 0",
    templates="""
        = MULTI ; {<queued> ;} EXEC
        = MULTI ; [<queued> ;] (EXEC | DISCARD)
        = WATCH {<key>} ; [<plain> ;] [UNWATCH ;] MULTI ; {<plain> ;} EXEC
        = MULTI ; <plain> ; EXEC junk ; DISCARD
        = <plain>
        WATCH {<key>}
        UNWATCH
        (EXEC | DISCARD)
    """,
)
