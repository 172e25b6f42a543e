#include "node/audit/copy.hpp"

#include "node/store/digest.hpp"

namespace picket::node::audit {

const Dataset& Copy::data(uint64_t db) const {
  static const auto empty = std::make_unique<const Dataset>();
  const Dataset* dataset = keyspace.db(static_cast<int>(db)).dataset();
  return dataset != nullptr ? *dataset : *empty;
}

uint64_t Copy::count_keys() const {
  uint64_t keys = 0;
  for (int db = 0; db < keyspace.databases_in_use(); ++db) keys += data(db).size();
  return keys;
}

uint64_t Copy::digest_libraries() const {
  Digest digest{""};
  for (const std::string& source : libraries()) digest.add(source);
  return digest.sum();
}

uint64_t digest_keys(Keyspace& keyspace) {
  Digest all{""};
  for (int db = 0; db < keyspace.databases_in_use(); ++db) {
    const Dataset& data = keyspace.db(db).all();
    for (size_t slot = data.next_occupied(0); slot < kSlotCount;
         slot = data.next_occupied(slot + 1)) {
      data.slot(slot).for_each([&](const Entry* entry) { all.add(db, digest_of(*entry).sum()); });
    }
  }
  return all.sum();
}

}  // namespace picket::node::audit
