#pragma once

#include <vector>

#include "proxy/routing/routes.hpp"

namespace picket::proxy {

/// Where one client's writes have gone, so that its WAIT asks no other shard.
///
/// Invariant: to_ask() includes the present owner of everything that the client has written.
class WrittenShards {
 public:
  void add(const Routes& routes, Place place) {
    const ShardId shard = routes.owner(place);
    if (shard >= written_.size()) [[unlikely]] {
      if (written_.empty()) generation_ = routes.generation();
      written_.resize(shard + 1);
    }
    written_[shard] = true;
  }

  /// Every shard if the client has written nothing, or if its keys may have moved since.
  [[nodiscard]] std::vector<ShardId> to_ask(const Routes& routes) const {
    const std::vector<ShardId> all{routes.serving().begin(), routes.serving().end()};
    std::vector<ShardId> shards = all;
    if (generation_ == routes.generation()) {
      std::erase_if(shards, [this](ShardId id) { return id >= written_.size() || !written_[id]; });
    }
    return shards.empty() ? all : shards;
  }

 private:
  std::vector<bool> written_;
  uint64_t generation_ = 0;  ///< Of the routes, at the first write.
};

}  // namespace picket::proxy
