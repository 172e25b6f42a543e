#pragma once

#include <set>

#include "tests/sim/clients/caller.hpp"
#include "tests/sim/clients/commands.hpp"

namespace picket::sim {

/// Scans a group's hash, set and sorted set in turn, and through proxies the keys of database 0, a
/// step at a time and on any connection. It reports a scan that ends without all that was there
/// throughout.
class Scanner {
 public:
  Scanner(World& world, const Group& group, size_t members)
      : world_(world), group_(group), members_(members) {}

  /// The commands that make all that stays. They may be repeated.
  [[nodiscard]] std::vector<Words> preparation() const;
  [[nodiscard]] bool is_waiting() const { return waiting_; }
  void step(Caller& caller, bool is_proxy);

 private:
  enum Target : uint8_t { Hash, Set, SortedSet, Keys };

  void take_page(const resp::Value& page);

  World& world_;
  const Group& group_;
  const size_t members_;
  Target target_ = Hash;
  std::string cursor_ = "0";
  std::set<std::string, std::less<>> seen_;
  bool waiting_ = false;
};

}  // namespace picket::sim
