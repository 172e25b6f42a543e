#include "node/core/cluster/cluster.hpp"

#include "common/base/log.hpp"
#include "common/base/plural.hpp"
#include "common/topology/holdings.hpp"
#include "node/scripting/scripting.hpp"

namespace picket::node {

namespace {

/// A primary repeats its own requests, as it may have changed its mind; a replica's Leave is short.
constexpr Duration kRequestPatience = 2s;

topology::TopologyPtr before_hand_offs(const topology::TopologyPtr& topology) {
  if (topology->moves.empty()) return topology;
  auto earlier = std::make_shared<topology::Topology>(*topology);
  for (const topology::Move& move : topology->moves) {
    if (!move.attempt || !move.attempt->handed_off) continue;
    change_owner(move.attempt->batch, *earlier->shard(move.target), *earlier->shard(move.source));
  }
  return earlier;
}

}  // namespace

Cluster::Cluster(io::Loop& loop, io::ControlPlane& control, Engine& engine,
                 Persistence& persistence, Clients& clients, const Scripting& scripting,
                 NodeConfiguration& configuration, Ages& ages)
    : loop_(loop),
      control_(control),
      engine_(engine),
      settings_(engine.settings()),
      persistence_(persistence),
      clients_(clients),
      scripting_(scripting),
      configuration_(configuration),
      copy_{engine.keyspace(), [&engine] { return engine.stream().offset(); },
            [&scripting] { return scripting.libraries.save(); }},
      transactions_(loop, engine, persistence, replication_, view_, ages) {}

Status Cluster::start() {
  if (settings_.sentinels.empty()) {
    stand_alone();
  } else {
    warn_of_settings({});
    engine_.units().feature_level = topology::FeatureLevel::Initial;
    TRY(begin_incarnation());
    TRY(join());
  }
  add_cluster_commands(engine_, view_);
  add_failover_commands(engine_, view_, sentinels_.get());
  engine_.on_settings_changed.emplace_back(
      [this](const Settings& before) { return on_settings_changed(before); });
  return {};
}

void Cluster::stand_alone() {
  for (const char* name : {"picket|import", "picket|slotmap", "picket|weigh"}) {
    engine_.registry().add(
        name, [](Context&, Args) -> Status { return fail("ERR this node has no sentinels"); });
  }
  transactions_.stand_alone();
  view_.self = state_.member = {engine_.chance().id(), 1};
  state_.shard = "default";
  holdings_.begin(0);
  topology::Topology lone{.shards = topology::spread_over({state_.shard}), .nodes = {own_record()}};
  for (uint32_t db = kUsualDatabaseCount; db < kDatabaseCount; ++db)
    lone.shards[0].databases.push_back(db);
  lone.feature_level = topology::kTopFeatureLevel;
  lone.shards[0].primary = view_.self;
  lone.shards[0].in_sync = {view_.self};
  set_view(std::make_shared<const topology::Topology>(std::move(lone)));
  replication_.start({view_.self, {}, settings_.announced_port(), settings_.announce_host});
}

Status Cluster::begin_incarnation() {
  const std::string saved = TRY(persistence_.load_state());
  if (!saved.empty()) state_ = TRY(NodeState::decode(saved));
  // A spare stays in the shard that it was given.
  if (!state_.cluster_id.empty() && settings_.shard.empty()) settings_.shard = state_.shard;
  if (!state_.cluster_id.empty() && state_.shard != settings_.shard) {
    return fail("{} holds the data of shard {}, not of {}", settings_.dir, state_.shard,
                settings_.shard);
  }
  if (saved.empty()) state_.member.id = engine_.chance().id();
  state_.shard = settings_.shard;
  // The clock keeps a folder that was restored from a backup from using a number twice.
  state_.member.incarnation =
      std::max<uint64_t>(state_.member.incarnation + 1, loop_.unix_millis());
  view_.self = state_.member;
  holdings_.begin(view_.self.incarnation);
  replication_.start({view_.self, state_.shard, settings_.announced_port(), settings_.announce_host,
                      state_.shard.empty()});
  // It kept no log, or its files were replaced by older ones.
  if (replication_.core().position() < state_.clean_position) state_.clean_incarnation = 0;
  return persistence_.save_state(state_.encode());
}

Status Cluster::join() {
  const std::string pinned = settings_.accept_data_loss ? "" : state_.cluster_id;
  sentinels_ = TRY(control_.join(
      {pinned, [this](const topology::TopologyPtr& topology) { on_topology(topology); },
       [this] { return report(); }}));
  replication_.send_to_sentinels = [this](topology::Request request) {
    sentinels_->tell(std::move(request), kRequestPatience);
  };
  configuration_.start(persistence_.folder(), [this] { sentinels_->refresh_report(); });
  migration_.emplace(loop_, engine_, scripting_, view_, *sentinels_, transactions_);
  replication_.on_demoted = [this] { just_demoted_ = true; };
  enroll();
  return {};
}

void Cluster::enroll() {
  sentinels_->enroll(topology::RegisterNode{own_record(), state_.cluster_id, count_keys() > 0,
                                            settings_.accept_data_loss});
}

void Cluster::on_topology(const topology::TopologyPtr& topology) {
  is_listed_as_spare_ = topology->spare(view_.self.id) != nullptr;
  if (!view_.topology && !topology->has_admitted(view_.self)) return;
  configuration_.follow(topology);
  if (state_.shard.empty() && !is_listed_as_spare_) {
    settings_.shard = state_.shard = topology->node(view_.self.id)->shard;
    log::info("this spare now belongs to {}", state_.shard);
    replication_.core().join_shard(state_.shard);
  }
  if (topology->shard(state_.shard) == nullptr) return;
  deferred_ = replication_.core().defers(*topology) ? topology : nullptr;
  deferred_ ? engine_.host().request_turn() : act_on(topology);
}

void Cluster::act_on(const topology::TopologyPtr& topology) {
  if (!view_.topology && !state_.cluster_id.empty() && state_.cluster_id != topology->cluster_id) {
    log::warning("giving up the data of cluster {}", state_.cluster_id);
    changing_cluster_ = true;
    replication_.core().history() = {};
  }
  set_view(topology);
  engine_.units().feature_level = topology->feature_level;
  holdings_.update(holdings_of(*view_.shard));
  if (topology->feature_level >= topology::FeatureLevel::ChangeFeed) {
    engine_.stream().set_timed(true);
    engine_.units().scope = holdings_text(holdings_of(*view_.shard));
  }
  if (state_.cluster_id.empty()) pin_cluster();
  if (view_.has_keys_elsewhere()) settings_.cluster_enabled = true;
  bus_.on_topology();
  replication_.core().on_topology(topology);
  engine_.host().request_turn();
}

void Cluster::set_view(const topology::TopologyPtr& topology) {
  // Owners are indexes, which also move when a shard comes or goes.
  const bool same_owners = view_.topology &&
                           view_.topology->slots_version == topology->slots_version &&
                           std::ranges::equal(view_.topology->shards, topology->shards, {},
                                              &topology::Shard::name, &topology::Shard::name);
  if (!same_owners) view_.owners.emplace(*topology);
  view_.topology = topology;
  view_.listed = settings_.move_ask_milliseconds > 0ms ? before_hand_offs(topology) : topology;
  view_.shard = topology->shard(state_.shard);
  offer_databases();
}

void Cluster::offer_databases() {
  int& offered = engine_.keyspace().offered_databases;
  if (settings_.sentinels.empty()) {
    offered = static_cast<int>(settings_.databases);
  } else if (view_.topology) {
    offered = view_.topology->database_count();
  }
}

void Cluster::warn_of_settings(const Settings& before) const {
  if (settings_.databases < kUsualDatabaseCount && settings_.databases != before.databases) {
    log::warning("a cluster has at least {} databases; the ACL rule -select keeps a user to 0",
                 kUsualDatabaseCount);
  }
  if (!settings_.replica_read_only && before.replica_read_only) {
    log::warning("replica-read-only has no effect with sentinels; send writes to the primary");
  }
}

void Cluster::pin_cluster() {
  changing_cluster_ = false;
  state_.cluster_id = view_.topology->cluster_id;
  state_.clean_incarnation = 0;
  if (const Status saved = persistence_.save_state(state_.encode()); !saved) {
    log::error("cannot record which cluster this node has joined: {}", saved.message());
  }
  enroll();
}

void Cluster::on_stream(std::string_view units) {
  replication_.on_stream(units);
  if (migration_) migration_->on_stream(units);
}

void Cluster::end_turn() {
  replication_.end_turn();
  transactions_.end_turn();
  if (migration_) migration_->end_turn(replication_.core().replicated());
  commands_.end_turn();
  outlets_.end_turn();
  placement_.end_turn();
  bus_.end_turn();
  if (changing_cluster_ && !replication_.core().local().history.empty()) pin_cluster();
  if (deferred_ && !replication_.core().defers(*deferred_)) act_on(std::exchange(deferred_, {}));
  // Plain clients follow no redirect, but ask again where the primary is when they reconnect. The
  // commands that waited for a hand-over were resumed just now, and get their READONLY first.
  if (std::exchange(just_demoted_, false) && !settings_.cluster_enabled) {
    tasks_.post([this] { clients_.close_all(); });
  }
}

Status Cluster::on_settings_changed(const Settings& before) {
  if (!settings_.cluster_enabled && view_.topology && view_.has_keys_elsewhere()) {
    return fail("cluster-enabled cannot be off while there are several shards");
  }
  if (sentinels_ && settings_.replica_priority != before.replica_priority) enroll();
  if (sentinels_) warn_of_settings(before);
  offer_databases();
  return {};
}

void Cluster::record_clean_shutdown() {
  if (!sentinels_ || view_.shard == nullptr || !view_.shard->is_in_sync(view_.self)) return;
  state_.clean_incarnation = view_.self.incarnation;
  state_.clean_position = replication_.core().position();
  if (const Status saved = persistence_.save_state(state_.encode()); !saved) {
    log::warning("cannot record the clean shutdown: {}", saved.message());
  }
}

Status Cluster::readiness() const {
  if (const std::string problem = persistence_.write_problem(); !problem.empty()) {
    return fail("this node cannot write: {}", problem);
  }
  if (is_listed_as_spare_) return {};
  if (sentinels_) {
    if (view_.shard == nullptr) return fail("the sentinels have not admitted this node yet");
    const topology::NodeRecord* record = view_.topology->node(view_.self.id);
    if (record == nullptr || record->leaving) return fail("this node is leaving");
    if (!view_.shard->is_in_sync(view_.self) || view_.shard->deposed == view_.self) {
      return fail("this node is not in the in-sync set");
    }
    // A replica gets in sync by dialling out, even while its own name leads to an old address.
    if (!sentinels_->was_reached()) {
      return fail("the sentinels have not reached this node at {}", record->addresses.peer.text());
    }
  }
  if (engine_.is_replica() && !replication_.link_up()) {
    return fail("this replica is not following a primary");
  }
  return {};
}

topology::NodeRecord Cluster::own_record() const {
  const uint16_t port = settings_.announced_port();
  const uint16_t public_port = settings_.public_port != 0 ? settings_.public_port : port;
  const std::string& public_host =
      settings_.public_host.empty() ? settings_.announce_host : settings_.public_host;
  return {.member = state_.member,
          .shard = state_.shard,
          .addresses = {{settings_.announce_host, port}, {public_host, public_port}},
          .priority = static_cast<uint32_t>(settings_.replica_priority),
          .zone = settings_.availability_zone};
}

topology::Report Cluster::report() const {
  const repl::Replicator& core = replication_.core();
  const repl::Offset end = core.local().end();
  const repl::Follower* follower = core.follower();
  return {.member = state_.member,
          .position = core.position(),
          .durable = settings_.appendonly,
          .clean_incarnation = state_.clean_incarnation,
          .link_up = replication_.link_up(),
          .lag_bytes = follower != nullptr ? std::max(follower->primary_end(), end) - end : 0,
          .keys = count_keys(),
          .used_memory = engine_.host().used_memory(),
          .commands_per_second = static_cast<uint64_t>(commands_per_second()),
          .write_problem = persistence_.write_problem(),
          .differences = core.local().differences.count,
          .last_difference = core.local().differences.last,
          .zone = settings_.availability_zone,
          .adoption = configuration_.adoption(),
          .refusal = write_refusal(),
          .databases = static_cast<uint32_t>(
              std::max<size_t>(settings_.databases, engine_.keyspace().databases_in_use())),
          .transactions = transactions_.report()};
}

std::string Cluster::write_refusal() const {
  if (engine_.is_replica()) return {};
  if (is_out_of_memory()) {
    return "OOM, as it has reached maxmemory and may evict nothing. Raise maxmemory, delete keys "
           "or choose another maxmemory-policy";
  }
  const size_t replicas = replication_.core().good_replicas(settings_.min_replicas_max_lag);
  if (replicas >= settings_.min_replicas_to_write) return {};
  return fmt::format("NOREPLICAS, as it has {} in sync and min-replicas-to-write is {}",
                     counted(replicas, "replica"), settings_.min_replicas_to_write);
}

uint64_t Cluster::count_keys() const {
  uint64_t keys = 0;
  for (int db = 0; db < engine_.keyspace().databases_in_use(); ++db) {
    if (const Dataset* data = engine_.keyspace().db(db).dataset()) keys += data->size();
  }
  return keys;
}

}  // namespace picket::node
