#include "node/commands/engine/expiry_cycle.hpp"

namespace picket::node {

bool ExpiryCycle::run_slice() {
  if (engine_.busy() || !engine_.may_remove_keys() || !engine_.expires_actively) return false;
  const Instant stop = engine_.host().now() + kSlice;
  for (; db_ < kDatabaseCount; ++db_) {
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
  sampled_.clear();
  do {
    cursor = table.scan(cursor, [this](const Entry* entry) { sampled_.push_back(entry); });
  } while (cursor != 0 && sampled_.size() < kSampleKeys);

  const KeyspaceStats& stats = engine_.keyspace().stats;
  const uint64_t before = stats.expired_keys + stats.expired_fields;
  engine_.in_unit([&] {
    for (const Entry* entry : sampled_) db.expire(*entry, kFieldsAtOnce);
  });
  const uint64_t expired = stats.expired_keys + stats.expired_fields - before;
  return sampled_.empty() || 4 * expired > sampled_.size();
}

}  // namespace picket::node
