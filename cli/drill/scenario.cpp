#include "cli/drill/scenario.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/catalog/slot.hpp"
#include "common/runtime/clock.hpp"
#include "common/topology/holdings.hpp"

namespace picket::cli {
namespace {

constexpr Duration kStepPatience = 120s;
/// Writes that show that the shard works, before, during and after the fault.
constexpr size_t kWritesPerPhase = 200;

constexpr Scenario kScenarios[] = {
    {"kill", Fault::Kill, Victim::Primary, "the primary is killed"},
    {"pause", Fault::Pause, Victim::Primary, "the primary freezes with its sockets open"},
    {"partition", Fault::Partition, Victim::Primary, "the primary is cut off with one client"},
    {"zone-loss", Fault::ZonePartition, Victim::Primary,
     "the primary's zone is cut off, with its sentinel and its proxy"},
    {"restart-empty", Fault::RestartEmpty, Victim::Primary, "the primary restarts without data"},
    {"switchover", Fault::Switchover, Victim::Primary, "the primary hands over on request"},
    {"replica-loss", Fault::Kill, Victim::Replica, "a replica is killed"},
    {"sentinel-loss", Fault::Kill, Victim::SentinelLeader, "the sentinels' leader is killed"},
    {"slot-move", Fault::SlotMove, Victim::Slot, "the loaded slot moves to another shard and back"},
    {"bank", Fault::Kill, Victim::Primary, "the primary is killed amid transfers across shards",
     true},
};

/// What is noted once the cluster has dealt with the fault.
const char* reaction_to(Victim victim) {
  switch (victim) {
    case Victim::Primary:
      return "a new primary is promoted";
    case Victim::Replica:
      return "the primary goes on without it";
    case Victim::SentinelLeader:
      return "a new leader is elected";
    case Victim::Slot:
      break;
  }
  return "the other shard owns the slot";
}

/// A prefix that no application uses, with a hash tag that leads to `shard`.
std::string key_prefix(const topology::Shard& shard) {
  for (Random random = Random::from_entropy();;) {
    std::string prefix = fmt::format("picket:drill:{{{:016x}}}:", random.next());
    if (contains(holdings_of(shard), 0, slot_of(prefix))) return prefix;
  }
}

class TrialRun {
 public:
  TrialRun(const Scenario& scenario, Ground& ground, const DrillOptions& options,
           const Interrupts& interrupts)
      : scenario_(scenario), ground_(ground), options_(options), interrupts_(interrupts) {}

  Result<Trial> run() {
    // A live cluster that is already hurt must not be hurt more, nor waited for.
    const bool live = !options_.access.sentinels.empty();
    before_ = TRY(live ? ground_.admin().inspect() : await_whole());
    if (const std::string missing = TRY(ground_.missing(before_)); !missing.empty()) {
      return fail("the cluster must be whole before a drill, but {}", missing);
    }
    const Load::Options load_options = TRY(plan());

    trial_ = {.scenario = &scenario_, .began = runtime::now()};
    Load load{load_options};
    Status outcome = disturb(load);
    load.stop();
    trial_.ended = runtime::now();

    const Address server = load_options.proxy.value_or(ground_.beside(primary_));
    if (outcome) outcome = conclude(load, server);
    if (const Status deleted = live ? load.delete_keys(server) : Status{}; !deleted) {
      note(fmt::format("keys {}* are left: {}", load_options.prefix, deleted.message()));
    }
    TRY(std::move(outcome));
    return std::move(trial_);
  }

 private:
  /// Chooses the shard and the victim.
  Result<Load::Options> plan() {
    const topology::Topology& topology = *before_.topology;
    shard_ = options_.shard.empty() ? &topology.shards.at(0) : TRY(before_.shard(options_.shard));
    if (shard_->slots.empty()) return fail("{} has no slots to put load on", shard_->name);
    auto nodes = before_.nodes_of(*shard_);
    primary_ = nodes.at(0)->addresses.peer;
    Load::Options load{.password = options_.access.password, .prefix = key_prefix(*shard_)};
    slot_ = slot_of(load.prefix);

    if (scenario_.victim == Victim::Slot) {
      if (topology.shards.size() < 2) return fail("there is no other shard to move a slot to");
      if (!topology.moves.empty()) return fail("slots are moving already");
      target_ = &topology.shards[shard_ == topology.shards.data() ? 1 : 0];
      std::ranges::copy(before_.nodes_of(*target_), std::back_inserter(nodes));
      victim_ = primary_;
    } else if (nodes.size() < 2) {
      return fail("{} has no replica, so nothing can take over", shard_->name);
    } else if (scenario_.victim == Victim::SentinelLeader) {
      const topology::Voter* leader = topology.voter(before_.health.leader);
      if (!leader) return fail("the sentinels have no leader");
      victim_ = leader->addresses.peer;
    } else {
      const auto* node = nodes[scenario_.victim == Victim::Primary ? 0 : 1];
      victim_ = node->addresses.peer;
      victim_member_ = node->member;
    }
    TRY(ground_.check_consent(victim_));

    for (const auto* node : nodes) {
      TRY(ground_.check_consent(node->addresses.peer));
      load.nodes.push_back(ground_.beside(node->addresses.peer));
    }
    for (const auto& proxy : topology.proxies) {
      const bool is_cut_off = scenario_.fault == Fault::ZonePartition &&
                              before_.zone_of(proxy.id) == before_.zone_of(victim_member_.id);
      std::optional<Address>& place = is_cut_off ? load.stranded_proxy : load.proxy;
      if (!place && before_.is_up(proxy.id)) place = ground_.beside(proxy.addresses.peer);
    }
    if (scenario_.has_bank) TRY(open_accounts(load));
    return load;
  }

  Status open_accounts(Load::Options& load) const {
    for (const topology::Shard& shard : before_.topology->shards) {
      if (!shard.slots.empty()) load.accounts.push_back(key_prefix(shard) + "account");
    }
    if (load.accounts.size() < 2) return fail("there is no other shard to transfer to");
    if (!load.proxy) return fail("transfers across shards need a proxy");
    if (before_.topology->feature_level < topology::FeatureLevel::Transactions) {
      return fail("transfers across shards need feature level {}",
                  format_as(topology::FeatureLevel::Transactions));
    }
    return {};
  }

  Status disturb(Load& load) {
    TRY(await_writes(load));
    TRY(inject());
    TRY(await([&](const Overview& now) { return reaction_missing(now); }));
    note(reaction_to(scenario_.victim));
    TRY(await_writes(load));
    TRY(undo());
    const Overview after = TRY(await_whole());
    primary_ = after.nodes_of(*TRY(after.shard(shard_->name))).at(0)->addresses.peer;
    note("the cluster is whole again");
    return await_writes(load);
  }

  Status inject() {
    if (scenario_.fault == Fault::SlotMove) return move_slot_to(*target_);
    note(fmt::format("{} ({})", scenario_.description, ground_.beside(victim_).text()));
    if (scenario_.fault != Fault::Switchover) return ground_.inject(scenario_.fault, victim_);
    TRY(ground_.admin().ask(topology::Failover{shard_->name, shard_->epoch}));
    return {};
  }

  Status undo() {
    if (scenario_.fault == Fault::SlotMove) {
      TRY(move_slot_to(*shard_));
      TRY(await([&](const Overview& now) { return move_missing(now, *shard_); }));
    } else if (scenario_.fault != Fault::Switchover) {
      note("waiting for it to rejoin");
      TRY(ground_.heal(victim_));
    }
    return {};
  }

  Status move_slot_to(const topology::Shard& shard) {
    const uint64_t order = TRY(ground_.admin().inspect()).topology->move_orders;
    note(fmt::format("slot {} starts to move to {}", slot_, shard.name));
    const topology::Transfer transfer{{.slots = {{slot_, slot_}}}, shard.name};
    TRY(ground_.admin().ask(topology::StartMoves{order, {transfer}}));
    return {};
  }

  Result<std::string> move_missing(const Overview& now, const topology::Shard& goal) const {
    if (!now.topology->moves.empty()) return "the slot is still moving";
    if (contains(holdings_of(*TRY(now.shard(goal.name))), 0, slot_)) return "";
    const std::string& cause = now.topology->move_failure;
    return fail("the move was given up: {}", cause.empty() ? "it was cancelled" : cause);
  }

  Status conclude(const Load& load, const Address& server) {
    trial_.findings = TRY(load.judge(server));
    trial_.lanes = load.lanes();
    trial_.outage = longest_gap(trial_.lanes[0].acknowledged);
    trial_.first_proxy_error = load.first_proxy_error();
    return {};
  }

  Result<std::string> reaction_missing(const Overview& now) const {
    const topology::Shard& shard = *TRY(now.shard(shard_->name));
    switch (scenario_.victim) {
      case Victim::Primary:
        return shard.epoch > shard_->epoch && !shard.deposed ? "" : "there is no new primary";
      case Victim::Slot:
        return move_missing(now, *target_);
      case Victim::Replica:
        return shard.is_in_sync(victim_member_) ? "the replica still counts as in sync" : "";
      case Victim::SentinelLeader:
        break;
    }
    return now.topology->term > before_.topology->term ? "" : "there is no new sentinel leader";
  }

  /// Waits until `missing` has nothing to say.
  Result<Overview> await(FunctionRef<Result<std::string>(const Overview&)> missing) {
    for (const Instant deadline = runtime::now() + kStepPatience;;) {
      TRY(interrupts_.sleep(20ms));
      auto now = ground_.admin().inspect(1s);
      const std::string lack = now ? TRY(missing(*now)) : now.message();
      if (lack.empty()) return now;
      if (runtime::now() > deadline) return fail("after {} s, {}", kStepPatience / 1s, lack);
    }
  }

  Result<Overview> await_whole() {
    return await([&](const Overview& now) -> Result<std::string> {
      if (!now.topology->voter(now.health.leader)) return "the sentinels have no leader";
      return ground_.missing(now);
    });
  }

  Status await_writes(Load& load) {
    const size_t goal = load.progress() + kWritesPerPhase;
    for (const Instant deadline = runtime::now() + kStepPatience; load.progress() < goal;) {
      TRY(interrupts_.sleep(20ms));
      if (runtime::now() < deadline) continue;
      load.stop();
      return fail("writes did not get through for {} s. {}", kStepPatience / 1s,
                  load.first_proxy_error());
    }
    return {};
  }

  void note(const std::string& text) {
    const Instant now = runtime::now();
    trial_.events.push_back({now, text});
    fmt::print(stderr, "  {:6} ms  {}\n", to_millis(now - trial_.began), text);
  }

  const Scenario& scenario_;
  Ground& ground_;
  const DrillOptions& options_;
  const Interrupts& interrupts_;

  Overview before_;
  const topology::Shard* shard_ = nullptr;   ///< In `before_`.
  const topology::Shard* target_ = nullptr;  ///< Of a move; in `before_`.
  Slot slot_ = 0;                            ///< Of the load's keys.
  Address primary_;
  Address victim_;
  topology::Member victim_member_;
  Trial trial_;
};

}  // namespace

std::span<const Scenario> scenarios() { return kScenarios; }

Result<Trial> run_trial(const Scenario& scenario, Ground& ground, const DrillOptions& options,
                        const Interrupts& interrupts) {
  return TrialRun{scenario, ground, options, interrupts}.run();
}

}  // namespace picket::cli
