#include "node/migration/sweeper.hpp"

#include <algorithm>

namespace picket::node::migration {

void Sweeper::clear(Holdings leftovers) {
  leftovers_ = std::move(leftovers);
  turn_to(leftovers_.empty() ? kDatabaseCount : 0);
}

void Sweeper::turn_to(int db) {
  db_ = db < engine_.keyspace().databases_in_use() ? db : kDatabaseCount;
  slots_ = slots_in(leftovers_, db);
  slot_ = position_ = 0;
}

void Sweeper::step() {
  constexpr size_t kKeysAtOnce = 128;
  Database& db = engine_.keyspace().db(db_);
  slot_ = slots_.none() ? kSlotCount : next_with_keys(db.dataset(), slots_, slot_);
  if (slot_ == kSlotCount) return turn_to(db_ + 1);

  // A slot is left only once it is empty, so the cursor may start anywhere.
  std::vector<const Entry*> entries;
  std::vector<std::string_view> effect{"UNLINK"};
  do {
    position_ = db.dataset()->slot(slot_).scan(
        position_, [&](const Entry* entry) { entries.push_back(entry); });
  } while (position_ != 0 && entries.size() < kKeysAtOnce);
  // While the table is resized, a scan can visit an entry twice.
  std::ranges::sort(entries);
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
  if (entries.empty()) return;

  for (const Entry* entry : entries) effect.push_back(entry->key());
  engine_.in_unit([&] {
    if (engine_.stream().is_timed()) engine_.stream().append({"PICKET", "MOVED"});
    engine_.stream().append(db_, effect);
    for (const Entry* entry : entries) {
      engine_.changes().signal(db_, notify::kEvicted, "", entry->key());
      db.evict(*entry);
    }
  });
}

}  // namespace picket::node::migration
