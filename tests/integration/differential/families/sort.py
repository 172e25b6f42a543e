from ..grammar import Family

FAMILY = Family(
    name="sort",
    rules={
        "number": "1 | 2 | 3 | 10 | -4 | 2.5 | 1e1 | ''",
        "limit": "LIMIT (<index> | <integer>) (<index> | <integer>)",
        "pattern": "'{k}w*' | '{k}h*->f' | '{k}h*->' | '{k}h*->none' | '{k}h*'",
        "gets": "[{GET (# | <pattern> | plain)}]",
        "ordered": "'{k}sort-list' | '{k}sort-sorted'",
        # Redis's SORT fails if an earlier command left errno at ERANGE. Reading a score clears it.
        "calm": "ZADD '{k}none' XX 0.5 none",
    },
    templates="""
        = DEL $key ; (RPUSH | SADD) $key {{<number>}} [[word | 1e999]]
        = DEL '{k}sort-list' ; RPUSH '{k}sort-list' {{<number>}}
        = ZADD '{k}sort-sorted' {<index> <number>}
        = SET ('{k}w1' | '{k}w2' | '{k}w3' | '{k}w10') (<number> | <number> | word)
        = HSET ('{k}h1' | '{k}h2' | '{k}h3' | '{k}h10') f <number>
        = <calm> ; (SORT | SORT_RO) <any_key> [<limit>] [ASC | DESC] [ALPHA] <gets>
        = <calm> ; SORT <key> [BY <pattern>] [<limit>] [DESC] <gets> [STORE <key>]
        = <calm> ; SORT <ordered> BY nosort [<limit>] [DESC] <gets> [STORE <key>]
        = <calm> ; SORT <key> BY nosort [DESC] STORE <key>
        = <calm> ; SORT '{k}sort-list' BY <pattern> ALPHA [DESC] <gets>
        SORT_RO '{k}sort-list' [<limit>] [DESC] ALPHA [STORE <key> | GET #]
    """,
)
