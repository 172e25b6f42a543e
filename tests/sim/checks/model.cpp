#include "tests/sim/checks/model.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "common/base/numbers.hpp"

namespace picket::sim {
namespace {

using Value = Model::Value;
using Answer = Result<std::string>;

constexpr const char* kNil = "nil";
constexpr std::string_view kBloomType = "MBbloom--";
constexpr std::string_view kJsonType = "ReJSON-RL";

std::string listed(const std::vector<std::string>& parts) {
  return fmt::format("[{}]", fmt::join(parts, " "));
}

std::string number(int64_t value) { return std::to_string(value); }

/// One command on its way through the keys.
struct Step {
  /// The value of the key that the word at `index` names; null if there is none.
  [[nodiscard]] Value* any(size_t index = 1) const {
    const auto found = keys.find(words[index]);
    return found != keys.end() ? &found->second : nullptr;
  }
  Result<Value*> find(std::string_view type, size_t index = 1) const {
    Value* value = any(index);
    if (value != nullptr && value->type != type) return fail("WRONGTYPE");
    return value;
  }
  /// Makes the key if it is missing. A container that stays empty goes again after the command.
  Result<Value*> open(std::string_view type, size_t index = 1) const {
    keys.try_emplace(words[index], Value{type});
    return find(type, index);
  }
  [[nodiscard]] Window in_milliseconds(size_t index) const {
    const int64_t span = std::stoll(words[index]);
    return {when.first + span, when.last + span};
  }
  [[nodiscard]] bool has(std::string_view option) const {
    return std::ranges::count(words, option) > 0;
  }

  Model::Keys& keys;
  const Words& words;
  Window when;
  size_t choice;
};

Answer add_to(std::string& counter, const std::string& step) {
  const auto before = counter.empty() ? 0 : to_integer(counter);
  if (!before) return fail("ERR");
  return counter = number(*before + std::stoll(step));
}

// Keys and strings.

Answer get(const Step& step) {
  const Value* value = TRY(step.find("string"));
  return value != nullptr ? value->text : kNil;
}

/// SET key value [NX | XX] [KEEPTTL | PX milliseconds]
Answer set(const Step& step) {
  const Value* old = step.any();
  if (step.has(old != nullptr ? "NX" : "XX")) return kNil;
  Window deadline = old != nullptr && step.has("KEEPTTL") ? old->deadline : Window{};
  if (step.has("PX")) deadline = step.in_milliseconds(step.words.size() - 1);
  step.keys[step.words[1]] = {"string", deadline, step.words[2]};
  return "OK";
}

Answer getdel(const Step& step) {
  std::string old = TRY(get(step));
  step.keys.erase(step.words[1]);
  return old;
}

Answer mget(const Step& step) {
  std::vector<std::string> values;
  for (size_t index = 1; index < step.words.size(); ++index) {
    const Value* value = step.any(index);
    values.push_back(value != nullptr && value->type == "string" ? value->text : kNil);
  }
  return listed(values);
}

Answer mset(const Step& step) {
  for (size_t index = 1; index < step.words.size(); index += 2) {
    step.keys[step.words[index]] = {"string", {}, step.words[index + 1]};
  }
  return "OK";
}

Answer append(const Step& step) {
  return number(std::ssize(TRY(step.open("string"))->text += step.words[2]));
}

Answer incrby(const Step& step) { return add_to(TRY(step.open("string"))->text, step.words[2]); }
Answer del(const Step& step) { return step.keys.erase(step.words[1]) > 0 ? "1" : "0"; }
Answer type(const Step& step) { return std::string{step.any() ? step.any()->type : "none"}; }

Answer pexpire(const Step& step) {
  if (step.any() == nullptr) return "0";
  step.any()->deadline = step.in_milliseconds(2);
  return "1";
}

Answer persist(const Step& step) {
  return step.any() && std::exchange(step.any()->deadline, {}).first != INT64_MAX ? "1" : "0";
}

/// COPY source destination REPLACE
Answer copy(const Step& step) {
  if (step.any() == nullptr) return "0";
  step.keys[step.words[2]] = *step.any();
  return "1";
}

Answer rename(const Step& step) {
  if (TRY(copy(step)) == "0") return fail("ERR");
  step.keys.erase(step.words[1]);
  return "OK";
}

// Lists and streams.

Answer rpush(const Step& step) {
  auto& items = TRY(step.open("list"))->items;
  items.insert(items.end(), step.words.begin() + 2, step.words.end());
  return number(std::ssize(items));
}

std::string pop_first(std::vector<std::string>& items) {
  if (items.empty()) return kNil;
  std::string first = items.front();
  items.erase(items.begin());
  return first;
}

Answer lpop(const Step& step) { return pop_first(TRY(step.open("list"))->items); }

Answer blpop(const Step& step) {
  const std::string popped = TRY(lpop(step));
  return popped == kNil ? popped : listed({step.words[1], popped});
}

/// LMOVE source destination LEFT RIGHT
Answer lmove(const Step& step) {
  if (TRY(step.find("list")) == nullptr) return kNil;
  auto& destination = TRY(step.open("list", 2))->items;
  return destination.emplace_back(TRY(lpop(step)));
}

/// LTRIM key 0 last
Answer ltrim(const Step& step) {
  auto& items = TRY(step.open("list"))->items;
  items.resize(std::min(items.size(), std::stoul(step.words[3]) + 1));
  return "OK";
}

/// LRANGE key 0 -1
Answer lrange(const Step& step) { return listed(TRY(step.open("list"))->items); }

/// XADD key MAXLEN length 1-* field value
Answer xadd(const Step& step) {
  Value* stream = TRY(step.open("stream"));
  const std::string id = "1-" + (stream->text.empty() ? "0" : stream->text);
  TRY(add_to(stream->text, "1"));
  auto& items = stream->items;
  items.push_back(listed({id, listed({step.words[5], step.words[6]})}));
  while (items.size() > std::stoul(step.words[3])) items.erase(items.begin());
  return id;
}

/// XRANGE key - +
Answer xrange(const Step& step) {
  const Value* stream = TRY(step.find("stream"));
  return stream != nullptr ? listed(stream->items) : "[]";
}

// Hashes, sets, sorted sets and Bloom filters.

Answer put_member(const Step& step, std::string_view type, const std::string& name,
                  const std::string& value = {}) {
  return TRY(step.open(type))->members.insert_or_assign(name, Model::Member{value}).second ? "1"
                                                                                           : "0";
}

Answer erase_member(const Step& step, std::string_view type) {
  return TRY(step.open(type))->members.erase(step.words.back()) > 0 ? "1" : "0";
}

/// The member that the last word names, or null.
Result<Model::Member*> find_member(const Step& step, std::string_view type) {
  Value* value = TRY(step.find(type));
  if (value == nullptr || !value->members.contains(step.words.back())) return nullptr;
  return &value->members[step.words.back()];
}

Answer value_of_member(const Step& step, std::string_view type) {
  const Model::Member* member = TRY(find_member(step, type));
  return member != nullptr ? member->value : kNil;
}

Answer hset(const Step& step) { return put_member(step, "hash", step.words[2], step.words[3]); }
Answer hget(const Step& step) { return value_of_member(step, "hash"); }
Answer hdel(const Step& step) { return erase_member(step, "hash"); }

Answer hincrby(const Step& step) {
  return add_to(TRY(step.open("hash"))->members[step.words[2]].value, step.words[3]);
}

Answer hgetall(const Step& step) {
  std::vector<std::string> pairs;
  for (const auto& [name, field] : TRY(step.open("hash"))->members) {
    pairs.push_back(name + ' ' + field.value);
  }
  return listed(pairs);
}

/// HPEXPIRE key milliseconds FIELDS 1 field
Answer hpexpire(const Step& step) {
  Model::Member* field = TRY(find_member(step, "hash"));
  if (field == nullptr) return "[-2]";
  field->deadline = step.in_milliseconds(2);
  return "[1]";
}

/// HPERSIST key FIELDS 1 field
Answer hpersist(const Step& step) {
  Model::Member* field = TRY(find_member(step, "hash"));
  if (field == nullptr) return "[-2]";
  return std::exchange(field->deadline, {}).first != INT64_MAX ? "[1]" : "[-1]";
}

Answer sadd(const Step& step) { return put_member(step, "set", step.words[2]); }
Answer srem(const Step& step) { return erase_member(step, "set"); }
Answer sismember(const Step& step) { return TRY(find_member(step, "set")) ? "1" : "0"; }

Answer smembers(const Step& step) {
  std::vector<std::string> names;
  for (const auto& member : TRY(step.open("set"))->members) names.push_back(member.first);
  return listed(names);
}

Answer spop(const Step& step) {
  auto& members = TRY(step.open("set"))->members;
  if (members.empty()) return kNil;
  INVARIANT(members.size() <= Model::kChoices);
  const auto chosen = static_cast<ptrdiff_t>(step.choice % members.size());
  return members.extract(std::next(members.begin(), chosen)).key();
}

Answer smove(const Step& step) {
  if (step.any() == nullptr) return "0";
  auto& destination = TRY(step.open("set", 2))->members;
  if (TRY(srem(step)) == "0") return "0";
  destination[step.words[3]];
  return "1";
}

/// Replaces the first key with the members of those from the second to the `last`.
Answer store_union(const Step& step, std::string_view type, size_t last) {
  Value all{type};
  for (size_t index = 2; index <= last; ++index) {
    const auto& members = TRY(step.open(type, index))->members;
    all.members.insert(members.begin(), members.end());
  }
  return number(std::ssize((step.keys[step.words[1]] = all).members));
}

Answer sunionstore(const Step& step) { return store_union(step, "set", step.words.size() - 1); }
/// ZRANGESTORE destination source 0 -1
Answer zrangestore(const Step& step) { return store_union(step, "zset", 2); }
Answer zadd(const Step& step) { return put_member(step, "zset", step.words[3], step.words[2]); }
Answer zrem(const Step& step) { return erase_member(step, "zset"); }
Answer zscore(const Step& step) { return value_of_member(step, "zset"); }

Answer zincrby(const Step& step) {
  return add_to(TRY(step.open("zset"))->members[step.words[3]].value, step.words[2]);
}

/// Each member and then its score, from the lowest up.
Result<std::vector<std::string>> ranking(const Step& step) {
  std::set<std::pair<int64_t, std::string>> order;
  for (const auto& [name, member] : TRY(step.open("zset"))->members) {
    order.emplace(std::stoll(member.value), name);
  }
  std::vector<std::string> parts;
  for (const auto& [score, name] : order) parts.insert(parts.end(), {name, number(score)});
  return parts;
}

/// ZRANGE key 0 -1 WITHSCORES
Answer zrange(const Step& step) { return listed(TRY(ranking(step))); }

Answer bzpopmin(const Step& step) {
  const std::vector<std::string> order = TRY(ranking(step));
  if (order.empty()) return kNil;
  step.any()->members.erase(order[0]);
  return listed({step.words[1], order[0], order[1]});
}

/// The few members that clients use cause no false positive.
Answer bf_add(const Step& step) { return put_member(step, kBloomType, step.words[2]); }

// JSON documents, each of which is one array. Its text keeps an empty one from vanishing.

/// JSON.SET key . [] NX
Answer json_set(const Step& step) {
  return std::exchange(TRY(step.open(kJsonType))->text, "array").empty() ? "OK" : kNil;
}

Answer json_get(const Step& step) {
  const Value* document = TRY(step.find(kJsonType));
  return document != nullptr ? fmt::format("[{}]", fmt::join(document->items, ",")) : kNil;
}

/// JSON.ARRAPPEND key . value
Answer json_arrappend(const Step& step) {
  Value* document = TRY(step.find(kJsonType));
  if (document == nullptr) return fail("ERR");
  document->items.push_back(step.words[3]);
  return number(std::ssize(document->items));
}

/// JSON.ARRPOP key . 0
Answer json_arrpop(const Step& step) {
  if (TRY(step.find(kJsonType)) == nullptr) return fail("ERR");
  return pop_first(step.any()->items);
}

struct Rule {
  Answer (*run)(const Step&);
  bool only_reads = false;
};

const Rule& rule_for(const Words& command) {
  constexpr bool kReads = true;
  static const std::map<std::string_view, Rule> rules{
      {"APPEND", {append}},
      {"BF.ADD", {bf_add}},
      {"BLMOVE", {lmove}},
      {"BLPOP", {blpop}},
      {"BZPOPMIN", {bzpopmin}},
      {"COPY", {copy}},
      {"DEL", {del}},
      {"GET", {get, kReads}},
      {"GETDEL", {getdel}},
      {"HDEL", {hdel}},
      {"HGET", {hget, kReads}},
      {"HGETALL", {hgetall, kReads}},
      {"HINCRBY", {hincrby}},
      {"HPERSIST", {hpersist}},
      {"HPEXPIRE", {hpexpire}},
      {"HSET", {hset}},
      {"INCRBY", {incrby}},
      {"JSON.ARRAPPEND", {json_arrappend}},
      {"JSON.ARRPOP", {json_arrpop}},
      {"JSON.GET", {json_get, kReads}},
      {"JSON.SET", {json_set}},
      {"LMOVE", {lmove}},
      {"LPOP", {lpop}},
      {"LRANGE", {lrange, kReads}},
      {"LTRIM", {ltrim}},
      {"MGET", {mget, kReads}},
      {"MSET", {mset}},
      {"PERSIST", {persist}},
      {"PEXPIRE", {pexpire}},
      {"RENAME", {rename}},
      {"RPUSH", {rpush}},
      {"SADD", {sadd}},
      {"SET", {set}},
      {"SISMEMBER", {sismember, kReads}},
      {"SMEMBERS", {smembers, kReads}},
      {"SMOVE", {smove}},
      {"SPOP", {spop}},
      {"SREM", {srem}},
      {"SUNIONSTORE", {sunionstore}},
      {"TYPE", {type, kReads}},
      {"XADD", {xadd}},
      {"XRANGE", {xrange, kReads}},
      {"ZADD", {zadd}},
      {"ZINCRBY", {zincrby}},
      {"ZRANGE", {zrange, kReads}},
      {"ZRANGESTORE", {zrangestore}},
      {"ZREM", {zrem}},
      {"ZSCORE", {zscore, kReads}},
  };
  return rules.at(command[0]);
}

std::string text_of(const resp::Value& reply) {
  using enum resp::Value::Type;
  if (reply.type == Null) return kNil;
  if (reply.type == Integer) return number(reply.integer);
  if (reply.type == Error) return '-' + std::string{reply.text.substr(0, reply.text.find(' '))};
  if (reply.elements.empty() && reply.type != Array) return std::string{reply.text};
  std::vector<std::string> parts;
  for (const resp::Value& element : reply.elements) parts.push_back(text_of(element));
  return listed(parts);
}

/// A key, or a field of it, that is perhaps or surely gone.
struct Mortal {
  const std::string* key = nullptr;
  const std::string* field = nullptr;
};

}  // namespace

bool Model::any_future(const std::vector<Words>& commands, Window when, Evictable evictable,
                       FunctionRef<bool(Model)> visit) const {
  std::vector<Mortal> gone;
  std::vector<Mortal> doubtful;
  const auto judge = [&](Mortal mortal, Window deadline, bool may_be_evicted) {
    if (deadline.last < when.first) {
      gone.push_back(mortal);
    } else if (deadline.first <= when.last || may_be_evicted) {
      doubtful.push_back(mortal);
    }
  };
  for (const auto& [key, value] : keys_) {
    // What became of any other key is decided when a command looks.
    const auto names_it = [&key = key](const Words& words) {
      return std::ranges::count(words, key);
    };
    if (std::ranges::none_of(commands, names_it)) continue;
    judge({&key}, value.deadline,
          evictable == Evictable::All ||
              (evictable == Evictable::WithDeadline && value.deadline.first != INT64_MAX));
    for (const auto& [name, member] : value.members) judge({&key, &name}, member.deadline, false);
  }

  for (uint64_t subset = 0; subset >> doubtful.size() == 0; ++subset) {
    Model future = *this;
    const auto remove = [&keys = future.keys_](Mortal mortal) {
      if (mortal.field == nullptr) keys.erase(*mortal.key);
      if (keys.contains(*mortal.key)) keys[*mortal.key].members.erase(*mortal.field);
    };
    std::ranges::for_each(gone, remove);
    for (size_t index = 0; index < doubtful.size(); ++index) {
      if ((subset >> index & 1) != 0) remove(doubtful[index]);
    }
    future.drop_empty_containers();
    if (visit(std::move(future))) return true;
  }
  return false;
}

std::string Model::run(const Words& command, Window when, size_t choice) {
  Answer answer = rule_for(command).run({keys_, command, when, choice});
  drop_empty_containers();
  return answer ? answer.take() : '-' + answer.message();
}

void Model::drop_empty_containers() {
  std::erase_if(keys_, [](const auto& entry) {
    const Value& value = entry.second;
    return value.text.empty() && value.items.empty() && value.members.empty();
  });
}

uint64_t Model::fingerprint() const {
  uint64_t sum = 0;
  const auto mix = [&](uint64_t part) { sum = (std::rotl(sum, 23) ^ part) * 0x9e3779b97f4a7c15; };
  const auto add = [&](std::string_view text, Window deadline = {}) {
    mix(std::hash<std::string_view>{}(text));
    mix(deadline.first);
    mix(deadline.last);
  };
  for (const auto& [key, value] : keys_) {
    add(key, value.deadline);
    add(value.type);
    add(value.text);
    for (const std::string& item : value.items) add(item);
    for (const auto& [name, member] : value.members) {
      add(name, member.deadline);
      add(member.value);
    }
  }
  return sum;
}

std::string Model::describe() const {
  const auto until = [](Window deadline) {
    return deadline.first == INT64_MAX
               ? std::string{}
               : fmt::format(" (until {} to {} ms)", deadline.first, deadline.last);
  };
  std::vector<std::string> keys;
  for (const auto& [key, value] : keys_) {
    std::vector<std::string> parts = value.items;
    if (!value.text.empty()) parts.push_back(value.text);
    for (const auto& [name, member] : value.members) {
      parts.push_back(name + '=' + member.value + until(member.deadline));
    }
    keys.push_back(
        fmt::format("{}: {} {}{}", key, value.type, listed(parts), until(value.deadline)));
  }
  return keys.empty() ? "no key" : fmt::to_string(fmt::join(keys, ", "));
}

bool Model::only_reads(const Words& command) { return rule_for(command).only_reads; }

std::string Model::read_reply(const Words& command, const resp::Value& reply) {
  // These come in any order, so they are sorted.
  const size_t stride = command[0] == "SMEMBERS" ? 1 : command[0] == "HGETALL" ? 2 : 0;
  if (stride == 0 || reply.type != resp::Value::Type::Array) return text_of(reply);
  std::vector<std::string> parts;
  for (size_t index = 0; index < reply.elements.size(); ++index) {
    std::string text = text_of(reply.elements[index]);
    index % stride == 0 ? parts.emplace_back(std::move(text)) : parts.back() += ' ' + text;
  }
  std::ranges::sort(parts);
  return listed(parts);
}

}  // namespace picket::sim
