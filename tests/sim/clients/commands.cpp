#include "tests/sim/clients/commands.hpp"

#include "common/base/text.hpp"

namespace picket::sim {
namespace {

// In a pattern, $k is a key and $o another; $m a member, $n a digit and $v a new value; $t the
// milliseconds to a deadline, and $w the seconds to wait. Whatever follows the letter is appended.
using Patterns = std::vector<std::string_view>;

struct Family {
  Patterns reads;  ///< The first shows the whole key.
  Patterns writes;
};

const std::vector<Family> kFamilies{
    {{"GET $k", "MGET $k $o"},
     {"SET $k $v", "APPEND $k $v", "APPEND $k $v", "SET $k $v NX", "SET $k $v XX KEEPTTL",
      "SET $k $v PX $t", "SET $k $v NX PX $t", "MSET $k $v $o $v", "GETDEL $k"}},
    {{"GET $k"}, {"INCRBY $k $n"}},
    {{"LRANGE $k 0 -1"},
     {"RPUSH $k $v", "RPUSH $k $v $v", "RPUSH $k $v", "LPOP $k", "LMOVE $k $o LEFT RIGHT",
      "LTRIM $k 0 $n", "BLPOP $k $w", "BLPOP $k $w", "BLMOVE $k $o LEFT RIGHT $w"}},
    {{"HGETALL $k", "HGET $k $m"},
     {"HSET $k $m $v", "HINCRBY $k n$m $n", "HDEL $k $m", "HPEXPIRE $k $t FIELDS 1 a",
      "HPEXPIRE $k $t FIELDS 1 na", "HPERSIST $k FIELDS 1 a"}},
    {{"SMEMBERS $k", "SISMEMBER $k $m"},
     {"SADD $k $m", "SADD $k $m", "SREM $k $m", "SPOP $k", "SMOVE $k $o $m", "SUNIONSTORE $o $k",
      "SUNIONSTORE $k $k $o"}},
    {{"ZRANGE $k 0 -1 WITHSCORES", "ZSCORE $k $m"},
     {"ZADD $k $n $m", "ZINCRBY $k $n $m", "ZINCRBY $k $n $m", "ZREM $k $m", "BZPOPMIN $k $w",
      "ZRANGESTORE $o $k 0 -1"}},
    {{"XRANGE $k - +"}, {"XADD $k MAXLEN $n 1-* f $v"}},
    {{"TYPE $k"}, {"BF.ADD $k $m"}},
    {{"JSON.GET $k"},
     {"JSON.SET $k . [] NX", "JSON.SET $k . [] NX", "JSON.ARRAPPEND $k . \"$v\"",
      "JSON.ARRAPPEND $k . $n", "JSON.ARRPOP $k . 0"}},
};

const Family kAnyType{{"TYPE $k"},
                      {"DEL $k", "DEL $k", "RENAME $k $o", "COPY $k $o REPLACE", "PEXPIRE $k $t",
                       "PEXPIRE $k $t", "PEXPIRE $k $t", "PERSIST $k"}};

/// $k is the group's tag here and below.
const Family kScanned{{"HGET $khash $m", "SISMEMBER $kset $m", "ZSCORE $kzset $m"},
                      {"HSET $khash $m $v", "HDEL $khash $m", "HPEXPIRE $khash $t FIELDS 1 a",
                       "SADD $kset $m", "SREM $kset $m", "ZINCRBY $kzset $n $m", "ZREM $kzset $m"}};

/// Mostly those whose effect is not the command itself.
const Patterns kRarities{"INCRBYFLOAT $kx 0.$n",
                         "HINCRBYFLOAT $ky $m 0.$n",
                         "SETBIT $kx $n 1",
                         "GETEX $kx PX $t",
                         "SETRANGE $kx $n $v",
                         "BITOP XOR $kz $kx $kz",
                         "PFADD $kp $v",
                         "PFCOUNT $kp",
                         "PFMERGE $kz $kp",
                         "GEOADD $kg $n $n $m",
                         "CL.THROTTLE $kt 3 1 1",
                         "BF.MADD $kf $v $v",
                         "JSON.MERGE $kj . {\"$m\":{\"$m\":$n,\"$m\":null}}",
                         "JSON.NUMPOWBY $kj ..$m 0.$n",
                         "CF.INSERT $kcf CAPACITY 4 ITEMS $m $v $n",
                         "CF.DEL $kcf $m",
                         "CMS.INITBYDIM $kcms 4 2",
                         "CMS.INCRBY $kcms $m $n",
                         "TOPK.RESERVE $ktop 2 2 2 0.9",
                         "TOPK.INCRBY $ktop $m $n $v 2",
                         "TDIGEST.CREATE $ktd COMPRESSION 1",
                         "TDIGEST.ADD $ktd $n 0.$n $n$n -$n $n.$n",
                         "TDIGEST.MERGE $kz 1 $ktd",
                         "GEOSEARCHSTORE $kz $kg FROMLONLAT 1 1 BYRADIUS 900 km",
                         "SADD $ks $m $n $v",
                         "SPOP $ks 2",
                         "SORT $ks ALPHA LIMIT 0 3 STORE $kz",
                         "ZUNIONSTORE $kz 2 $ks $kg",
                         "SINTERSTORE $kz $ks $ks",
                         "HSETEX $ky PX $t FIELDS 1 $m $v",
                         "HGETEX $ky PX $t FIELDS 1 $m",
                         "HGETDEL $ky FIELDS 1 $m",
                         "XADD $ke MAXLEN ~ $n * f $v",
                         "XADD $ke * g $v",
                         "XGROUP CREATE $ke g 0 MKSTREAM",
                         "XREADGROUP GROUP g $m COUNT 2 BLOCK 20 STREAMS $ke >",
                         "XREADGROUP GROUP g $m STREAMS $ke 0",
                         "XAUTOCLAIM $ke g $m 5 0 COUNT 2",
                         "XGROUP DELCONSUMER $ke g $m",
                         "XADD $ke IDMP $m $n ACKED MAXLEN $n * f $v",
                         "XADD $ke DELREF MAXLEN $n 1-* f $v",
                         "XNACK $ke g FAIL IDS 2 1-0 1-$n FORCE",
                         "XACKDEL $ke g IDS 1 1-$n",
                         "XCFGSET $ke IDMP-DURATION 1",
                         "XREADGROUP GROUP g $m CLAIM 1$n BLOCK 40 STREAMS $ke >",
                         "ARRING $kr $n $v $v",
                         "ARSET $kr $n $v",
                         "ARDELRANGE $kr $n $n",
                         "INCREX $kx UBOUND 5$n SATURATE PX $t ENX",
                         "SET $kx $n IFNE $n KEEPTTL",
                         "DELEX $kx IFEQ $n",
                         "MSETEX 2 $kx $n $kz $n PX $t",
                         "XTRIM $ke MAXLEN ~ 2",
                         "XREAD BLOCK 20 STREAMS $ke $",
                         "BLMPOP 0.02 1 $kz LEFT COUNT 2",
                         "ZMPOP 1 $kz MAX",
                         "PEXPIRE $kz $t",
                         "PEXPIRE $ks $t",
                         "PEXPIRE $ke $t",
                         "PEXPIRE $kg $t",
                         "UNLINK $kz $kx $kf",
                         "COPY $ke $kz REPLACE",
                         "RENAME $ks $kz",
                         "FCALL stamp 1 $kx"};

const Patterns kLargeRarities{"RPUSH $klist $v",
                              "LSET $klist 0 $v",
                              "APPEND $ktext $v",
                              "SETRANGE $ktext $n $v",
                              "EXPIRE $klist 9999",
                              "PERSIST $klist",
                              "XADD $kstream * f $v",
                              "BF.ADD $kfilter $v",
                              "JSON.ARRINSERT $kdocument . $n $n",
                              "TOPK.ADD $kleaders $m $v",
                              "XGROUP CREATE $kstream g 0",
                              "XREADGROUP GROUP g $m COUNT 1 STREAMS $kstream >"};

/// $o is another group's tag.
const Patterns kChores{"BGSAVE",
                       "BGSAVE",
                       "BGREWRITEAOF",
                       "BGREWRITEAOF",
                       "SAVE",
                       "LASTSAVE",
                       "WAIT 1 $n0",
                       "WAITAOF 0 1 $n0",
                       "WAITAOF 1 0 $n0",
                       "INFO",
                       "ROLE",
                       "DBSIZE",
                       "RANDOMKEY",
                       "KEYS *x",
                       "SCAN 0",
                       "CLUSTER SLOTS",
                       "CLUSTER SHARDS",
                       "CLUSTER NODES",
                       "CLUSTER INFO",
                       "CLIENT LIST",
                       "SCRIPT FLUSH",
                       "SCRIPT EXISTS $v",
                       "PUBLISH news $v",
                       "PUBLISH news $v",
                       "SPUBLISH $knews $v",
                       "PUBSUB NUMSUB news",
                       "MGET $kx $ox",
                       "MSET $kx $n $ox $n",
                       "DEL $kz $oz",
                       "SUNION $ks $os",
                       "PFCOUNT $kp $op",
                       "RENAME $kz $oz",
                       "MOVE $kz 5",
                       "SORT $ks BY $o* GET $ox* ALPHA STORE $oz",
                       "BLPOP $kz $oz 0.02",
                       "XREADGROUP GROUP g $m BLOCK 20 STREAMS $ke $oe > >",
                       "EVAL return#redis.call('KEYS','*x') 0",
                       "CONFIG SET slowlog-max-len $n",
                       "CONFIG GET maxmemory",
                       "FUNCTION LOAD REPLACE $l",
                       "FUNCTION LIST"};

const Patterns kSubscriptions{"SUBSCRIBE news", "PSUBSCRIBE *", "SSUBSCRIBE $knews"};

constexpr std::string_view kLibrary = R"(#!lua name=stamps
redis.register_function('stamp', function(keys)
  return redis.call('SET', keys[1], redis.call('TIME')[2] .. math.random(9))
end))";

constexpr std::string_view kMembers = "abcde";
static_assert(kMembers.size() <= Model::kChoices);

/// Splits `pattern` at blanks, and replaces each placeholder by what `meaning` makes of its letter.
Words expand(std::string_view pattern, FunctionRef<std::string(char)> meaning) {
  Words words(1);
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == ' ') {
      words.emplace_back();
    } else if (pattern[at] == '$' && at + 1 < pattern.size()) {
      words.back() += meaning(pattern[++at]);
    } else {
      words.back() += pattern[at];
    }
  }
  return words;
}

}  // namespace

void Commands::furnish(Group& group) {
  for (size_t& family : group.families) family = world_.random.below(kFamilies.size());
}

Words Commands::draw(const Group& group, bool reads) {
  constexpr std::array kSuffixes{"a", "b", "c"};
  const size_t home = world_.random.below(kSuffixes.size());
  const bool strays = world_.chance(0.05);
  const Family& family = group.is_scanned      ? kScanned
                         : world_.chance(0.15) ? kAnyType
                                               : kFamilies[group.families[(home == 2) != strays]];
  const Patterns& patterns = reads ? family.reads : family.writes;
  std::string_view pattern = world_.pick(patterns);
  while (!is_enabled(pattern)) pattern = world_.pick(patterns);
  if (group.is_scanned) return fill_in(pattern, group.tag, {});
  const size_t other = home < 2 && world_.chance(0.8) ? 1 - home : (home + 1) % 3;
  return fill_in(pattern, group.key(kSuffixes[home]), group.key(kSuffixes[other]));
}

bool Commands::is_enabled(std::string_view pattern) const {
  const auto has = [&](std::string_view part) { return pattern.find(part) != pattern.npos; };
  return (config_.features.deadlines || !has("$t")) &&
         (config_.features.blocking_pops || !has("$w"));
}

std::vector<Words> Commands::read_everything(const Group& group) {
  std::vector<Words> reads;
  const auto add = [&](std::string_view pattern, const std::string& key, char member) {
    reads.push_back(
        expand(pattern, [&](char letter) { return letter == 'k' ? key : std::string{member}; }));
  };
  if (group.is_scanned) {
    for (const std::string_view pattern : kScanned.reads) {
      for (const char member : kMembers) add(pattern, group.tag, member);
    }
    return reads;
  }
  for (const char* suffix : {"a", "b", "c"}) {
    for (const size_t family : group.families)
      add(kFamilies[family].reads[0], group.key(suffix), 0);
  }
  return reads;
}

Words Commands::rarity(const Group& group) {
  return fill_in(world_.pick(group.is_scanned ? kLargeRarities : kRarities), group.tag, {});
}

Words Commands::chore(const Group& group, const Group& other) {
  return fill_in(world_.pick(kChores), group.tag, other.tag);
}

Words Commands::subscription(const Group& group) {
  return fill_in(world_.pick(kSubscriptions), group.tag, {});
}

Words Commands::filler(const Group& group) {
  return {"SET", group.key(new_value()), std::string(600, 'f'), "PX", "2000"};
}

Words Commands::fill_in(std::string_view pattern, const std::string& key,
                        const std::string& other_key) {
  return expand(pattern, [&](char letter) -> std::string {
    switch (letter) {
      case 'k':
        return key;
      case 'o':
        return other_key;
      case 'm':
        return {world_.pick(kMembers)};
      case 'n':
        return std::to_string(1 + world_.random.below(9));
      case 't':
        return std::to_string(to_millis(world_.between(1ms, world_.chance(0.7) ? 60ms : 4s)));
      case 'w':
        return fmt::format("0.{:03}", to_millis(world_.between(5ms, 300ms)));
      case 'l':
        return std::string{kLibrary};
      default:
        return new_value();
    }
  });
}

/// A few are longer than a sector, or than a string that an entry holds itself.
std::string Commands::new_value() {
  std::string value = fmt::format("v{}", ++last_value_);
  if (config_.settings.maxmemory == 0 && world_.chance(0.02)) value.resize(1100, '.');
  return value;
}

}  // namespace picket::sim
