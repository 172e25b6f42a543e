#pragma once

#include "tests/sim/processes/node.hpp"

/// Checks of what nodes that are up hold.
namespace picket::node {
class Entry;
}

namespace picket::sim {

/// Names a key in which the two differ, or is empty. Every stored entry counts, also one that is
/// hidden or has expired.
std::string find_difference(Node& first, Node& second);

/// Whether it stores a key that `shard` does not own.
bool has_leftovers(Node& node, const topology::Shard& shard);

/// Keys as they were at some moment, for servers whose keys expire at different moments.
class Contents {
 public:
  void add(int db, const node::Entry& entry);
  void add(Node& holder);
  /// Empty if there is none, apart from what may have expired by `now`.
  [[nodiscard]] std::string difference_from(const Contents& expected, UnixMillis now) const;

 private:
  struct Value {
    uint64_t digest = 0;
    UnixMillis first_deadline = 0;
    std::string shown;
  };

  std::map<std::pair<int, std::string>, Value> values_;
};

}  // namespace picket::sim
