#include "node/store/keyspace.hpp"

#include "node/store/undo.hpp"

namespace picket::node {
namespace {

bool slow_to_free(const Entry& entry) {
  constexpr size_t kQuickElements = 256;
  constexpr size_t kQuickBytes = 1 << 20;
  const Object* object = entry.object();
  return object && (object->size() > kQuickElements || object->memory_usage() > kQuickBytes);
}

}  // namespace

Keyspace::Keyspace(KeyspaceObserver* observer, Random seeded)
    : random(seeded), observer_(observer) {
  databases_.reserve(kDatabaseCount);
  for (int index = 0; index < kDatabaseCount; ++index) databases_.emplace_back(*this, index);
}

void Keyspace::swap_databases(int first, int second) {
  if (undo_ != nullptr) {
    undo_->before_replacing(db(first));
    undo_->before_replacing(db(second));
  }
  std::swap(db(first).data_, db(second).data_);
  db(first).mark_ = db(second).mark_ = write_mark_;
  if (db(first).data_ || db(second).data_) note_in_use(std::max(first, second));
}

void Keyspace::swap_contents(Keyspace& other) {
  INVARIANT(!snapshot_running() && !other.snapshot_running());
  for (Database& mine : databases_) {
    std::swap(mine.data_, other.db(mine.index()).data_);
    std::swap(mine.mark_, other.db(mine.index()).mark_);
  }
  databases_in_use_ = other.databases_in_use_ =
      std::max(databases_in_use_, other.databases_in_use_);
  std::swap(stamp_, other.stamp_);
}

void Keyspace::set_time(UnixMillis now) {
  now_ = now;
  usage.set_time(now);
}

void Keyspace::begin_snapshot(SnapshotHook& hook) {
  INVARIANT(!snapshot_running());
  snapshot_ = &hook;
  ++stamp_;
}

void Keyspace::announce_created() {
  std::erase_if(created_, [this](const auto& created) {
    const auto& [index, key] = created;
    const Entry* entry = db(index).stored(Key::of(key));
    if (entry == nullptr) return true;
    const Object* object = entry->object();
    if (object != nullptr && object->size() == 0 && object->vanishes_when_empty()) return false;
    if (observer_ != nullptr) observer_->on_created(index, key);
    return true;
  });
}

void Keyspace::settle_command() {
  announce_created();
  for (const auto& [index, key] : std::exchange(created_, {})) db(index).erase_if_empty(key);
  if (undo_ != nullptr) undo_->end_command();
}

void Keyspace::dispose(const Dataset& from, EntryPtr entry) {
  if (snapshot_ != nullptr && entry->stamp() != stamp_) {
    snapshot_->adopt(from, std::move(entry));
  } else if (slow_to_free(*entry)) {
    discard(std::shared_ptr<Entry>{std::move(entry)});
  }
}

void Keyspace::retire(std::shared_ptr<const Dataset> flushed, bool in_background) {
  if (snapshot_ != nullptr) return snapshot_->adopt(std::move(flushed));
  if (in_background) discard(std::move(flushed));
}

void Keyspace::discard(Garbage garbage) {
  if (observer_ != nullptr) observer_->discard(std::move(garbage));
}

}  // namespace picket::node
