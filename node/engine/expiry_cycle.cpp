#include "node/engine/expiry_cycle.hpp"

namespace picket::node {

void ExpiryCycle::end_turn() {
  const uint64_t expired = engine_.keyspace().stats.expired_fields;
  if (std::exchange(expired_fields_, expired) != expired) engine_.holds().retry_postponed();
}

bool ExpiryCycle::run_slice() {
  if (engine_.busy() || !engine_.may_remove_keys() || !engine_.expires_actively) return false;
  const Instant stop = engine_.host().now() + kSlice;
  for (; db_ < engine_.keyspace().databases_in_use(); ++db_) {
    Database& db = engine_.keyspace().db(db_);
    for (bool again = db.dataset() != nullptr; again;) {
      if (engine_.host().now() >= stop) return true;
      again = sample(db, db.dataset()->expiring(), key_cursors_[db_]);
      again |= sample(db, db.dataset()->with_expiring_fields(), field_cursors_[db_]);
    }
  }
  db_ = 0;
  return false;
}

bool ExpiryCycle::sample(Database& db, const Table<Entry>& table, TableCursor& cursor) {
  if (table.empty()) return false;
  const KeyspaceStats& stats = engine_.keyspace().stats;
  const uint64_t before = stats.expired_keys + stats.expired_fields;
  size_t sampled = 0;
  engine_.in_unit([&] {
    sampled = find_due(db, table, cursor);
    for (const Entry* entry : due_) db.expire(*entry, kFieldsAtOnce);
  });
  const uint64_t expired = stats.expired_keys + stats.expired_fields - before;
  return sampled == 0 || 4 * expired > sampled;
}

size_t ExpiryCycle::find_due(Database& db, const Table<Entry>& table, TableCursor& cursor) {
  due_.clear();
  size_t sampled = 0;
  do {
    const TableCursor next = table.scan(cursor, [&](const Entry* entry) {
      if (due_.size() == kKeysAtOnce) return;
      ++sampled;
      if (is_due(db, *entry)) due_.push_back(entry);
    });
    // Removing keys in the table's order crowds the last ones into a few buckets, as it shrinks.
    if (due_.size() == kKeysAtOnce) break;
    cursor = next;
  } while (cursor != 0 && sampled < kSampleKeys);
  return sampled;
}

bool ExpiryCycle::is_due(Database& db, const Entry& entry) const {
  if (db.hides(entry.key())) return false;
  if (db.is_expired(entry)) return true;
  // Removing a field would make a running snapshot save the whole hash in one step.
  return entry.type() == Type::Hash &&
         entry.object()->next_field_deadline() < engine_.keyspace().now() &&
         !db.postpones_write(entry.key());
}

}  // namespace picket::node
