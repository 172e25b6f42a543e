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
  /// For a request across shards: the owners of its keys, or without any, every shard.
  void add(const Routes& routes, uint8_t database, const catalog::Command& command, Args args) {
    bool names_keys = false;
    catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess) {
      add(routes, {database, slot_of(args[index])});
      names_keys = true;
    });
    if (names_keys) return;
    for (const ShardId shard : routes.serving()) add(routes, {.shard = shard});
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
