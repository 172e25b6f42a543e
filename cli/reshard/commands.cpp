#include "cli/reshard/commands.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>
#include <unistd.h>

#include "cli/admin/admin.hpp"
#include "cli/reshard/balance.hpp"
#include "common/base/function_ref.hpp"
#include "common/base/numbers.hpp"
#include "common/runtime/clock.hpp"
#include "node/server/blocking_client.hpp"

namespace picket::cli {

using namespace topology;

namespace {

using Plan = std::vector<Transfer>;

constexpr Duration kSentinelsAway = 60s;
/// The weights are estimates, and a second run should not chase their error.
constexpr double kWeightTolerance = 0.05;

Result<Holdings> parse_holdings(const MoveOptions& options) {
  Holdings holdings;
  for (const std::string_view text : options.slots) {
    const size_t dash = text.find('-');
    const auto first = to_unsigned(text.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : to_unsigned(text.substr(dash + 1));
    if (!first || !last || *first > *last || *last >= kSlotCount) {
      return fail("--slots: {} is not a slot or a range within 0-{}", quote(text), kSlotCount - 1);
    }
    holdings = holdings + Holdings{{{static_cast<Slot>(*first), static_cast<Slot>(*last)}}};
  }
  for (const uint32_t database : options.databases) holdings = holdings + Holdings{{}, {database}};
  TRY(validate(holdings));
  if (holdings.empty()) return fail("say what to move, with --slots or --databases");
  return holdings;
}

size_t count_units(const Holdings& holdings) {
  return count_slots(holdings) + holdings.databases.size();
}

/// How many of the plan's slots and databases are not yet where it wants them.
size_t count_missing(const Plan& plan, const Topology& topology) {
  size_t missing = 0;
  for (const auto& [holdings, name] : plan) {
    const Shard* target = topology.shard(name);
    missing += count_units(target != nullptr ? holdings - holdings_of(*target) : holdings);
  }
  return missing;
}

bool is_under_way(const Plan& plan, const Topology& topology) {
  return std::ranges::any_of(topology.moves, [&](const Move& move) {
    const Holdings open = move.attempt ? move.remaining + move.attempt->batch : move.remaining;
    return std::ranges::any_of(plan, [&](const Transfer& transfer) {
      return transfer.target == move.target && !(transfer.holdings & open).empty();
    });
  });
}

/// Draws on a terminal only, and wipes its line when it goes.
class ProgressBar {
 public:
  explicit ProgressBar(size_t total) : total_(total) {}
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (on_terminal_) std::fputs("\r\033[K", stderr);
  }

  void show(size_t done) const {
    constexpr size_t kWidth = 40;
    if (!on_terminal_ || total_ == 0) return;
    fmt::print(stderr, "\r[{:<{}}] {} of {}", std::string(done * kWidth / total_, '#'), kWidth,
               done, total_);
  }

 private:
  const size_t total_;
  const bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

void print_plan(const Plan& plan, const Topology& topology) {
  constexpr size_t kMostRangesShown = 8;
  for (const auto& [holdings, target] : plan) {
    for (const Shard& source : topology.shards) {
      const Holdings part = holdings & holdings_of(source);
      if (source.name == target || part.empty()) continue;
      const std::string what =
          part.slots.size() <= kMostRangesShown
              ? describe(part)
              : fmt::format("{} scattered slots{}", count_slots(part),
                            part.databases.empty() ? "" : " and " + describe({{}, part.databases}));
      fmt::print("{} -> {}: {}\n", source.name, target, what);
    }
  }
  std::fflush(stdout);
}

void warn_of_lone_targets(const Plan& plan, const Topology& topology) {
  for (const Shard& shard : topology.shards) {
    const bool is_filled = std::ranges::any_of(plan, [&](const Transfer& transfer) {
      return transfer.target == shard.name && !(transfer.holdings - holdings_of(shard)).empty();
    });
    if (!is_filled || shard.in_sync.size() > 1) continue;
    fmt::print(stderr,
               "Warning: {0} has no replica in sync, so what moves there will have one copy. Start "
               "another node with --shard {0}.\n",
               shard.name);
  }
}

Status watch(Admin& admin, const Plan& plan, size_t total) {
  const ProgressBar bar{total};
  while (true) {
    const Result<Overview> seen = admin.inspect(kSentinelsAway);
    if (!seen) return outcome_unknown(seen.message());
    const TopologyPtr& topology = seen->topology;
    const size_t missing = count_missing(plan, *topology);
    bar.show(total - std::min(missing, total));
    if (!is_under_way(plan, *topology)) {
      if (missing == 0) return {};
      return fail("{} of {} slots and databases did not move: {}", missing, total,
                  topology->move_failure.empty() ? "another command changed the moves"
                                                 : topology->move_failure);
    }
    std::this_thread::sleep_for(20ms);
  }
}

/// A plan that lacks nothing is not sent to the leader, so nobody else would check these.
Status check_nothing_undoes(Admin& admin, const Topology& topology, const Plan& plan) {
  for (const Move& move : topology.moves) {
    for (const auto& [holdings, target] : plan) {
      if (const Holdings leaving = holdings & move.remaining; !leaving.empty()) {
        return fail("{} is giving {} to {}; wait for that, or run picket move --cancel", target,
                    describe(leaving), move.target);
      }
    }
  }
  const Instant deadline = runtime::now() + Admin::kUsualPatience;
  while (TRY(admin.inspect()).health.leader.empty()) {
    if (runtime::now() > deadline)
      return fail("no sentinel leads, so what they say of the slots may be out of date");
    std::this_thread::sleep_for(50ms);
  }
  return {};
}

/// Prints the plan, which was made from `topology`, and carries it out.
Status carry_out(Admin& admin, const Topology& topology, const Plan& plan, bool dry_run) {
  const size_t total = count_missing(plan, topology);
  if (total == 0) {
    if (!dry_run) TRY(check_nothing_undoes(admin, topology, plan));
    fmt::print("Nothing needs to move.\n");
    return {};
  }
  warn_of_lone_targets(plan, topology);
  print_plan(plan, topology);
  if (dry_run) return {};
  TRY(admin.ask(StartMoves{topology.move_orders, plan}));
  TRY(watch(admin, plan, total));
  fmt::print("Done.\n");
  return {};
}

/// Gives the shards that are `needed` a moment to be served: one that has just started or failed
/// over is "taking over" until its primary's next heartbeat.
Result<Overview> inspect_when_served(Admin& admin, FunctionRef<bool(const Shard&)> needed) {
  const Instant deadline = runtime::now() + Admin::kUsualPatience;
  while (true) {
    Overview overview = TRY(admin.inspect());
    const auto& shards = overview.topology->shards;
    const auto unserved = std::ranges::find_if(
        shards, [&](const Shard& shard) { return needed(shard) && !overview.is_served(shard); });
    if (unserved == shards.end()) return overview;
    if (runtime::now() > deadline) return fail("shard {} has no working primary", unserved->name);
    std::this_thread::sleep_for(50ms);
  }
}

/// A plan for the whole cluster needs one that stands still, and in which every shard can take
/// part.
Result<TopologyPtr> settled_topology(Admin& admin) {
  const Overview overview = TRY(inspect_when_served(admin, [](const Shard&) { return true; }));
  if (!overview.topology->moves.empty()) {
    return fail("slots are moving; wait for them, or run picket move --cancel");
  }
  return overview.topology;
}

/// `question` has a figure for each slot, and then for each other database, for an answer.
using Question = std::initializer_list<std::string_view>;

Status weigh_shard(const Address& primary, const Holdings& owned, const std::string& password,
                   Question question, Weights& weights) {
  node::BlockingClient client{Admin::kUsualPatience};
  TRY(client.connect(primary));
  // A node may have no password although the sentinels do.
  if (!password.empty()) (void)client.call({"AUTH", password});
  const resp::Value reply = TRY(client.call(question));
  const uint32_t last_database = owned.databases.empty() ? 0 : owned.databases.back();
  if (reply.elements.size() < kSlotCount + last_database) return fail("an unknown reply");
  for (Slot slot = 0; slot < kSlotCount; ++slot) {
    if (contains(owned, 0, slot)) weights.slots[slot] = reply.elements[slot].integer;
  }
  for (const uint32_t database : owned.databases) {
    weights.databases[database] = reply.elements[kSlotCount + database - 1].integer;
  }
  return {};
}

Result<Weights> weigh(const Topology& topology, const std::string& password, Question question) {
  Weights weights{.tolerance = kWeightTolerance};
  for (const Shard& shard : topology.shards) {
    const Address& primary = topology.primary_of(shard)->addresses.peer;
    const Status read = weigh_shard(primary, holdings_of(shard), password, question, weights);
    if (!read) return fail("cannot weigh {} at {}: {}", shard.name, primary.text(), read.message());
  }
  return weights;
}

/// The commands that each slot gets within `span`.
Result<Weights> weigh_load(const Topology& topology, const std::string& password, Duration span) {
  const auto count = [&] { return weigh(topology, password, {"PICKET", "TOP", "SLOTS"}); };
  const Weights before = TRY(count());
  Weights load;
  const Instant end = runtime::now() + span;
  // The nodes stop counting unless they are asked again.
  do {
    std::this_thread::sleep_for(std::min<Duration>(end - runtime::now(), 2s));
    load = TRY(count());
  } while (runtime::now() < end);
  const auto growth = [](int64_t now, int64_t then) { return std::max<int64_t>(now - then, 0); };
  std::ranges::transform(load.slots, before.slots, load.slots.begin(), growth);
  std::ranges::transform(load.databases, before.databases, load.databases.begin(), growth);
  return load;
}

Status cancel(Admin& admin) {
  TopologyPtr topology = TRY(admin.inspect()).topology;
  bool had_moves = !topology->moves.empty();
  // Asked even if nothing seems to move: that voids any earlier order that is still on its way.
  while (TRY(admin.ask(CancelMoves{topology->move_orders})) == Outcome::Stale) {
    const Result<Overview> seen = admin.inspect();
    if (!seen) return outcome_unknown(seen.message());
    topology = seen->topology;
    had_moves |= !topology->moves.empty();
  }
  fmt::print("{}\n", had_moves ? "Cancelled. What has already moved stays where it is."
                               : "Nothing is moving.");
  return {};
}

}  // namespace

Status move(const MoveOptions& options) {
  const auto admin = TRY(Admin::open(options.access));
  if (options.cancel) return cancel(*admin);
  const Holdings holdings = TRY(parse_holdings(options));
  if (options.target.empty()) return fail("say where to move it, with --to SHARD");
  const auto is_target = [&](const Shard& shard) { return shard.name == options.target; };
  const Overview overview = TRY(inspect_when_served(*admin, is_target));
  TRY(overview.shard(options.target));
  return carry_out(*admin, *overview.topology, {{holdings, options.target}}, false);
}

Status rebalance(const RebalanceOptions& options) {
  const auto admin = TRY(Admin::open(options.access));
  const TopologyPtr topology = TRY(settled_topology(*admin));
  Weights weights;
  const std::string& password = options.access.password;
  const Millis span{static_cast<int64_t>(1000 * options.watch_seconds)};
  if (options.by == "memory") weights = TRY(weigh(*topology, password, {"PICKET", "WEIGH"}));
  if (options.by == "load") weights = TRY(weigh_load(*topology, password, span));
  return carry_out(*admin, *topology, plan_rebalance(topology->shards, weights), options.dry_run);
}

Status drain(const DrainOptions& options) {
  const auto admin = TRY(Admin::open(options.access));
  const Overview overview{TRY(settled_topology(*admin))};
  const Topology& topology = *overview.topology;
  const Shard& leaving = *TRY(overview.shard(options.shard));
  if (topology.shards.size() == 1) return fail("{} is the only shard", leaving.name);
  return carry_out(*admin, topology, plan_drain(topology.shards, leaving), options.dry_run);
}

}  // namespace picket::cli
