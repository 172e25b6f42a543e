from ..grammar import Family

# A client that leaves all of its channels is told of them in no set order, so these name them.
FAMILY = Family(
    name="pubsub",
    rules={
        "channel": "news | nets | sport | ''",
        "pattern": "ne* | sp?rt | '[x-z]*'",
        "leave": """
            UNSUBSCRIBE news nets sport '' ; SUNSUBSCRIBE news nets sport '' ;
            PUNSUBSCRIBE ne* sp?rt '[x-z]*'
        """,
        "subscribed": """
            (SUBSCRIBE | UNSUBSCRIBE) {<channel>} | (PSUBSCRIBE | PUNSUBSCRIBE) {<pattern>}
            | (SSUBSCRIBE | SUNSUBSCRIBE) <channel> | (PUBLISH | SPUBLISH) <channel> <value>
            | PING [<value>] | GET <key> | SUBSCRIBE | PUBSUB NUMPAT
            | PUBSUB (NUMSUB | SHARDNUMSUB) {<channel>} | PUBSUB (CHANNELS | SHARDCHANNELS) sp*
        """,
    },
    templates="""
        = {<subscribed> ;} {<subscribed> ;} <leave>
        = {<subscribed> ;} {<subscribed> ;} <leave>
        = SUBSCRIBE <channel> ; UNSUBSCRIBE ; PSUBSCRIBE <pattern> ; PUNSUBSCRIBE
        (UNSUBSCRIBE | PUNSUBSCRIBE | SUNSUBSCRIBE) [<channel>]
        (PUBLISH | SPUBLISH) <channel> <value>
        PUBSUB (CHANNELS | SHARDCHANNELS | NUMSUB | SHARDNUMSUB | NUMPAT | junk) [<channel>]
    """,
)
