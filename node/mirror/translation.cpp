#include "node/mirror/translation.hpp"

#include "common/base/numbers.hpp"
#include "node/feed/bare_engine.hpp"
#include "node/feed/standby.hpp"
#include "node/persist/dump.hpp"

namespace picket::node::mirror {
namespace {

Words restoring(const Entry& entry, const Target& target) {
  const std::string key{entry.key()};
  const std::string deadline = std::to_string(entry.has_deadline() ? entry.deadline() : 0);
  const std::string value = dump_value(entry, /*compress=*/false, !target.is_redis_70());
  return {"RESTORE", key, deadline, value, "REPLACE", "ABSTTL"};
}

void park(std::string& deadline, bool& noted) {
  deadline = std::to_string(feed::parked(to_integer(deadline).value_or(0)));
  noted = true;
}

std::vector<Words> by_key(const Words& words, const std::string& name, size_t stride) {
  std::vector<Words> parts;
  for (auto next = words.begin() + 1; next + stride <= words.end(); next += stride)
    parts.emplace_back(Words{name}).insert(parts.back().end(), next, next + stride);
  return parts;
}

Status unpark_keys(Server& server, const Words& keys, int db, std::vector<Step>& steps) {
  for (const std::string& key : keys) server.send({"PEXPIRETIME", key});
  for (const std::string& key : keys) {
    const UnixMillis deadline = TRY(server.require("PEXPIRETIME")).integer;
    if (feed::unparked(deadline) != deadline)
      steps.push_back({db, {"PEXPIREAT", key, std::to_string(feed::unparked(deadline))}});
  }
  return {};
}

Result<EntryPtr> read_key(Server& server, const std::string& key) {
  const UnixMillis deadline = TRY(server.require("PEXPIRETIME")).integer;
  const resp::Value dump = TRY(server.require("DUMP"));
  if (dump.type == resp::Value::Type::Null) return EntryPtr{};
  return restore_value(dump.text, key, deadline < 0 ? kNever : deadline, {});
}

void ask_for_key(Server& server, const std::string& key) {
  server.send({"PEXPIRETIME", key});
  server.send({"DUMP", key});
}

Status unpark_fields(const Target& target, Server& server, const Words& keys, int db,
                     std::vector<Step>& steps) {
  for (const std::string& key : keys) ask_for_key(server, key);
  for (const std::string& key : keys) {
    const EntryPtr hash = TRY(read_key(server, key));
    if (const EntryPtr own = hash ? feed::unparked(*hash) : nullptr)
      steps.push_back({db, restoring(*own, target)});
  }
  return {};
}

}  // namespace

Words copy_of(const Entry& entry, const Target& target, Position& position) {
  if (entry.type() == Type::String && !entry.has_deadline())
    return {"SET", std::string{entry.key()}, std::string{entry.string()}};
  const EntryPtr parked = feed::parked(entry);
  position.has_deadlines |= entry.has_deadline();
  position.has_field_deadlines |= feed::has_field_deadlines(entry);
  return restoring(parked ? *parked : entry, target);
}

Result<std::vector<Words>> translate(const feed::Change& change, const Target& target,
                                     Position& position) {
  const std::string_view name = change.command.name;
  Words words{change.words.begin(), change.words.end()};
  if (words.size() > 1 && feed::is_mirrors_own(change.db, words[1])) return std::vector<Words>{};

  if (name == "set" && words.size() == 5 && iequals(words[3], "pxat")) {
    park(words[4], position.has_deadlines);
  } else if (name == "pexpireat") {
    park(words[2], position.has_deadlines);
  } else if (name == "hpexpireat") {
    park(words[2], position.has_field_deadlines);
  } else if (name == "restore") {
    const UnixMillis deadline = to_integer(words[2]).value_or(0);
    words = copy_of(*TRY(restore_value(words[3], words[1], deadline == 0 ? kNever : deadline, {})),
                    target, position);
  } else if (name == "picket|piece" && !target.is_picket()) {
    // The others only count a producer's repeats, and drop its requests that have expired.
    if (!iequals(words[3], "history") || words.size() != 7) return std::vector<Words>{};
    words = {"XSETID", words[2], words[4], "ENTRIESADDED", words[6], "MAXDELETEDID", words[5]};
  } else if (target.is_cluster() && (name == "del" || name == "unlink")) {
    return by_key(words, "UNLINK", 1);
  } else if (target.is_cluster() && (name == "mset" || name == "msetnx")) {
    return by_key(words, "SET", 2);
  }
  return std::vector<Words>{std::move(words)};
}

bool crosses_slots(const Words& words) {
  const std::vector<std::string_view> views{words.begin(), words.end()};
  std::set<Slot> slots;
  catalog::for_each_key(*catalog::identify(views), views, [&](size_t index, catalog::KeyAccess) {
    slots.insert(slot_of(views[index]));
  });
  return slots.size() > 1;
}

Result<std::vector<Step>> work_out(const Step& step, Target& target, const io::Clock& clock,
                                   Omissions& omissions) {
  const std::vector<std::string_view> words{step.words.begin(), step.words.end()};
  const catalog::Command& command = *catalog::identify(words);
  std::map<std::string, bool> is_written;
  catalog::for_each_key(command, words, [&](size_t index, catalog::KeyAccess access) {
    is_written[step.words[index]] |= !access.flags.has(catalog::KeyFlag::ReadOnly);
  });
  feed::BareEngine engine{clock, Random{step.number}};
  Database& db = engine.keyspace().db(0);
  for (const auto& [key, written] : is_written) {
    ask_for_key(target.server_of(key), key);
    if (EntryPtr entry = TRY(read_key(target.server_of(key), key))) db.put(std::move(entry));
  }
  std::vector<Step> steps;
  if (const Status ran = engine.run(0, command, words); !ran) {
    omissions.add(step, ran.message());
    return steps;
  }
  for (const auto& [key, written] : is_written) {
    if (!written) continue;
    const Entry* entry = db.all().find(Key::of(key));
    steps.push_back(
        {0, entry != nullptr ? restoring(*entry, target) : Words{"UNLINK", key}, step.number});
  }
  return steps;
}

Status unpark_deadlines(Target& target, Position& position) {
  for (const int db : TRY(target.databases_in_use())) {
    const auto unpark = [&](std::string_view type) {
      return target.scan(db, type, [&](Server& server, Words& keys) -> Status {
        std::vector<Step> steps;
        TRY(type.empty() ? unpark_keys(server, keys, db, steps)
                         : unpark_fields(target, server, keys, db, steps));
        return steps.empty() ? Status{} : target.commit(std::move(steps), position);
      });
    };
    if (position.has_field_deadlines) TRY(unpark("hash"));
    if (position.has_deadlines) TRY(unpark(""));
  }
  return {};
}

}  // namespace picket::node::mirror
