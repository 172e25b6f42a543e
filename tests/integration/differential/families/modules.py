from ..grammar import Family

FAMILY = Family(
    name="modules",
    peer=None,
    rules={
        "rate": "0.01 | 0.3 | 0.00001 | 1",
        "option": "CAPACITY <count> | ERROR <rate> | EXPANSION <count> | NOCREATE | NONSCALING",
    },
    templates="""
        BF.RESERVE <key> <rate> <count> [EXPANSION <count>] [NONSCALING]
        (BF.ADD | BF.EXISTS) <key> <value>
        (BF.MADD | BF.MEXISTS) <key> {<value> | <integer>}
        BF.INSERT <key> [{<option>}] ITEMS {<value>}
        BF.INFO <key> [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]
        BF.CARD <key>
        CL.THROTTLE <key> <count> (1 | 3) <seconds> [<count>]
        (DEL <key> | COPY <key> <key> REPLACE)
    """,
)
