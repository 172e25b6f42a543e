#include "node/migration/value_copy.hpp"

#include "common/base/numbers.hpp"
#include "node/persist/dump.hpp"
#include "node/store/traits.hpp"

namespace picket::node::migration {
namespace {

const CopyInParts* parts_of(Type type) { return traits_of(type).in_parts; }

/// Null for a type that has no pieces.
auto piece_copier(Type type) -> std::unique_ptr<PieceCopy> (*)() {
  if (type == Type::Stream) return copy_of_stream;
  if (type == Type::Json) return copy_of_json;
  if (type == Type::Cuckoo || type == Type::CountMin || type == Type::TopK || type == Type::TDigest)
    return copy_of_sketch;
  return type == Type::Bloom ? copy_of_bloom : nullptr;
}

}  // namespace

bool is_copied_in_parts(const Entry& entry, topology::FeatureLevel level) {
  constexpr size_t kQuickElements = 1024;
  constexpr size_t kQuickBytes = 128 << 10;
  const Object* object = entry.object();
  if (object == nullptr) return false;
  const bool has_pieces =
      level >= topology::FeatureLevel::Audits && piece_copier(entry.type()) != nullptr;
  if (!has_pieces && parts_of(entry.type()) == nullptr) return false;
  return object->memory_usage() > kQuickBytes || object->size() > kQuickElements;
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

LargeCopy::LargeCopy(const Entry& entry) : key_(entry.key()), type_(entry.type()) {
  if (const auto start = piece_copier(type_)) pieces_ = start();
}

bool LargeCopy::follow(const catalog::Command& command, Args args) {
  // The deadline is copied last.
  if (command.name == "pexpireat" || command.name == "persist") return true;
  if (pieces_) return pieces_->follow(command, args);
  const CopyInParts::Change change = parts_of(type_)->change_by(command);
  if (change != CopyInParts::Change::NamedMembers) return change == CopyInParts::Change::Ahead;
  // Taking a value or an option for a member too is harmless, and spares knowing each grammar.
  for (const std::string_view word : args.subspan(2)) {
    if (touched_.emplace(word).second) touched_bytes_ += sizeof(std::string) + word.size();
  }
  return touched_bytes_ <= kMaxTouchedBytes;
}

bool LargeCopy::step(const Entry& entry, resp::Writer out) {
  if (!std::exchange(started_, true)) out.bulks({"UNLINK", key_});
  if (!(pieces_ ? pieces_->step(entry, out) : next_part(entry, out))) return false;
  if (entry.has_deadline()) out.bulks({"PEXPIREAT", key_, NumberText{entry.deadline()}});
  return true;
}

bool LargeCopy::next_part(const Entry& entry, resp::Writer out) {
  const CopyInParts& parts = *parts_of(type_);
  for (const std::string& member : std::exchange(touched_, {})) parts.member(entry, member, out);
  touched_bytes_ = 0;
  return parts.next(entry, position_, out);
}

}  // namespace picket::node::migration
