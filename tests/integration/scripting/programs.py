"""Scripts that between them use every function of Lua's libraries, one a line.

Each is the list of values that a script returns. They are turned into text first, so that fractions
and nils are compared too, and `try` is a pcall whose errors have a line and a function's name.
"""

# ruff: noqa: E501

PREAMBLE = """
local function show(value)
  if type(value) == 'number' then return string.format('%.17g', value) end
  if type(value) == 'function' or type(value) == 'thread' then return type(value) end
  if type(value) ~= 'table' then return tostring(value) end
  local parts = {}
  for key, element in pairs(value) do parts[#parts + 1] = show(key) .. '=' .. show(element) end
  return '{' .. table.concat(parts, ' ') .. '}'
end
local function all(...)
  local shown = {}
  for i = 1, select('#', ...) do shown[i] = show((select(i, ...))) end
  return shown
end
local function try(source) return all(pcall(loadstring('return ' .. source))) end
"""

LANGUAGE = r"""
"\-", "\.\d", "\x41", "\z  a", "\u{48}", "\65\066", 0x10, 1e2, 3 % -2, -3 % 2, 5 % math.huge, 2^0.5, 0/0, -(0/0), 1e15 .. '', 2^53 .. ''
(function(...) return arg.n, arg[1], arg[2] end)('a', nil)
#{1, nil, 3}, #{1, nil, 3, nil}, #{nil, nil, 3}, #{1, 2, nil, 4, nil, nil, 7}, #{n = 1, nil}
{z = 1, y = 2, job = 3, id = 4, queue = 5, args = 6, [10] = 7, [1.5] = 8, [true] = 9, 'a'}
'10' + 1, '0x10' * 1, ' 5 ' / 2, 'a' < 'B', 'a\0b' < 'a\0c', try'1 < "2"', try'{} .. "a"', try'x.y', try'("a").b.c', try'#5', try'KEYS()'
"[[", '\'[[', [[a[[b]=]=]] --[[ [[ ]] .. 'c', [=[ [[ ]=], [[ [[=] ]], [[[[]=]], loadstring('-- [[\nreturn [[ [[ ]]')(), all(loadstring('return [[ [[ '))
loadstring('goto a ::a::'), loadstring('return "\\999"'), loadstring('x = = 1'), loadstring('return 0b1')
"""

BASE = r"""
_VERSION, _G._G == _G, KEYS, ARGV, type(gcinfo()), type(os.clock()), os.clock() <= os.clock()
assert(1, 2, 3), try'assert(false)', try'assert(nil, "why")', try'assert()', try'assert(false, {})'
collectgarbage(), type(collectgarbage('count')), type(collectgarbage('step')), collectgarbage('stop'), collectgarbage('restart'), collectgarbage('setpause', 200), collectgarbage('setstepmul', 200), try'collectgarbage("x")'
try'error("a")', try'error("a", 0)', try'error("a", 2)', try'error({1})', try'error({err = "E x"})', try'error({err = 1})', try'error()', try'error(5)'
getmetatable({}), getmetatable(1), getmetatable(string), getmetatable(redis), type(getmetatable(_G)), getmetatable('').__index == string, getmetatable(setmetatable({}, {__metatable = 'no'})), try'getmetatable()'
setmetatable({}, {__index = {a = 1}}).a, setmetatable({}, {__index = math}).pi, try'setmetatable({}, 1)', try'setmetatable(math, {})', try'setmetatable(setmetatable({}, {__metatable = 1}), {})', try'setmetatable()'
all(ipairs{5}), all(ipairs{5}({7}, 0)), try'ipairs()', all(pairs{}), try'pairs()', try'pairs("a")', all(next{}), all(next{a = 1}), all(next(os)), all(next(os, 'clock')), try'next({}, "a")', try'next()'
load(('return 1 + 2'):gmatch('.'))(), all(pcall(load, function() return {} end)), all(pcall(load, function() error('x', 0) end)), all(load(('+'):gmatch('.'))), all(load(('+'):gmatch('.'), '=name'))
loadstring('return ...')(1, 2), all(loadstring('+', 'name')), all(loadstring(string.dump(function() end))), try'loadstring()', try'loadstring("x = 1")()', all(pcall(loadstring('error("a")', '@file')))
all(pcall(math.max, 1, 2)), all(pcall(nil)), all(pcall(redis.call, 'nope')), all(pcall(pcall, error))
all(xpcall(function() return 1, 2 end, type)), all(xpcall(error, type)), all(xpcall(nil, tostring)), all(xpcall(error, nil)), all(xpcall(error, error)), try'xpcall(type)', all(xpcall(function() redis.call('nope') end, show))
rawequal('a', 'a'), rawequal({}, {}), try'rawequal(1)', rawget({5}, 1), rawget(math, 'pi'), rawget(_G, 'nope'), try'rawget(1, 1)', rawset({}, 'a', 1), try'rawset({}, nil, 1)', try'rawset(math, "pi", 3)'
select('#'), select('#', nil, nil), all(select(2, 'a', 'b', 'c')), all(select(-1, 'a', 'b')), try'select(0)', try'select("x")'
tonumber('0x1p4'), tonumber(' 1e3 '), tonumber('1e'), tonumber(''), tonumber('inf'), tonumber('nan'), tonumber('0b11'), tonumber('1\0'), tonumber('z', 36), tonumber('-ff', 16), tonumber('8', 8), tonumber({}), try'tonumber()', try'tonumber("1", 99)'
tostring(nil), tostring(1e100), tostring(0.1), tostring(123456789012345678), tostring(10.625), tostring(setmetatable({}, {__tostring = function() return 'me' end})), try'tostring()', type(nil), type(type), try'type()'
all(unpack{1, nil, 3}), all(unpack{nil, nil, 3}), all(unpack{1, nil, 3, nil}), all(unpack({1, 2}, -1, 3)), all(unpack({1}, 2)), all(unpack({}, 2^31 - 1, 2^31 - 1)), select('#', unpack({}, 1, 7900)), try'unpack()'
try'unpack({}, 1, 8000)', try'unpack({1}, 0, 2^31 - 1)', try'unpack({1}, -2^31, 2^31 - 1)', try'unpack({1}, -2, 2^31 - 1)', try'unpack({1}, 1, 1e9)'
"""

COROUTINE = r"""
coroutine.wrap(function(a) return coroutine.yield(a + 1) end)(1), coroutine.running(), try'coroutine.yield()', try'coroutine.wrap(function() error("x") end)()', try'coroutine.create(1)', try'coroutine.wrap()'
(function() local c = coroutine.create(function(a) error(coroutine.yield(a, coroutine.status(coroutine.running())), 0) end) return coroutine.status(c), all(coroutine.resume(c, 1)), all(coroutine.resume(c, 'x')), coroutine.status(c), all(coroutine.resume(c)) end)()
try'coroutine.resume(1)', try'coroutine.status()', coroutine.wrap(function() return pcall(coroutine.yield) end)()
"""

STRING = r"""
all(string.byte('abc', 1, -1)), string.byte('', 1), string.byte('\255'), string.char(0, 65, 255), try'string.char(256)', string.len('a\0'), string.len(12), try'string.len()', string.lower('AÉ'), string.upper('aé'), string.reverse('ab\0')
string.sub('hello', 2), string.sub('hello', -3, -2), string.sub('hello', 0, 99), string.sub('hello', 4, 2), string.sub('hello', 1.9, 2.9), try'string.sub("a")', type(string.dump(show)), try'string.dump(type)'
string.rep('ab', 3), string.rep('ab', 0), string.rep('ab', -1), string.rep('', 5), string.rep(1, 2.9), string.rep('abc', 1000):len(), try'string.rep("a")', try'string.rep()'
string.format('%.2f %.0f %.0f %.1f %5.1f %e %g %G', 10.625, 0.5, 2.5, 0.25, 0.35, 1234.5, 1e20, 1e-20), string.format('%f %f', 1/0, 0/0), string.format('%.99f', 1/3)
string.format('%d %i %5d %-5d| %05d %+d %u %o %x %X %#x %c %%', 3.7, -3.7, 1, 2, 3, 4, 5, 8, -1, 255, 255, 65), string.format('%d %d', 2^53, '12'), string.format('%c', 0)
string.format('%s %5s %-5s| %.2s %q', 1.5, 'a', 'b', 'cde', 'a"\n\r\0\1\\'), string.format('%s', 'a\0b'), try'string.format("%d", "x")', try'string.format("%s")', try'string.format("%y", 1)', try'string.format("%100d", 1)', try'string.format("%------d", 1)', try'string.format("%", 1)', try'string.format()'
all(string.find('hello', 'l+')), all(string.find('a.b', '.', 1, true)), all(string.find('abc', '(b)()', -2)), string.find('a', 'b'), try'string.find("a", "[")', try'string.find("a")', all(string.match('k=v', '(%w+)=(%w+)')), try'string.match("a", "(")'
all(string.gmatch('a=1, b=2', '(%w)=(%w)')()), string.gfind('xy', '.')(), try'string.gmatch("a")', all(string.gsub('abc', '%w', '%0%0', 2)), all(string.gsub('abc', 'b', {b = 1})), all(string.gsub('abc', '', '-')), all(string.gsub('ab', '.', string.upper)), try'string.gsub("a", "a", "%2")', try'string.gsub("a", "a")'
"""

TABLE = r"""
table.concat({1, 'a', 2.5}, ', '), table.concat({1, 2, 3}, '', 2, 3), table.concat({}, 'x'), try'table.concat{1, {}}', try'table.concat({}, "", 1, 2)', table.getn{1, 2, nil, 4}, table.maxn{1, [7.5] = 1}, try'table.setn({}, 1)'
table.foreach({a = 1}, function(k, v) return k .. v end), table.foreach(os, tostring), try'table.foreach({})', table.foreachi({5, 6}, function(i, v) if i == 2 then return v end end), try'table.foreachi(1)'
(function(t) table.insert(t, 'a') table.insert(t, 1, 'b') table.insert(t, 9, 'c') table.insert(t, -1, 'd') return t end){1, 2}, try'table.insert({})', try'table.insert({}, 1, 2, 3)', try'table.insert({}, "x", 2)', try'table.insert(1, 2)', try'table.insert(math, 1)'
(function(t) return table.remove(t), table.remove(t, 1), all(table.remove(t, 9)), all(table.remove(t, 0)), t end){1, 2, 3, 4}, all(table.remove{}), all(table.remove(math)), try'table.remove()'
(function(t) table.sort(t, function(a, b) return #a < #b end) return t end){'b', 'aa', 'c', 'a', 'dd', 'e', 'f'}, try'table.sort{1, "a"}', try'table.sort({1, 2, 3, 4, 5}, function() return true end)'
"""

MATH = r"""
math.abs(-1.5), math.ceil(-0.5), math.floor(-0.5), math.sqrt(2), math.sqrt(-1), math.exp(1), math.log(10), math.log(0), math.log10(1000), math.pow(2, 0.5), math.pi, math.huge, try'math.floor("x")', try'math.log()'
math.sin(1), math.cos(1), math.tan(1), math.asin(0.5), math.acos(0.5), math.atan(2), math.atan2(1, -2), math.sinh(1), math.cosh(1), math.tanh(1), math.deg(1), math.rad(33)
math.fmod(-7, 3), math.fmod(1, 0), math.mod(7, -3), all(math.modf(-2.5)), all(math.frexp(10)), math.ldexp(3, 4), math.max(1, '7', 3), math.min(2, 0/0, 1), math.max(0/0, 1), try'math.min()'
math.random(), math.random(1e6), math.random(-5, 5), try'math.random(0)', try'math.random(2, 1)', try'math.random(1, 2, 3)', try'math.random("x")', math.random(2.9)
math.random(), redis.call('ping')
all(math.randomseed(1)), math.random(), math.random(100), all(math.randomseed(-5.5)), math.random(), all(math.randomseed(2^40 + 3)), math.random(2^31 - 1), all(math.randomseed('7')), math.random(), try'math.randomseed()'
"""

BIT = r"""
bit.tobit(2^32 + 5), bit.tobit(2^31), bit.tobit(2.5), bit.tobit(1e20), bit.tobit('0x10'), bit.bnot(0), bit.band(7, 14, 12), bit.bor(1, 2, 8), bit.bxor(5, 3), bit.bswap(0x12345678), try'bit.band()', try'bit.bor(1, "x")'
bit.lshift(1, 33), bit.rshift(-1, 4), bit.arshift(-256, 4), bit.rol(0x80000001, 1), bit.ror(1, 1), try'bit.lshift(1)'
bit.tohex(255), bit.tohex(255, -4), bit.tohex(255, 0), bit.tohex(255, 2.5), bit.tohex(-1, 16), bit.tohex(255, 2^32 + 2), bit.tohex(65535, -2147483648), bit.tohex(65535, 2147483648), bit.tohex(65535, 2147483647), try'bit.tohex(1, nil)'
"""

CJSON = r"""
cjson._NAME, cjson._VERSION, cjson.encode{class = 'Job', args = {1, 'a'}, queue = 'default', jid = 'f00', retry = true, at = 1700000000.25, none = cjson.null}
cjson.encode{1/3, 1e14, 1e15, 2^53, -1e-7, 100, '/\\"\b\f\n\r\t\0\31\127\128é'}, cjson.encode(nil), cjson.encode('a'), cjson.encode{{}, {{}}}, cjson.encode{[1] = 1, [3] = 3}, cjson.encode{1, [1.5] = 2, [-1] = 3, [0] = 4}, cjson.encode{[10] = 1}
try'cjson.encode()', try'cjson.encode(1, 2)', try'cjson.encode(type)', try'cjson.encode(os)', try'cjson.encode{[true] = 1}', try'cjson.encode{[11] = 1}', try'cjson.encode(0/0)', try'cjson.encode{[1/0] = 1}', cjson.encode(redis.pcall('nope'))
cjson.decode('{"b": [1, 2.5, null, true], "a": {}, "zed": "\\u00e9\\ud83d\\ude00", "n": -1e3, "c": 0x10}'), cjson.decode('null') == cjson.null, cjson.encode(cjson.decode('{"q":1,"w":[],"e":{"r":2,"t":3},"y":4}'))
try'cjson.decode("")', try'cjson.decode("[1,]")', try'cjson.decode("{1}")', try'cjson.decode("1 2")', try'cjson.decode(\'"a\')', try'cjson.decode()', try'cjson.decode({})', try'cjson.decode("\\0a")'
all(cjson.encode_sparse_array()), cjson.encode_max_depth(), cjson.decode_max_depth(), cjson.encode_number_precision(), cjson.encode_keep_buffer(), cjson.encode_invalid_numbers(), cjson.decode_invalid_numbers(), cjson.decode_array_with_array_mt(), try'cjson.encode_max_depth(0)'
(function(j) return all(j.encode_sparse_array(true, 2, 3)), j.encode{[5] = 1}, j.encode{[3] = 1}, all(j.encode_sparse_array(false, 0)), j.encode{[12] = 1}, j.encode_number_precision(3), j.encode{math.pi, 1234}, cjson.encode(math.pi) end)(cjson.new())
(function(j) return j.encode_invalid_numbers(true), j.encode{1/0, -1/0}, j.encode_invalid_numbers('null'), j.encode{0/0}, j.decode_invalid_numbers(false), all(pcall(j.decode, 'inf')), j.encode_max_depth(1), all(pcall(j.encode, {{}})), j.decode_max_depth(1), all(pcall(j.decode, '[[]]')) end)(cjson.new())
(function(j) return j.decode_array_with_array_mt(true), cjson.decode_array_with_array_mt(), j.encode(j.decode('{"a": [ ], "b": {}, "c": [[], {}, "]\\\\", "\\"[]", null]}')), getmetatable(j.decode('[1]')), getmetatable(j.decode('{}')), j.decode_array_with_array_mt('off'), j.encode(j.decode('[]')) end)(cjson.new())
cjson.encode(setmetatable({a = 1}, {__is_cjson_array = true})), cjson.encode(setmetatable({}, {__is_cjson_array = false})), try'cjson.decode_array_with_array_mt("x")', try'cjson.decode_array_with_array_mt(true, 1)'
"""

PACKING = r"""
cmsgpack._NAME, cmsgpack._VERSION, cmsgpack.pack{id = 1, name = 'x', tags = {'a', 'b'}, score = 0.1, ok = false}, cmsgpack.pack(nil, -33, 2^32, -2^40, 1.5, 2^63, os, {1, nil, 3}), try'cmsgpack.pack()'
all(cmsgpack.unpack(cmsgpack.pack({q = 1, w = {2}, e = 'x', r = 4}, nil, 5))), all(cmsgpack.unpack_one('\1\2', 1)), all(cmsgpack.unpack_limit('\1\2\3', 2)), all(cmsgpack.unpack('')), try'cmsgpack.unpack("\\145")', try'cmsgpack.unpack()', try'cmsgpack.unpack_limit("a")'
struct.pack('>I2i3c2sBd', 258, -2, 'abc', 'x', 300, 0.1), all(struct.unpack('<hLf', struct.pack('<hLf', -2, 2^53, 1.5))), struct.size('!8bd'), try'struct.pack("i")', try'struct.unpack("s", "a")', try'struct.size("!3b")'
"""

REDIS = r"""
redis.call('set', 'k', 0.1), redis.call('get', 'k'), redis.call('get', 'nope'), redis.call('mget', 'k', 'nope'), redis.pcall('incr', 'k'), redis.pcall('nope'), redis.pcall(), redis.pcall('get', {}), try'redis.call("incr", "k")'
redis.call('echo', 2^53), redis.call('echo', 2^62), redis.call('echo', 2^63), redis.call('echo', 1e21), redis.call('echo', 1e-7), redis.call('echo', 1/3), redis.call('echo', 1/0), redis.call('echo', -1.5e300)
all(redis.setresp(3)), redis.call('hset', 'h', 'q', 1, 'w', 2, 'e', 3), redis.call('hgetall', 'h'), redis.call('sadd', 's', 'a', 'b', 'c'), redis.call('smembers', 's'), redis.call('get', 'nope'), redis.call('zincrby', 'z', 1.5, 'a'), try'redis.setresp(1)'
redis.error_reply('x'), redis.error_reply('-E x'), redis.error_reply(1), redis.status_reply('x'), redis.status_reply(), redis.sha1hex('a'), redis.sha1hex(1.5), redis.sha1hex({}), try'redis.sha1hex()'
all(redis.log(redis.LOG_DEBUG, 'a', 1)), try'redis.log(1)', try'redis.log("x", "a")', redis.acl_check_cmd('get', 'k'), try'redis.acl_check_cmd("nope")', try'redis.acl_check_cmd()', all(redis.breakpoint()), all(redis.debug('a'))
redis.replicate_commands(), all(redis.set_repl(redis.REPL_ALL)), try'redis.set_repl()', redis.REPL_NONE, redis.REPL_AOF, redis.REPL_SLAVE, redis.REPL_REPLICA, redis.LOG_VERBOSE, redis.LOG_NOTICE, redis.LOG_WARNING, type(redis.REDIS_VERSION), type(redis.REDIS_VERSION_NUM)
"""

VALUES = {
    "language": LANGUAGE,
    "base": BASE,
    "coroutine": COROUTINE,
    "string": STRING,
    "table": TABLE,
    "math": MATH,
    "bit": BIT,
    "cjson": CJSON,
    "packing": PACKING,
    "redis": REDIS,
}

# Whole scripts that fail. A "|" stands for a line end.
FAILURES = r"""
local function f() return redis.call('nope') end|return f()
local a = 1|return error('x')|
local function f() error('x', 2) end|return f()
local function f() return 1 + f() end|return f()
local t = {}|t.a.b = 1
for i = 1, 'x' do end
error({})
error(setmetatable({}, {__tostring = function() return 'me' end}))
loadstring('|error("x")', '=inner')()
string.gsub('a', 'a', redis.call)
table.sort({1, 2}, function()|redis.call('nope') end)
coroutine.wrap(function()|error('x') end)()
coroutine.wrap(function() redis.call('nope') end)()
coroutine.yield()
KEYS = 1
cjson.encode = nil
return _G[1]
"""
