from ..grammar import Family

FAMILY = Family(
    name="sketches",
    peer=None,
    rules={
        **{kind: f"'{{k}}{kind}1' | '{{k}}{kind}2'" for kind in ("cf", "cms", "topk", "td")},
        "real": "<index> | <integer> | 0.25 | 1e308 | -1e308",
    },
    templates="""
        CF.RESERVE <cf> (4 | 16) [BUCKETSIZE <count>] [EXPANSION <count>]
        (CF.ADD | CF.ADDNX | CF.DEL | CF.COUNT) <cf> <value>
        (CF.INSERT | CF.INSERTNX) <cf> [CAPACITY 4] ITEMS {<value> <index>}
        (CF.COMPACT <cf> | CF.SCANDUMP <cf> <index> | CF.LOADCHUNK <cf> <index> <value>)
        (CMS.INITBYDIM <cms> 4 2 | CMS.INITBYPROB <cms> 0.5 0.25)
        (CMS.INCRBY <cms> {<value> <integer>} | CMS.QUERY <cms> {<value>})
        CMS.MERGE <cms> 2 <cms> <cms> [WEIGHTS <count> <integer>]
        TOPK.RESERVE <topk> <count> [2 2 0.9]
        (TOPK.ADD <topk> {<value>} | TOPK.INCRBY <topk> {<value> <count>} | TOPK.LIST <topk>)
        TDIGEST.CREATE <td> [COMPRESSION <count>]
        TDIGEST.ADD <td> {<real> <real> <real>}
        TDIGEST.MERGE <td> 2 <td> <td> [COMPRESSION <count>] [OVERRIDE]
        (TDIGEST.QUANTILE | TDIGEST.CDF | TDIGEST.RANK | TDIGEST.BYREVRANK) <td> <real>
        (TDIGEST.TRIMMED_MEAN <td> 0.25 1 | TDIGEST.RESET <td>)
        DEL (<cf> | <cms> | <topk> | <td>)
    """,
)
