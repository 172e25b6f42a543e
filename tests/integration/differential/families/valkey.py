import hashlib
import math
from random import Random

from ..grammar import Family
from .geo import REGIONS, point


def polygon(random: Random) -> list[bytes]:
    """Around a region that is not at the date line."""
    longitude, latitude = random.choice([REGIONS[0], *REGIONS[2:]])
    count = random.randint(3, 7)
    words = [b"%d" % count]
    for corner in range(count):
        angle, reach = 2 * math.pi * corner / count, random.choice([0.05, 1, 2])
        words.append(b"%.5f" % (longitude + reach * math.cos(angle)))
        words.append(b"%.5f" % (latitude + reach * math.sin(angle)))
    return words


FAMILY = Family(
    name="valkey",
    peer="valkey",
    rules={
        "word": "v | w | 1",
        "point": point,
        "polygon": polygon,
        "place": lambda random: [b"p%d" % random.randrange(30)],
        "places": "'{k}places'",
        "source": "'return 1' | 'return 2'",
        "sha": lambda random: [
            hashlib.sha1(b"return %d" % random.randint(1, 3)).hexdigest().encode()
        ],
        "bad_polygon": "2 0 0 1 1 | x 0 0 1 1 | 3 0 0 1 1 | 3 0 0 1 1 200 1",
    },
    templates="""
        = SET <key> <word> [IFEQ <word>] [GET] [KEEPTTL | EXAT <unix_seconds>]
        DELIFEQ <any_key> <word>
        = GEOADD <places> {{<point> <place>}}
        = ZSCAN (<places> | <any_key>) 0 NOSCORES COUNT 1000 [MATCH p1*]
        = GEOSEARCH <places> BYPOLYGON <polygon> (ASC | DESC) [COUNT 3] [WITHDIST] [WITHHASH]
        = GEOSEARCHSTORE '{k}near' <places> BYPOLYGON <polygon> ; ZRANGE '{k}near' 0 -1
        = GEOSEARCH <places> [FROMLONLAT 1 1] BYPOLYGON <bad_polygon>
        = GEOSEARCH <places> BYPOLYGON <polygon> BYRADIUS 1 m
        = SCRIPT LOAD <source>
        SCRIPT SHOW <sha>
    """,
)
