from ..grammar import Family

FAMILY = Family(
    name="arrays",
    peer="redis",
    rules={
        "near": "0 | 1 | 2 | 3 | 4 | 5 | 7 | 63 | 64 | 65 | 130",
        "far": "5000 | 9223372036854775808 | 18446744073709551614 | 18446744073709551615 | +2 | 03",
        "at": "<near> | <near> | <near> | <near> | <far>",
        "element": "<value> | <value> | Hello | 0.1 | -2.7 | 1e3 | 12 | 255 | inf | 2.0",
        "edge": "- | + | <at>",
        "regex": r"""
            '^h' | 'l+o$' | '[0-9]{2}' | '^(a|b)$' | '\d\.\d' | '[[:upper:]]' | '(' | '[' | ''
            | '(a)\1' | '[z-a]'
        """,
        "predicate": """
            EXACT (a | hello | 1) | MATCH (l | EL | 1 | '') | GLOB (h* | ? | '[0-9]*') | RE <regex>
        """,
        "operation": "SUM | MIN | MAX | AND | OR | XOR | USED | MATCH <element>",
    },
    templates="""
        ARSET <key> <at> {<element>}
        ARMSET <key> {<at> <element>}
        ARINSERT <key> {<element>}
        ARRING <key> (3 | 5 | 5 | 5 | 8 | <count>) {<element>}
        ARRING <key> 5 {<element>}
        ARSEEK <key> <at>
        ARDEL <key> {<at>}
        ARDELRANGE <key> <at> <at> [<at> <at>]
        (ARGET <key> <at> | ARMGET <key> {<at>})
        ARGETRANGE <key> <at> <at>
        (ARLEN | ARCOUNT | ARNEXT | TYPE | OBJECT ENCODING) <key>
        ARINFO <key> [FULL]
        ARLASTITEMS <key> (<count> | 100) [REV]
        ARSCAN <key> <at> <at> [LIMIT <count>]
        = ARGREP <key> <edge> <edge> {<predicate>} [AND | OR] [NOCASE] [WITHVALUES] [LIMIT <count>]
        ARGREP <key> - + {MATCH l | EXACT 1 | AND | NOCASE | WITHVALUES | LIMIT 2}
        AROP <key> <at> <at> <operation>
        AROP <key> 0 200 <operation>
        (COPY <key> <key> REPLACE | RENAME <key> <key> | EXPIREAT <key> <unix_seconds>)
    """,
)
