#include "node/core/placement/placement.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/topology/audience.hpp"
#include "common/topology/holdings.hpp"
#include "node/core/placement/new_types.hpp"

namespace picket::node {

using catalog::Flag;

namespace {

/// Where a command's keys live.
struct Destination {
  std::optional<Slot> slot;
  int db = 0;
  bool crosses_slots = false;

  void add(const catalog::Command& command, Args args, KnownKeys known) {
    catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess access) {
      // Shard channels belong to slots, whichever database is selected.
      if (!access.is_key()) db = 0;
      const Slot key_slot = known.locate(args[index]).slot;
      if (!slot) slot = key_slot;
      crosses_slots |= db == 0 && key_slot != *slot;
    });
  }
};

Destination destination_of(const Call& call) {
  Destination destination{.db = call.session.db};
  destination.add(call.command, call.args, call.keys);
  if (call.session.transaction.open && call.command.name == "exec") {
    for (const auto& [command, words] : call.session.transaction.queue) {
      destination.add(*command, words.args(), {});
    }
  }
  return destination;
}

bool owns_every_slot(const ClusterView& view) {
  return view.shard != nullptr && count_slots(holdings_of(*view.shard)) == kSlotCount;
}

/// A step has been admitted at its transaction's home.
bool may_write_to_standby(const Session& session) {
  return session.identity.mirrors || session.behalf.mirrors ||
         session.scope == Session::Scope::Step;
}

bool touches_data(const catalog::Command& command) {
  return command.flags.any(Flag::Write | Flag::ReadOnly) ||
         (command.has_keys() && !command.has(Flag::PubSub));
}

}  // namespace

Address ClusterView::address_for(const Session& client, const Settings& settings,
                                 const topology::NodeRecord& node) {
  // A step of a transaction across shards has no connection.
  const Transport::Facts facts = client.transport ? client.transport->facts() : Transport::Facts{};
  Address address = topology::address_for(
      topology::audience_of(facts.remote.host, settings.internal_networks), node.addresses);
  if (address.host.empty()) address.host = facts.local.host;
  return address;
}

bool ClusterView::has_keys_elsewhere() const {
  return topology->shards.size() > 1 && (is_sharded(*topology) || !owns_every_slot(*this));
}

Error ClusterView::redirect(const Session& client, const Settings& settings, int db,
                            Slot slot) const {
  const topology::NodeRecord* primary =
      topology->primary_of(topology->shards[owners->owner(db, slot)]);
  if (primary == nullptr || primary->member.id == self.id) {
    return fail("CLUSTERDOWN Hash slot not served");
  }
  // Only on request: some clients, redis-py among them, fail on an ASK that names a new node.
  const bool asks = settings.move_ask_milliseconds > 0ms &&
                    std::ranges::any_of(topology->moves, [&](const topology::Move& move) {
                      return move.source == shard->name && move.attempt &&
                             move.attempt->handed_off && contains(move.attempt->batch, db, slot);
                    });
  const Address address = address_for(client, settings, *primary);
  return fail("{} {} {}:{}", asks ? "ASK" : "MOVED", slot, address.host, address.port);
}

Placement::Placement(Engine& engine, const Replication& replication, const ClusterView& view)
    : engine_(engine), replication_(replication), view_(view) {
  engine.guards().add(GuardStage::Placement, [this](const Call& call) { return admit(call); });
}

void Placement::end_turn() {
  if (!engine_.is_replica()) {
    trustworthy_ = false;
  } else if (!trustworthy_) {
    const repl::Replicator& core = replication_.core();
    trustworthy_ =
        !core.local().in_cluster() || (replication_.link_up() && core.is_in_sync(view_.self));
  }
}

Status Placement::admit(const Call& call) const {
  const Settings& settings = engine_.settings();
  if (settings.cluster_enabled) TRY(check_owner(call));
  if (engine_.is_replica()) return check_replica(call);
  TRY(check_new_types(call, view_));
  if (settings.standby && call.flags.has(Flag::Write) && !may_write_to_standby(call.session)) {
    return fail("STANDBY This is a standby, which takes writes after picket mirror --cut-over.");
  }
  if (settings.min_replicas_to_write > 0 && call.flags.has(Flag::Write) &&
      replication_.core().good_replicas(settings.min_replicas_max_lag) <
          settings.min_replicas_to_write) {
    return fail("NOREPLICAS Not enough good replicas to write.");
  }
  return {};
}

Status Placement::check_owner(const Call& call) const {
  const Session& session = call.session;
  if (!call.command.has_keys() && !session.transaction.open) return {};
  // A link's request goes to the owner of its first key, and reaches the others from there.
  if (session.scope == Session::Scope::Step ||
      (session.spans_shards() && (session.transaction.open || call.origin != Origin::Client))) {
    return {};
  }
  // The commands after it would be checked against the owner of the wrong database.
  if (call.command.name == "select" && to_integer(call.args[1]) != call.session.db) {
    return fail("ERR SELECT is not allowed inside a transaction in cluster mode");
  }
  const Destination destination = destination_of(call);
  if (!destination.slot) return {};
  // A proxy splits requests only once it knows of several shards.
  if (destination.crosses_slots && !session.spans_shards() &&
      !(session.tap && owns_every_slot(view_))) {
    return fail("CROSSSLOT Keys in request don't hash to the same slot");
  }
  if (!view_.topology) return fail("CLUSTERDOWN The cluster is down");
  if (view_.owns(destination.db, *destination.slot)) {
    if (!engine_.is_replica()) return {};
    const bool only_reads = !call.command.flags.any(Flag::Write | Flag::MayReplicate);
    const bool subscribes = call.command.has(Flag::PubSub) && only_reads;
    const bool may_read = call.session.reads_from_replica && trustworthy_;
    if (subscribes || (may_read && (only_reads || call.origin == Origin::Script))) return {};
  }
  if (call.origin == Origin::Script) {
    return fail("ERR Script attempted to access a non local key in a cluster node");
  }
  return view_.redirect(call.session, engine_.settings(), destination.db, *destination.slot);
}

Status Placement::check_redirect(const Call& call) const {
  const Settings& settings = engine_.settings();
  const bool needs_primary = call.flags.has(Flag::Write) ||
                             (call.flags.has(Flag::ReadOnly) && !call.session.reads_from_replica);
  if (!needs_primary || settings.cluster_enabled || call.origin == Origin::Script) return {};
  Address primary = settings.replicaof;
  if (!settings.sentinels.empty() && view_.topology) {
    const topology::NodeRecord* node = view_.topology->primary_of(*view_.shard);
    if (node != nullptr && node->member.id != view_.self.id) {
      primary = ClusterView::address_for(call.session, settings, *node);
    }
  }
  if (primary.host.empty()) return {};
  return fail("REDIRECT {}:{}", primary.host, primary.port);
}

Status Placement::check_replica(const Call& call) const {
  if (call.session.identity.follows_redirects) TRY(check_redirect(call));
  if (call.flags.has(Flag::Write) && !engine_.is_writable_as_replica()) {
    return fail("READONLY You can't write against a read only replica.");
  }
  if (!engine_.settings().replica_serve_stale_data && !call.flags.has(Flag::Stale) &&
      !replication_.link_up()) {
    return fail("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
  }
  if (!trustworthy_ && touches_data(call.command)) {
    return fail("LOADING This node has yet to catch up with its shard");
  }
  return {};
}

}  // namespace picket::node
