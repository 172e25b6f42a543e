#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "node/engine/key_versions.hpp"
#include "node/engine/session.hpp"

namespace picket::node {

/// Knows who has a WATCH on which key.
class Watches {
 public:
  Watches(Keyspace& keyspace, Random random) : versions(keyspace, random), keyspace_(keyspace) {}

  void watch(Session& session, std::string_view key);
  void unwatch_all(Session& session);
  /// Whether every key that the session watches, or its transaction expects, is as it was.
  [[nodiscard]] bool intact(const Session& session);

  void on_changed(int db, std::string_view key) {
    if (!watchers_[db].empty()) [[unlikely]]
      spoil(db, key);
    versions.on_changed(db, key);
  }
  /// The watched keys that are stored, with their databases.
  [[nodiscard]] std::vector<std::pair<int, std::string>> present_keys() const;

  [[nodiscard]] size_t key_count() const;

  KeyVersions versions;

 private:
  void spoil(int db, std::string_view key);

  Keyspace& keyspace_;
  std::array<std::unordered_map<std::string, std::vector<Session*>, TextHash, std::equal_to<>>,
             kDatabaseCount>
      watchers_;
};

}  // namespace picket::node
