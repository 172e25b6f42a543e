#include "node/migration/value_copy.hpp"

#include "common/base/numbers.hpp"
#include "node/persist/dump.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"

namespace picket::node::migration {
namespace {

constexpr size_t kPartBytes = 16 << 10;
constexpr size_t kMaxTouchedBytes = 64 << 20;

/// A command such as SADD, whose elements are added one by one. Without any it leaves no trace.
class GrowingCommand {
 public:
  GrowingCommand(resp::Writer out, std::string_view name, std::string_view key)
      : out_(out), start_(out.mark()) {
    add(name);
    add(key);
  }
  GrowingCommand(const GrowingCommand&) = delete;
  ~GrowingCommand() { words_ > 2 ? out_.array_at(start_, words_) : out_.buffer().truncate(start_); }

  void add(std::string_view word) {
    out_.bulk(word);
    ++words_;
  }
  [[nodiscard]] bool is_full() const { return out_.mark() - start_ >= kPartBytes; }

  /// Scans `container` from `cursor` until the command is full. Returns whether the scan is over.
  bool fill(const auto& container, uint64_t& cursor, const auto& visit) {
    do {
      cursor = container.scan(static_cast<TableCursor>(cursor), visit);
    } while (cursor != 0 && !is_full());
    return cursor == 0;
  }

 private:
  resp::Writer out_;
  size_t start_;
  size_t words_ = 0;
};

void copy_field_deadline(std::string_view key, const Hash::Field& field, resp::Writer out) {
  if (field.deadline == kNever) return;
  out.bulks({"HPEXPIREAT", key, NumberText{field.deadline}, "FIELDS", "1", field.name});
}

bool copy_fields(const Entry& entry, uint64_t& cursor, resp::Writer out) {
  Buffer deadlines;
  bool complete = false;
  {
    GrowingCommand command{out, "HSET", entry.key()};
    complete = command.fill(entry.as<Hash>(), cursor, [&](const Hash::Field& field) {
      command.add(field.name);
      command.add(field.value);
      copy_field_deadline(entry.key(), field, resp::Writer{deadlines});
    });
  }
  out.raw(deadlines.view());
  return complete;
}

bool names_changed_members(const catalog::Command& command, Type type) {
  const std::string_view name = command.name;
  if (type == Type::Hash) return command.has(catalog::Category::Hash);
  if (type == Type::Set) return name == "sadd" || name == "srem";
  return type == Type::SortedSet &&
         (name == "zadd" || name == "zincrby" || name == "zrem" || name == "geoadd");
}

}  // namespace

bool is_copied_in_parts(const Entry& entry) {
  constexpr size_t kQuickElements = 1024;
  constexpr size_t kQuickBytes = 128 << 10;
  const Object* object = entry.object();
  if (object == nullptr || entry.type() == Type::Stream || entry.type() == Type::Bloom)
    return false;
  return object->memory_usage() > kQuickBytes ||
         (entry.type() != Type::String && object->size() > kQuickElements);
}

void copy_whole(const Entry& entry, resp::Writer out) {
  if (entry.type() != Type::String) {
    out.bulks({"RESTORE", entry.key(), NumberText{entry.has_deadline() ? entry.deadline() : 0},
               dump_value(entry, /*compress=*/false), "REPLACE", "ABSTTL"});
  } else if (entry.has_deadline()) {
    out.bulks({"SET", entry.key(), entry.string(), "PXAT", NumberText{entry.deadline()}});
  } else {
    out.bulks({"SET", entry.key(), entry.string()});
  }
}

bool LargeCopy::follow(const catalog::Command& command, Args args) {
  // The deadline is copied last, and the walk has yet to reach the end of a list or a string.
  for (const std::string_view harmless : {"pexpireat", "persist", "rpush", "append"}) {
    if (command.name == harmless) return true;
  }
  if (!names_changed_members(command, type_)) return false;
  // Taking a value or an option for a member too is harmless, and spares knowing each grammar.
  for (const std::string_view word : args.subspan(2)) {
    if (touched_.emplace(word).second) touched_bytes_ += sizeof(std::string) + word.size();
  }
  return touched_bytes_ <= kMaxTouchedBytes;
}

bool LargeCopy::step(const Entry& entry, resp::Writer out) {
  if (!std::exchange(started_, true)) out.bulks({"UNLINK", key_});
  for (const std::string& member : std::exchange(touched_, {})) copy_member(entry, member, out);
  touched_bytes_ = 0;
  if (!copy_part(entry, out)) return false;
  if (entry.has_deadline()) out.bulks({"PEXPIREAT", key_, NumberText{entry.deadline()}});
  return true;
}

void LargeCopy::copy_member(const Entry& entry, std::string_view member, resp::Writer out) const {
  if (type_ == Type::Set) {
    out.bulks({entry.as<Set>().contains(member) ? "SADD" : "SREM", key_, member});
  } else if (type_ == Type::SortedSet) {
    const std::optional<double> score = entry.as<SortedSet>().score(member);
    score ? out.bulks({"ZADD", key_, NumberText{*score}, member})
          : out.bulks({"ZREM", key_, member});
  } else if (const std::optional<Hash::Field> field = entry.as<Hash>().find(member)) {
    out.bulks({"HSET", key_, member, field->value});
    copy_field_deadline(key_, *field, out);
  } else {
    out.bulks({"HDEL", key_, member});
  }
}

bool LargeCopy::copy_part(const Entry& entry, resp::Writer out) {
  if (type_ == Type::Hash) return copy_fields(entry, position_, out);
  if (type_ == Type::Set) {
    GrowingCommand command{out, "SADD", key_};
    return command.fill(entry.as<Set>(), position_,
                        [&](std::string_view member) { command.add(member); });
  }
  if (type_ == Type::SortedSet) {
    GrowingCommand command{out, "ZADD", key_};
    return command.fill(entry.as<SortedSet>(), position_, [&](const Scored& scored) {
      command.add(NumberText{scored.score});
      command.add(scored.member);
    });
  }
  if (type_ == Type::List) {
    GrowingCommand command{out, "RPUSH", key_};
    entry.as<List>().walk(position_, Direction::Forward, [&](std::string_view element) {
      command.add(element);
      ++position_;
      return !command.is_full();
    });
    return position_ == entry.as<List>().size();
  }
  const std::string_view part = entry.string().substr(position_, kPartBytes);
  out.bulks({"APPEND", key_, part});
  position_ += part.size();
  return position_ == entry.string().size();
}

}  // namespace picket::node::migration
