from ..grammar import Family

FAMILY = Family(
    name="databases",
    rules={"db": "0 | 0 | 1 | 1 | 2 | 15 | 16 | -1"},
    waiters="BLPOP <any_key> <any_key> 0",
    templates="""
        = <sample>
        = <sample>
        = <sample>
        = <sample>
        SELECT <db>
        MOVE <any_key> <db>
        COPY <any_key> <any_key> [DB <db>] [REPLACE]
        SWAPDB <db> <db>
        EXPIREAT <any_key> <unix_seconds>
        (TYPE | EXPIRETIME) <any_key>
        DBSIZE
        KEYS *
        (FLUSHDB | FLUSHDB | FLUSHALL) [SYNC | ASYNC]
        (PING | ECHO) [<value>]
    """,
)
