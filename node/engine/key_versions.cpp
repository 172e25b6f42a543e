#include "node/engine/key_versions.hpp"

namespace picket::node {
namespace {

size_t weight_of_version(std::string_view key) { return 160 + key.size(); }

}  // namespace

uint64_t KeyVersions::watch(int db, std::string_view key) {
  // Looking first removes a key that has already expired, which must not count as a change.
  const bool exists = keyspace_.db(db).peek(key) != nullptr;
  if (const auto known = find(db, key); known != by_key_.end()) {
    by_age_.splice(by_age_.end(), by_age_, known->second);
  } else {
    by_age_.push_back({db, {key.begin(), key.end()}, ++last_version_, exists});
    by_key_.emplace(by_age_.back().key, std::prev(by_age_.end()));
    bytes_ += weight_of_version(key);
  }
  by_age_.back().watched_at = keyspace_.now();
  const uint64_t number = by_age_.back().number;
  trim();
  return number;
}

bool KeyVersions::is_unchanged(int db, std::string_view key, uint64_t version) {
  const bool exists = keyspace_.db(db).peek(key) != nullptr;
  const auto known = find(db, key);
  return known != by_key_.end() && known->second->number == version &&
         known->second->existed == exists;
}

void KeyVersions::forget_if(FunctionRef<bool(int, std::string_view)> is_lost) {
  for (auto next = by_age_.begin(); next != by_age_.end();) {
    const Version& version = *next++;
    if (is_lost(version.db, version.key)) erase(find(version.db, version.key));
  }
}

void KeyVersions::for_each(FunctionRef<void(int, std::string_view)> visit) const {
  for (const Version& version : by_age_) visit(version.db, version.key);
}

KeyVersions::Index::iterator KeyVersions::find(int db, std::string_view key) {
  for (auto [next, end] = by_key_.equal_range(key); next != end; ++next) {
    if (next->second->db == db) return next;
  }
  return by_key_.end();
}

void KeyVersions::forget(int db, std::string_view key) {
  if (const auto known = find(db, key); known != by_key_.end()) erase(known);
  trim();
}

void KeyVersions::erase(Index::iterator place) {
  const auto version = place->second;
  bytes_ -= weight_of_version(version->key);
  by_key_.erase(place);
  by_age_.erase(version);
}

/// A few at a time, which is more than come.
void KeyVersions::trim() {
  for (int stale = 0; !by_age_.empty(); ++stale) {
    const Version& oldest = by_age_.front();
    const bool is_stale = keyspace_.now() - oldest.watched_at > kLifetime.count();
    if (bytes_ <= kMaxBytes && (!is_stale || stale == 4)) return;
    erase(find(oldest.db, oldest.key));
  }
}

}  // namespace picket::node
