#include "node/persist/rdb/value_writer.hpp"

#include "node/store/types/bloom.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"

namespace picket::node::rdb {
namespace {

/// A step ends with the element that takes it past this many bytes.
constexpr size_t kStepBytes = 16 << 10;
/// Plain copying is much quicker.
constexpr size_t kCopyStepBytes = 256 << 10;

Tag tag_of(const Entry& entry, bool active_times) {
  switch (entry.type()) {
    case Type::String:
      return Tag::String;
    case Type::List:
      return Tag::List;
    case Type::Set:
      return Tag::Set;
    case Type::SortedSet:
      return Tag::SortedSet;
    case Type::Hash:
      return entry.object()->next_field_deadline() == kNever ? Tag::Hash : Tag::HashWithDeadlines;
    case Type::Stream:
      return active_times ? Tag::StreamWithActiveTimes : Tag::StreamWithHistory;
    case Type::Bloom:
      return Tag::Module;
  }
  __builtin_unreachable();
}

void write_module_number(Output& out, uint64_t number) {
  out.fixed(ModuleField::Unsigned);
  out.length(number);
}

}  // namespace

int version_for(Tag tag) {
  if (tag == Tag::HashWithDeadlines) return kFieldDeadlineVersion;
  return tag == Tag::StreamWithActiveTimes ? kActiveTimeVersion : kSharedVersion;
}

ValueWriter::ValueWriter(const Entry& entry, bool active_times)
    : entry_(entry), tag_(tag_of(entry, active_times)) {
  if (entry.type() == Type::Stream) stream_.emplace(entry.as<Stream>(), active_times);
}

bool ValueWriter::step(Output& out) {
  const Type type = entry_.type();
  if (type == Type::String) return step_bytes(out, entry_.string());
  if (type == Type::Stream) return stream_->step(out);
  if (type == Type::Bloom) return step_bloom(out);

  if (!std::exchange(started_, true)) {
    if (tag_ == Tag::HashWithDeadlines) out.fixed(entry_.object()->next_field_deadline());
    out.length(entry_.object()->size());
  }
  const size_t stop = out.size() + kStepBytes;
  if (type == Type::List) return step_list(out, stop);
  if (type == Type::Set) return step_set(out, stop);
  return type == Type::Hash ? step_hash(out, stop) : step_sorted_set(out, stop);
}

bool ValueWriter::step_bytes(Output& out, std::string_view bytes) {
  if (bytes.size() <= kCopyStepBytes) {
    out.string(bytes);
    return true;
  }
  if (bytes_done_ == 0) out.length(bytes.size());
  out.raw(bytes.substr(bytes_done_, kCopyStepBytes));
  bytes_done_ += kCopyStepBytes;
  if (bytes_done_ < bytes.size()) return false;
  bytes_done_ = 0;
  return true;
}

bool ValueWriter::step_list(Output& out, size_t stop) {
  const auto& list = entry_.as<List>();
  list.walk(cursor_, Direction::Forward, [&](std::string_view element) {
    out.string(element);
    ++cursor_;
    return out.size() < stop;
  });
  return cursor_ == list.size();
}

bool ValueWriter::step_set(Output& out, size_t stop) {
  do {
    cursor_ = entry_.as<Set>().scan(cursor_, [&](std::string_view member) { out.string(member); });
  } while (cursor_ != 0 && out.size() < stop);
  return cursor_ == 0;
}

bool ValueWriter::step_hash(Output& out, size_t stop) {
  const auto& hash = entry_.as<Hash>();
  const UnixMillis earliest = hash.next_field_deadline();
  do {
    cursor_ = hash.scan(cursor_, [&](const Hash::Field& field) {
      if (earliest != kNever) {
        out.length(field.deadline == kNever ? 0 : field.deadline - earliest + 1);
      }
      out.string(field.name);
      out.string(field.value);
    });
  } while (cursor_ != 0 && out.size() < stop);
  return cursor_ == 0;
}

bool ValueWriter::step_sorted_set(Output& out, size_t stop) {
  constexpr size_t kBatch = 64;
  const auto& set = entry_.as<SortedSet>();
  // From the highest down, so that a loader only ever inserts at the head of its skip list.
  while (cursor_ < set.size() && out.size() < stop) {
    const size_t count = std::min(kBatch, set.size() - cursor_);
    cursor_ += count;
    set.walk(set.size() - cursor_, count, Direction::Backward, [&](const Scored& scored) {
      out.string(scored.member);
      out.fixed(scored.score);
    });
  }
  return cursor_ == set.size();
}

bool ValueWriter::step_bloom(Output& out) {
  const auto& bloom = entry_.as<Bloom>();
  if (!std::exchange(started_, true)) {
    out.length(kBloomModule);
    write_module_number(out, bloom.expansion());
    write_module_number(out, bloom.layers().size());
  }
  const Bloom::Layer& layer = bloom.layers()[cursor_];
  if (bytes_done_ == 0) {
    write_module_number(out, layer.capacity);
    write_module_number(out, layer.items);
    write_module_number(out, layer.hashes);
    out.fixed(ModuleField::Double);
    out.fixed(layer.error_rate);
    out.fixed(ModuleField::String);
  }
  if (!step_bytes(out, layer.bits) || ++cursor_ < bloom.layers().size()) return false;
  out.fixed(ModuleField::End);
  return true;
}

}  // namespace picket::node::rdb
