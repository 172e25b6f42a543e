#pragma once

#include <set>
#include <string>

#include "node/engine/engine.hpp"

namespace picket::node {

/// What a writable replica remembers of its clients' writes: that there were some, and which keys
/// they left with a deadline. No primary will send a DEL for those, so they are removed here.
/// Keyspace thread only.
///
/// Invariant: it removes no key that only the primary has written, however long ago that expired.
class OwnWrites {
 public:
  static constexpr Duration kPeriod = 100ms;
  static constexpr Duration kSlice = 500us;

  explicit OwnWrites(Engine& engine);
  OwnWrites(const OwnWrites&) = delete;

  /// Removes some keys and fields that have expired. Returns how long to wait before the next call.
  Duration run_slice();
  void forget();

  /// As a snapshot holds it: nothing if there were no such writes, or else RESP arrays. The first
  /// has the format's version, and each other a database and a key.
  [[nodiscard]] std::string save() const;
  Status load(std::string_view saved);

 private:
  using Name = std::pair<int, std::string>;

  /// Null unless the key, or one of its fields, has a deadline.
  const Entry* find_expiring(int db, std::string_view key);
  /// Returns whether the key still has to be watched.
  bool expire_if_due(const Name& name);

  Engine& engine_;
  std::set<Name> expiring_;
  /// Where the next slice starts.
  Name next_;
};

}  // namespace picket::node
