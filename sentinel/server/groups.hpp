#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sentinel/server/clients.hpp"

// The cluster in the terms and the forms that Redis Sentinel's clients know. Each client is given
// the addresses that it can reach.
namespace picket::sentinel {

/// What clients call a master: a shard that has had a primary, or the proxies. It is valid until
/// the topology changes.
struct Group {
  std::string_view name;
  const topology::Shard* shard = nullptr;
  topology::Member leader;
  topology::Addresses addresses;
};

std::vector<Group> groups_of(const Sentinel& core);
std::vector<const topology::NodeRecord*> replicas_of(const Sentinel& core, const Group& group);

/// The replies to SENTINEL MASTER, REPLICAS and SENTINELS.
void write_master(Connection& client, const Group& group);
void write_replicas(Connection& client, const Group& group);
void write_sentinels(Connection& client);
/// INFO's sentinel section.
void state_masters(const Connection& client, Figures& figures);
/// The part of it that tells of the sentinels themselves.
void state_quorum(const Sentinel& core, Figures& figures);

inline const Sentinel& core_of(const Connection& client) { return client.clients.driver.core(); }

}  // namespace picket::sentinel
