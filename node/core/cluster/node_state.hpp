#pragma once

#include <string>

#include "common/base/result.hpp"
#include "common/topology/topology.hpp"

namespace picket::node {

/// What a node of a cluster remembers about itself, beside its data.
struct NodeState {
  topology::Member member;
  std::string cluster_id;  ///< Empty until it has joined one.
  std::string shard;
  /// The last incarnation that shut down while in the in-sync set, and how far it had come.
  uint64_t clean_incarnation = 0;
  topology::Position clean_position;

  /// One line: a version, then the fields in order.
  [[nodiscard]] std::string encode() const;
  static Result<NodeState> decode(std::string_view text);
};

}  // namespace picket::node
