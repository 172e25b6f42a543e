from ..grammar import Family

FAMILY = Family(
    name="conditions",
    peer="redis",
    rules={
        "word": "v | w | 1",
        # That of "v", in either case, and of nothing that is stored.
        "digest": "f7042be43fb80714 | F7042BE43FB80714 | 0000000000000000",
        "condition": "(IFEQ | IFNE) <word> | (IFDEQ | IFDNE) <digest>",
        "lifetime": "EX <seconds> | PX <millis> | EXAT <unix_seconds> | PXAT <unix_millis>",
        "pairs": "1 <key> <word> | 2 <key> <word> <key> <value>",
        "whole": "<integer> | <index> | <index>",
        "float": "0.5 | -1.25 | 0.1 | 3 | 1e3 | -20 | inf",
        "life": "[<lifetime> [ENX] | PERSIST | ENX]",
        "operands": "1 <any_key> | 2 '{k}scores' <any_key> | 2 '{k}scores' '{k}scores'",
        "counting": "[WEIGHTS (2 | -1 | inf) 0.5] AGGREGATE COUNT",
    },
    # Redis answers twice if a digest of the wrong length comes with GET.
    templates="""
        SET <key> (<word> | <word> | <value> | <whole> | <float>)
        SET <key> <word> {<condition> | NX | XX | KEEPTTL | <lifetime>}
        = SET <key> <word> <condition> [GET] [<lifetime> | KEEPTTL]
        DELEX <any_key> [<condition>]
        DIGEST <key>
        MSETEX <pairs> [NX | XX] [<lifetime> | KEEPTTL]
        MSETEX <pairs> {NX | XX | KEEPTTL | <lifetime>}
        INCREX <key> [BYINT <whole>] [LBOUND <whole>] [UBOUND <whole>] [SATURATE] <life>
        INCREX <key> BYFLOAT <float> [LBOUND <float>] [UBOUND <float>] [SATURATE] <life>
        INCREX <key> {BYINT 2 | BYFLOAT 2 | SATURATE | ENX | PERSIST | UBOUND 9 | <lifetime>}
        = INCREX <key> EXAT 1 [ENX]
        GET $key ; PEXPIRETIME $key
        BITOP (DIFF | DIFF1 | ANDOR | ONE) $key {<key>} ; GET $key
        = ZADD '{k}scores' {(1 | 2.5 | inf) (a | b | c)}
        (ZUNION | ZINTER) <operands> <counting> WITHSCORES
        (ZUNIONSTORE | ZINTERSTORE) '{k}counts' <operands> <counting>
        = HSCAN <any_key> 0 COUNT 1000 MATCH none NOVALUES
    """,
)
