#include "node/persist/snapshot_walker.hpp"

#include <algorithm>

namespace picket::node {
namespace {

bool has_field_deadlines(const Dataset& dataset) {
  bool found = false;
  TableCursor cursor = 0;
  do {
    cursor = dataset.with_expiring_fields().scan(cursor, [&](const Entry* entry) {
      found = found || entry->object()->next_field_deadline() != kNever;
    });
  } while (cursor != 0 && !found);
  return found;
}

/// The oldest version of RDB that has a form for each of its values.
int version_needed(const Dataset* dataset) {
  if (dataset != nullptr && dataset->has_arrays()) return rdb::kArrayVersion;
  const bool newer = dataset != nullptr && has_field_deadlines(*dataset);
  return newer ? rdb::kFieldDeadlineVersion : rdb::kSharedVersion;
}

}  // namespace

SnapshotWalker::SnapshotWalker(Keyspace& keyspace, const SnapshotHeader& header,
                               const Options& options, Sink& sink)
    : keyspace_(keyspace), options_(options), sink_(sink) {
  for (int db = 0; db < kDatabaseCount; ++db) sources_[db] = keyspace.db(db).dataset();
  keyspace_.begin_snapshot(*this);
  write_start(header);
}

SnapshotWalker::~SnapshotWalker() {
  keyspace_.end_snapshot();
  for (auto& [entry, large] : large_) {
    if (large.owned) sink_.discard(std::shared_ptr<Entry>{std::move(large.owned)});
  }
  for (auto& dataset : flushed_) sink_.discard(std::move(dataset));
}

void SnapshotWalker::write_start(const SnapshotHeader& header) {
  int version = rdb::kSharedVersion;
  for (const Dataset* source : sources_) version = std::max(version, version_needed(source));
  rdb::Output out{main_.bytes, options_.compress};
  header.write(out, version, keyspace_.now());
  for (int db = 0; db < kDatabaseCount; ++db) {
    if (sources_[db] == nullptr || sources_[db]->size() == 0) continue;
    out.tag(rdb::Tag::Database);
    out.length(main_.db = db);
    out.tag(rdb::Tag::DatabaseSizes);
    out.length(sources_[db]->size());
    out.length(sources_[db]->expiring().size());
  }
}

bool SnapshotWalker::step() {
  if (!large_.empty()) {
    step_large();
  } else if (walked_db_ < keyspace_.databases_in_use()) {
    walk();
  } else {
    append_number(main_.bytes, rdb::Tag::End);
    pass_on(0);
    return true;
  }
  return false;
}

void SnapshotWalker::walk() {
  constexpr int kBucketsPerStep = 4;
  const Dataset* source = sources_[walked_db_];
  for (int buckets = 0; source != nullptr && buckets < kBucketsPerStep; ++buckets) {
    cursor_ = source->scan(cursor_, [&](const Entry& entry) {
      if (entry.stamp() == keyspace_.stamp()) return;
      if (takes_steps(entry)) {
        large_[&entry].db = walked_db_;
      } else {
        save_whole(walked_db_, entry);
      }
    });
    if (cursor_ == 0) break;
  }
  if (cursor_ == 0) ++walked_db_;
}

void SnapshotWalker::save_now(const Dataset& from, const Entry& entry) {
  if (&entry == current_) return finish_large();
  save_whole(db_of(from), entry);
  if (!large_.empty()) forget_large(entry);
}

void SnapshotWalker::adopt(const Dataset& from, EntryPtr entry) {
  if (takes_steps(*entry)) {
    Large& large = large_[entry.get()];
    large.db = db_of(from);
    large.owned = std::move(entry);
    return;
  }
  save_whole(db_of(from), *entry);
}

void SnapshotWalker::adopt(std::shared_ptr<const Dataset> flushed) {
  if (std::ranges::count(sources_, flushed.get()) == 0) return sink_.discard(std::move(flushed));
  flushed_.push_back(std::move(flushed));
}

bool SnapshotWalker::postpones_write(const Dataset& from, const Entry& entry) {
  if (!takes_steps(entry)) return false;
  Large& large = large_[&entry];
  large.db = db_of(from);
  large.awaited = true;
  return true;
}

int SnapshotWalker::db_of(const Dataset& dataset) const {
  const auto* const found = std::ranges::find(sources_, &dataset);
  INVARIANT(found != sources_.end());
  return static_cast<int>(found - sources_.begin());
}

bool SnapshotWalker::takes_steps(const Entry& entry) const {
  constexpr size_t kQuickElements = 1024;
  constexpr size_t kQuickBytes = 128 << 10;
  const Object* object = entry.object();
  return object != nullptr &&
         (object->size() > kQuickElements || object->memory_usage() > kQuickBytes);
}

void SnapshotWalker::save_whole(int db, const Entry& entry) {
  entry.set_stamp(keyspace_.stamp());
  const bool too_much = held_.bytes.size() >= options_.held_limit ||
                        (current_ != nullptr && entry.memory_usage() >= options_.held_limit);
  if (too_much) finish_large();

  Lane& lane = current_ != nullptr ? held_ : main_;
  rdb::Output out{lane.bytes, options_.compress};
  rdb::ValueWriter writer{entry, /*active_times=*/false};
  write_key(lane, db, entry, writer.tag());
  while (!writer.step(out)) pass_on(options_.piece_bytes);
  pass_on(options_.piece_bytes);
}

void SnapshotWalker::write_key(Lane& lane, int db, const Entry& entry, rdb::Tag tag) const {
  rdb::Output out{lane.bytes, options_.compress};
  rdb::write_key(out, lane.db, db, entry, tag);
}

void SnapshotWalker::step_large() {
  if (current_ == nullptr) {
    // By name: an order of addresses would keep a simulated run from repeating.
    const auto& [entry, large] = *std::ranges::min_element(large_, {}, [](const auto& waiting) {
      return std::pair{waiting.second.db, waiting.first->key()};
    });
    current_ = entry;
    write_key(main_, large.db, *entry, writer_.emplace(*entry, /*active_times=*/false).tag());
  }
  rdb::Output out{main_.bytes, options_.compress};
  if (!writer_->step(out)) return pass_on(options_.piece_bytes);

  writer_.reset();
  current_->set_stamp(keyspace_.stamp());
  forget_large(*std::exchange(current_, nullptr));
  if (held_.bytes.empty()) return pass_on(options_.piece_bytes);
  pass_on(0);
  main_ = std::exchange(held_, {});
  pass_on(options_.piece_bytes);
}

void SnapshotWalker::finish_large() {
  while (current_ != nullptr) step_large();
}

void SnapshotWalker::forget_large(const Entry& entry) {
  auto node = large_.extract(&entry);
  if (node.empty()) return;
  Large& large = node.mapped();
  unblocked_ = unblocked_ || large.awaited;
  if (large.owned) sink_.discard(std::shared_ptr<Entry>{std::move(large.owned)});
}

void SnapshotWalker::pass_on(size_t at_least) {
  if (main_.bytes.size() < at_least) return;
  sink_.write(std::exchange(main_.bytes, {}));
  // With some slack, since a piece ends only after a whole entry or step.
  main_.bytes.reserve(options_.piece_bytes + options_.piece_bytes / 4);
}

}  // namespace picket::node
