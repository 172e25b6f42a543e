from ..grammar import Family

FAMILY = Family(
    name="sorted_sets",
    sample="ZADD $key 1 a 2.5 <value>",
    settings={"zset-max-listpack-entries": ("128", "4", "0")},
    rules={
        "member": "a | b | c | d | e | 1 | <value>",
        "score": "<index> | <index> | 1.5 | -0.1 | 1e100 | inf | -inf | 9007199254740993",
        "bound": "<score> | -inf | +inf | '(1' | '(0' | '(-inf' | '(' | '' | 1e999 | nan",
        "by_score": "-inf +inf | +inf -inf | <bound> <bound>",
        "edge": "- | + | '[a' | '(a' | '[c' | '(d' | '[' | '(' | '[hello' | a | +a",
        "by_member": "- + | + - | <edge> <edge>",
        # Ranges of members are defined only where all scores are equal.
        "words": "'{k}words'",
        "limit": "LIMIT (<count> | <integer>) (<count> | <integer>)",
        "operands": "1 <any_key> | 2 <key> <key> | 3 <key> <key> <key> | <count> <key> <key>",
        "weight": "1 | 2 | -1 | 0.5 | inf",
        "mixing": "[WEIGHTS <weight> <weight>] [AGGREGATE (SUM | MIN | MAX)]",
        "timeout": "0.001 | 0.001 | -1 | junk",
    },
    waiters="""
        (BZPOPMIN | BZPOPMAX) {<key>} 0
        BZMPOP 0 2 <key> <key> (MIN | MAX) COUNT 2
    """,
    templates="""
        ZADD <key> {{<score> <member>}}
        ZADD <key> {<score> <member>}
        ZADD <key> [{NX | XX | GT | LT | CH}] {<score> <member>}
        ZADD <key> [NX | XX | GT | LT] INCR <score> <member>
        ZINCRBY <key> <score> <member>
        ZREM <key> {<member>}
        (ZCARD <key> | ZSCORE <key> <member> | ZMSCORE <key> {<member>})
        (ZRANK | ZREVRANK) <key> <member> [WITHSCORE]
        (ZRANGE | ZREVRANGE) <key> <index> (<index> | <integer>) [[REV | <limit>]] [WITHSCORES]
        (ZRANGEBYSCORE | ZREVRANGEBYSCORE) <key> <by_score> [<limit>] [WITHSCORES]
        ZRANGE <key> <by_score> BYSCORE [REV] [<limit>] [WITHSCORES]
        ZRANGESTORE <key> <key> (<index> <index> | <by_score> BYSCORE [<limit>]) [REV]
        (ZCOUNT | ZREMRANGEBYSCORE) <key> <by_score>
        ZREMRANGEBYRANK <key> <index> <index>
        = ZADD <words> {{0 <member>}}
        (ZRANGEBYLEX | ZREVRANGEBYLEX) <words> <by_member> [<limit>] [[[WITHSCORES]]]
        (ZRANGE | ZRANGESTORE <key>) <words> <by_member> BYLEX [REV] [<limit>]
        (ZLEXCOUNT | ZREMRANGEBYLEX) <words> <by_member>
        (ZUNION | ZINTER | ZDIFF) <operands> <mixing> [WITHSCORES]
        (ZUNIONSTORE | ZINTERSTORE | ZDIFFSTORE) <key> <operands> <mixing>
        ZINTERCARD <operands> [LIMIT <count>]
        (ZPOPMIN | ZPOPMAX) <key> [<count>]
        ZMPOP <operands> (MIN | MAX) [COUNT <count>]
        = (BZPOPMIN | BZPOPMAX) {<key>} <timeout>
        = BZMPOP <timeout> <operands> (MIN | MAX) [COUNT <count>]
        = ZSCAN <words> 0 [MATCH (* | a* | ?)] COUNT (1000 | 0)
        = ZRANDMEMBER <key> [(<index> | -9223372036854775808) [WITHSCORES | junk]]
        = DEL $key ; {ZADD $key {1 <member>} ;} OBJECT ENCODING $key
    """,
)
