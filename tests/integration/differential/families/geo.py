from random import Random

from ..grammar import Family

# A city, the date line, and close to either pole.
REGIONS = [(13.4, 52.5), (179.9, 0.0), (-40.0, 83.0), (100.0, -70.0)]


def point(random: Random) -> list[bytes]:
    longitude, latitude = random.choice(REGIONS)
    spread = random.choice([0.001, 0.1, 2])
    longitude = (longitude + random.uniform(-spread, spread) + 180) % 360 - 180
    return [b"%.6f" % longitude, b"%.6f" % (latitude + random.uniform(-spread, spread))]


FAMILY = Family(
    name="geo",
    rules={
        "point": point,
        "place": lambda random: [b"p%d" % random.randrange(30)],
        "odd_point": "180 85.05112878 | -180 -85.05112878 | 0 0 | 181 0 | 0 86 | inf 0",
        "length": "0 | 50 | 150 | 400 | 5000 | 30000 | -1",
        "unit": "km | km | km | m | MI | ft",
        "centre": "FROMMEMBER <place> | FROMLONLAT <point>",
        "area": "BYRADIUS <length> <unit> | BYBOX <length> <length> <unit>",
        "with": "[WITHDIST] [WITHCOORD] [WITHHASH]",
        "choice": "[ASC | DESC] [COUNT <count> [ANY]]",
    },
    templates="""
        GEOADD <key> {{<point> <place>}}
        GEOADD <key> [NX | XX] [CH] {<point> <place>}
        = GEOADD '{k}edges' <odd_point> p ; GEOPOS '{k}edges' p ; GEOHASH '{k}edges' p
        (GEOPOS | GEOHASH) <key> [{<place>}]
        GEODIST <key> <place> <place> [<unit>]
        GEOSEARCH <key> <centre> <area> <choice> <with>
        GEOSEARCH <key> {<centre> | <area> | ANY | STOREDIST}
        (GEORADIUS | GEORADIUS_RO) <key> <point> <length> <unit> <choice> <with>
        (GEORADIUSBYMEMBER | GEORADIUSBYMEMBER_RO) <key> <place> <length> <unit> <choice> <with>
        GEOSEARCHSTORE '{k}near' <key> <centre> <area> <choice> [STOREDIST | [WITHDIST]]
        GEORADIUS <key> <point> <length> <unit> [[WITHHASH]] (STORE | STOREDIST) '{k}near'
        ZRANGE '{k}near' 0 -1 WITHSCORES
    """,
)
