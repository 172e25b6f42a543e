#include "node/migration/exporter.hpp"

#include "common/base/numbers.hpp"

namespace picket::node::migration {
namespace {

constexpr size_t kFrameBytes = 32 << 10;
constexpr int kBucketsPerStep = 16;
constexpr int kMaxRestarts = 2;

Cursor place_of(Slot slot, std::string_view key) {
  return cursor_at(slot, static_cast<TableCursor>(hash_bytes(key) >> 32));
}

}  // namespace

Exporter::Exporter(Engine& engine, const Holdings& batch, topology::FeatureLevel level)
    : db_(engine.keyspace().db(database_of(batch))),
      slots_(slots_in(batch, db_.index())),
      level_(level),
      stream_db_(engine.stream().position().db) {
  INVARIANT(engine.stream().pending().empty());
}

void Exporter::on_stream(std::string_view units) {
  resp::RequestParser parser;
  while (!units.empty()) {
    words_.clear();
    const size_t length = *parser.parse(units, words_, {.max_bulk = INT64_MAX / 2});
    const catalog::Command* command = length > 0 ? catalog::identify(words_) : nullptr;
    INVARIANT(command != nullptr);
    if (command->name == "select") stream_db_ = static_cast<int>(*to_integer(words_[1]));
    flushed_ |= command->name == "flushall" || command->name == "swapdb";
    if (stream_db_ == db_.index()) on_command(*command, words_, units.substr(0, length));
    units.remove_prefix(length);
  }
}

void Exporter::on_command(const catalog::Command& command, Args args, std::string_view bytes) {
  flushed_ |= command.name == "flushdb";
  // SORT's patterns read keys that it does not name.
  bool replayable = command.has_keys() && command.name != "sort";
  bool concerns_copy = false;
  catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess access) {
    const bool in_step = is_in_step(args[index]);
    replayable &= in_step;
    concerns_copy |= in_step;
    const bool changes_large =
        large_ && large_->key() == args[index] && !access.flags.has(catalog::KeyFlag::ReadOnly);
    if (changes_large && !large_->follow(command, args)) give_up_large_copy();
  });
  if (!concerns_copy) return;
  if (replayable) {
    waiting_changes_ += bytes.size();
    return out().raw(bytes);
  }
  catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess access) {
    if (!access.flags.has(catalog::KeyFlag::ReadOnly) && is_in_step(args[index])) {
      stale_.emplace(args[index], 0);
    }
  });
}

bool Exporter::is_in_step(std::string_view key) const {
  const Slot slot = slot_of(key);
  return slots_[slot] && place_of(slot, key) < cursor_ && !stale_.contains(key);
}

size_t Exporter::step() {
  const auto made = [this] { return closed_bytes_ + (has_frames() ? frames_.back().size() : 0); };
  const size_t before = made();
  if (!is_walked()) {
    for (int bucket = 0; bucket < kBucketsPerStep && !is_walked(); ++bucket) walk();
  } else if (!stale_.empty()) {
    refresh_stale_key();
    while (must_hurry_ && !stale_.empty()) refresh_stale_key();
    must_hurry_ = false;
  }
  return made() - before;
}

void Exporter::walk() {
  const size_t next_slot = next_with_keys(db_.dataset(), slots_, slot_in(cursor_));
  const auto slot = static_cast<Slot>(next_slot);
  const Cursor from = cursor_ = std::max(cursor_, cursor_at(slot));
  if (is_walked()) return;

  bucket_.clear();
  const TableCursor next = db_.dataset()->slot(slot).scan(
      static_cast<TableCursor>(from), [this](const Entry* entry) { bucket_.push_back(entry); });
  cursor_ = next == 0 ? cursor_at(slot + 1) : cursor_at(slot, next);
  for (const Entry* entry : bucket_) {
    // After a resize a bucket can reach beyond the stretch that the cursor has just passed.
    const Cursor place = place_of(slot, entry->key());
    if (place < from || place >= cursor_) continue;
    if (is_copied_in_parts(*entry, level_)) {
      stale_.emplace(entry->key(), 0);
    } else {
      copy_whole(*entry, out());
    }
  }
}

void Exporter::refresh_stale_key() {
  const auto stale = large_ ? stale_.find(large_->key()) : stale_.begin();
  const Entry* entry = find(stale->first);
  if (large_ && !large_->matches(entry)) return give_up_large_copy();
  if (!large_ && entry != nullptr && is_copied_in_parts(*entry, level_)) large_.emplace(*entry);

  if (large_) {
    if (!large_->step(*entry, out())) return;
    large_.reset();
  } else {
    entry != nullptr ? copy_whole(*entry, out()) : out().bulks({"UNLINK", stale->first});
  }
  stale_.erase(stale);
}

void Exporter::give_up_large_copy() {
  must_hurry_ |= ++stale_.find(large_->key())->second >= kMaxRestarts;
  large_.reset();
}

const Entry* Exporter::find(std::string_view key) const {
  return db_.dataset() != nullptr ? db_.dataset()->find(Key::of(key)) : nullptr;
}

resp::Writer Exporter::out() {
  if (frames_.empty() || frames_.back().size() >= kFrameBytes) {
    if (has_frames()) closed_bytes_ += frames_.back().size();
    frames_.emplace_back();
  }
  return resp::Writer{frames_.back()};
}

Buffer Exporter::take_frame() {
  Buffer frame = std::move(frames_.front());
  frames_.pop_front();
  if (frames_.empty()) waiting_changes_ = 0;
  return frame;
}

}  // namespace picket::node::migration
