#pragma once

#include <list>
#include <string>
#include <unordered_map>

#include "common/base/uncounted.hpp"
#include "node/store/keyspace.hpp"

namespace picket::node {

/// WATCH for the clients of proxies, which have no connection here. Watching a key gives it a
/// version, and its next change takes that away. It is outside `maxmemory`. Keyspace thread only.
///
/// Invariant: no number is the version of a key twice, nor on two nodes. So a version that has been
/// forgotten, for room or in a failover, counts as changed.
class KeyVersions {
 public:
  /// Beyond either limit, the key that was watched longest ago is forgotten.
  static constexpr size_t kMaxBytes = 64 << 20;
  static constexpr Millis kLifetime = 1h;

  KeyVersions(Keyspace& keyspace, Random random)
      : keyspace_(keyspace), last_version_(random.next() >> 2) {}

  uint64_t watch(int db, std::string_view key);
  [[nodiscard]] bool is_unchanged(int db, std::string_view key, uint64_t version);

  void on_changed(int db, std::string_view key) {
    if (!by_age_.empty()) [[unlikely]]
      forget(db, key);
  }
  void forget_if(FunctionRef<bool(int db, std::string_view key)> is_lost);
  void for_each(FunctionRef<void(int db, std::string_view key)> visit) const;
  [[nodiscard]] size_t size() const { return by_age_.size(); }

 private:
  struct Version {
    int db = 0;
    std::basic_string<char, std::char_traits<char>, memory::Uncounted<char>> key;
    uint64_t number = 0;
    bool existed = false;
    UnixMillis watched_at = 0;
  };
  using List = std::list<Version, memory::Uncounted<Version>>;
  using Index =
      std::unordered_multimap<std::string_view, List::iterator, TextHash, std::equal_to<>,
                              memory::Uncounted<std::pair<const std::string_view, List::iterator>>>;

  Index::iterator find(int db, std::string_view key);
  void forget(int db, std::string_view key);
  void erase(Index::iterator place);
  void trim();

  Keyspace& keyspace_;
  uint64_t last_version_;
  List by_age_;
  Index by_key_;
  size_t bytes_ = 0;
};

}  // namespace picket::node
