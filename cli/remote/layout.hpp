#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cli/remote/server.hpp"
#include "common/catalog/slot.hpp"

namespace picket::cli {

/// Which server has which keys: a lone server or a proxy has them all, and otherwise the primaries
/// of a Redis Cluster or of a Picket cluster share them. A plain value.
struct Layout {
  /// Asks for a key of each slot and sees where it is sent, which takes no right to run CLUSTER.
  static Result<Layout> discover(RemoteServer& any);
  /// The same without asking other servers, so it misses their half moved slots.
  static Result<Layout> as_seen_by(RemoteServer& server);
  /// Of `server` by itself, whether or not it is part of a cluster.
  static Layout lone(const Address& server) { return {.servers = {server}}; }

  /// An index into `servers`. None for a slot that is not assigned.
  [[nodiscard]] std::optional<size_t> owner(int db, Slot slot) const;
  [[nodiscard]] bool is_owner(const Address& server, int db, Slot slot) const;
  [[nodiscard]] bool is_cluster() const { return !slots.empty(); }

  bool operator==(const Layout&) const = default;

  std::vector<Address> servers;
  std::vector<std::optional<size_t>> slots;
  /// The databases that live whole on one server, as in Picket.
  std::map<int, size_t> databases;
  /// Slots that have keys on two servers, because they are being moved.
  std::vector<Slot> half_moved;
};

}  // namespace picket::cli
