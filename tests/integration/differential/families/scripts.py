import hashlib
from random import Random

from ..grammar import Family

VALUES = [
    "1", "-3.99", "'text'", "true", "false", "nil", "{}", "{1, 'a', {2, false}, nil, 5}",
    "{ok = 'FINE'}", "{err = 'MINE broken'}", "redis.status_reply('FINE')",
    "redis.error_reply('broken')", "{double = 1.5}", "{map = {a = 1}}", "{set = {a = true}}",
    "{big_number = '123'}", "KEYS", "ARGV", "#ARGV", "redis.sha1hex(ARGV[1] or '')",
    "cjson.encode(ARGV)", "cjson.decode('[1, \"a\", {\"b\": null}]')", "bit.tohex(bit.bxor(5, 3))",
    "cmsgpack.pack(ARGV, 1.5, -200)", "{cmsgpack.unpack(cmsgpack.pack({1, 'a'}, 70000))}",
    "struct.pack('>hI', -2, 7)", "tostring(10 / 2)", "redis.pcall('nosuch')", "redis.pcall()",
    "redis.pcall('get')", "redis.pcall('multi')", "redis.call('echo', 2.5)",
]  # fmt: skip
RELAYS = [
    "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))",
    "return redis.pcall(ARGV[1], KEYS[1], unpack(ARGV, 2))",
    "redis.setresp(3) return redis.pcall(ARGV[1], KEYS[1], unpack(ARGV, 2))",
    "redis.call('del', KEYS[1]) return type(redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2)))",
]
LIBRARY = f"""#!lua name=library
local function relay(KEYS, ARGV) {RELAYS[1]} end
redis.register_function('relay', relay)
redis.register_function{{function_name = 'peek', callback = relay, flags = {{'no-writes'}}}} """


def relay(random: Random) -> list[bytes]:
    return [random.choice(RELAYS).encode()]


FAMILY = Family(
    name="scripts",
    rules={
        "constant": lambda random: [b"return " + random.choice(VALUES).encode()],
        "relay": relay,
        "sha": lambda random: [hashlib.sha1(relay(random)[0]).hexdigest().encode()],
        "library": lambda _: [LIBRARY.encode()],
        "call": """
            1 <key> (get | set <value> | incr | del | type | rpush <value> | lrange 0 -1 | blpop 0
            | hset f <value> | hgetall | zadd 1.5 m | zscore m | sadd m | smembers
            | expireat <unix_seconds> | xadd 1-* f v)
        """,
    },
    waiters="BLPOP <key> <key> 0",
    templates="""
        = (EVAL | EVAL_RO) <constant> (0 | 1 <key>) [{<value>}]
        = EVAL <constant> (-1 | 2 | junk)
        = (EVAL | EVAL | EVAL_RO) <relay> <call>
        = (EVALSHA | EVALSHA_RO) <sha> <call>
        = (FCALL | FCALL_RO) (relay | peek | nosuch) <call>
        = SCRIPT LOAD <relay>
        SCRIPT EXISTS {<sha>}
        (SCRIPT | FUNCTION) (FLUSH [SYNC | ASYNC] | KILL | junk)
        FUNCTION LOAD [REPLACE] <library>
        FUNCTION DELETE (library | nosuch)
    """,
)
