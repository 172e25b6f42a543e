#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/topology/topology.hpp"
#include "proxy/routing/place.hpp"

namespace picket::proxy {

struct ShardRoute {
  std::string name;
  bool listed = false;  ///< False once the shard has left the cluster.
  uint64_t epoch = 0;
  std::optional<Address> primary;
  std::vector<Address> replicas;      ///< Those that are in sync, and that reads should go to.
  std::vector<Address> all_replicas;  ///< Those that are in sync, in any zone.
};

/// One thread's view of who serves what: the latest topology, corrected by the redirections that
/// nodes have sent since. Invariant: once ready(), every slot and database has a listed owner.
class Routes {
 public:
  /// `zone` is the proxy's. Reads stay there if a shard has a copy in it.
  void update(const topology::Topology& topology, std::string_view zone = {});
  /// Learns from a node's "MOVED slot host:port" or "ASK slot host:port" about `place`, so that
  /// requests flow even while the sentinels are out of reach. Ignores any other text.
  void follow(std::string_view redirection, Place place);

  [[nodiscard]] bool ready() const { return !listed_.empty(); }
  [[nodiscard]] int database_count() const { return database_count_; }
  /// Whether keys of `database` that have different slots may live apart.
  [[nodiscard]] bool is_sharded(int database) const { return database == 0 && sharded_; }
  [[nodiscard]] ShardId owner(Place place) const {
    if (place.shard != kOwner) return place.shard;
    return place.database == 0 ? slots_[place.slot] : databases_[place.database];
  }
  /// The last of the consecutive slots from `place` on that have the same owner.
  [[nodiscard]] Slot end_of_run(Place place) const;

  [[nodiscard]] const ShardRoute& shard(ShardId id) const { return shards_[id]; }
  [[nodiscard]] const std::vector<ShardId>& listed() const { return listed_; }
  /// Those that a request for every shard goes to: while one has all the keys, only that one.
  [[nodiscard]] std::span<const ShardId> serving() const {
    return sharded_ || !ready() ? std::span{listed_} : std::span{slots_}.first(1);
  }

  [[nodiscard]] const std::vector<topology::ProxyRecord>& proxies() const { return proxies_; }

  /// Raised whenever owner() changes for some place.
  [[nodiscard]] uint64_t generation() const { return generation_; }
  /// Of the latest topology, whatever redirections have said since.
  [[nodiscard]] uint64_t slots_version() const { return slots_version_; }
  [[nodiscard]] topology::FeatureLevel feature_level() const { return feature_level_; }
  /// Whether nodes run transactions across shards, and let a request on a link wait alone.
  [[nodiscard]] bool has_transactions() const {
    return feature_level_ >= topology::FeatureLevel::Transactions;
  }
  /// Changes with each promotion and each change of owner, and is the same on every proxy.
  [[nodiscard]] uint64_t era() const { return era_; }

 private:
  ShardId id_for(const std::string& name);

  std::vector<ShardRoute> shards_;
  std::vector<ShardId> listed_;
  std::vector<ShardId> slots_ = std::vector<ShardId>(kSlotCount);
  std::array<ShardId, kDatabaseCount> databases_{};
  /// Where each node listens, for peers and for clients: a redirection may name either.
  std::vector<std::pair<topology::Addresses, ShardId>> nodes_;
  std::vector<topology::ProxyRecord> proxies_;
  int database_count_ = kUsualDatabaseCount;
  bool sharded_ = false;
  uint64_t generation_ = 0;
  uint64_t slots_version_ = 0;
  uint64_t era_ = 0;
  topology::FeatureLevel feature_level_ = topology::FeatureLevel::Initial;
};

}  // namespace picket::proxy
