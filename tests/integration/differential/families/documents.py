from ..grammar import Family

FAMILY = Family(
    name="documents",
    peer=None,
    rules={
        "path": "'$' | . | '$.a' | .a | '$.b' | '$..a' | '$.*' | '$..*' | '$.a[0]' | 'a[-1]'"
        " | '$..[0,0,1:]' | '$..[?@>1]' | '$.b.c'",
        "json": """1 | -2.5 | true | null | '"text"' | '[]' | '{"a":null}' | <tree> | <tree>""",
        "tree": """'{"a":[1,2,[3,"x"]],"b":{"a":true,"c":"longer text"}}' | '[[0.1,2],{"a":5}]'""",
    },
    templates="""
        JSON.SET <key> . <tree>
        JSON.SET <key> <path> <json> [NX | XX] [FPHA (FP16 | FP64)]
        JSON.MSET {<key> <path> <json>}
        JSON.MERGE <key> <path> <json>
        (JSON.DEL | JSON.CLEAR | JSON.TOGGLE | JSON.ARRPOP) <key> <path>
        (JSON.NUMINCRBY | JSON.NUMMULTBY | JSON.NUMPOWBY) <key> <path> (<integer> | 0.3)
        (JSON.STRAPPEND | JSON.ARRAPPEND | JSON.ARRINDEX) <key> <path> <json>
        JSON.ARRINSERT <key> <path> <index> {<json>}
        JSON.ARRTRIM <key> <path> (<index> | <integer>) (<index> | <integer>)
        JSON.GET <key> [INDENT <value>] {<path>}
        JSON.MGET {<key>} <path>
        (JSON.TYPE | JSON.RESP | JSON.OBJKEYS | JSON.STRLEN | JSON.DEBUG MEMORY) <key> [<path>]
        COPY <key> <key> REPLACE
    """,
)
