#include "node/engine/watches.hpp"

#include <algorithm>

namespace picket::node {

void Watches::watch(Session& session, std::string_view key) {
  // Looking first removes a key that has already expired, which must not count as a change.
  const bool exists = keyspace_.db(session.db).peek(key) != nullptr;
  std::vector<Session*>& sessions = watchers_[session.db][std::string{key}];
  if (std::ranges::find(sessions, &session) != sessions.end()) return;
  sessions.push_back(&session);
  session.watched.push_back({session.db, std::string{key}, exists});
}

void Watches::unwatch_all(Session& session) {
  for (const auto& [db, key, existed] : session.watched) {
    const auto found = watchers_[db].find(key);
    std::erase(found->second, &session);
    if (found->second.empty()) watchers_[db].erase(found);
  }
  session.watched.clear();
  session.watched_key_changed = false;
}

bool Watches::intact(const Session& session) {
  const bool none_expired = std::ranges::all_of(session.watched, [this](const auto& watched) {
    return (keyspace_.db(watched.db).peek(watched.key) != nullptr) == watched.existed;
  });
  return none_expired && !session.watched_key_changed &&
         std::ranges::all_of(session.transaction.expected, [this](const auto& seen) {
           return versions.is_unchanged(seen.db, seen.key, seen.version);
         });
}

std::vector<std::pair<int, std::string>> Watches::present_keys() const {
  std::vector<std::pair<int, std::string>> present;
  const auto add_if_present = [&](int db, std::string_view key) {
    const Dataset* data = keyspace_.db(db).dataset();
    if (data != nullptr && data->find(Key::of(key)) != nullptr) present.emplace_back(db, key);
  };
  for (int db = 0; db < keyspace_.databases_in_use(); ++db) {
    for (const auto& [key, sessions] : watchers_[db]) add_if_present(db, key);
  }
  versions.for_each(add_if_present);
  return present;
}

size_t Watches::key_count() const {
  size_t count = versions.size();
  for (const auto& keys : watchers_) count += keys.size();
  return count;
}

void Watches::spoil(int db, std::string_view key) {
  const auto found = watchers_[db].find(key);
  if (found == watchers_[db].end()) return;
  for (Session* session : found->second) session->watched_key_changed = true;
}

}  // namespace picket::node
