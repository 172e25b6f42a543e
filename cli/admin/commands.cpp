#include "cli/admin/commands.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "cli/admin/admin.hpp"
#include "cli/admin/stopping.hpp"
#include "common/runtime/clock.hpp"
#include "sentinel/planner/membership.hpp"

namespace picket::cli {
namespace {

/// A shard whose replica has not registered yet looks whole, so a cluster counts as ready only
/// after staying unchanged for longer than a process takes to retry its registration.
constexpr Duration kSettleTime = 750ms;

/// Returns the last sight of the cluster, whole or not.
Result<Overview> wait_until_whole(Admin& admin, Duration limit, bool strict) {
  const Instant deadline = runtime::now() + limit;
  Instant whole_since = runtime::now();
  uint64_t whole_version = 0;
  while (true) {
    auto seen =
        admin.inspect(std::clamp<Duration>(deadline - runtime::now(), 1s, Admin::kUsualPatience));
    const Instant now = runtime::now();
    const bool is_good = seen && (strict ? seen->is_healthy() : seen->problems().empty());
    const uint64_t version = is_good ? seen->topology->version : 0;
    if (std::exchange(whole_version, version) != version) whole_since = now;
    if (now >= deadline || (version != 0 && now - whole_since >= kSettleTime)) return seen;
    std::this_thread::sleep_for(50ms);
  }
}

/// Shards serve without sentinels, so this is no problem yet, but it may soon be one.
void warn_about_sentinels(const Overview& overview) {
  const auto& voters = overview.topology->voters;
  const size_t up = overview.sentinels_up();
  const bool enough = 2 * up > voters.size();
  if (up < voters.size()) {
    fmt::print(stderr, "Only {} of {} sentinels {} up{}.\n", up, voters.size(),
               up == 1 ? "is" : "are", enough ? "" : ", which is too few for a failover");
  }
  if (enough && overview.health.leader.empty())
    fmt::print(stderr, "No sentinel leads, so there can be no failover until one is elected.\n");
}

bool lists(const topology::Topology& topology, std::string_view name) {
  const auto is_it = [&](const auto& it) { return sentinel::is_named(name, it.id, it.addresses); };
  const auto is_the_node = [&](const topology::NodeRecord& node) {
    return !node.lost && sentinel::is_named(name, node.member.id, node.addresses);
  };
  return std::ranges::any_of(topology.nodes, is_the_node) ||
         std::ranges::any_of(topology.spares, is_the_node) ||
         std::ranges::any_of(topology.voters, is_it) ||
         std::ranges::any_of(topology.proxies, is_it);
}

}  // namespace

Status status(const StatusOptions& options) {
  const auto admin = TRY(Admin::open(options.access));
  const Millis limit{static_cast<int64_t>(options.wait_seconds * 1000)};
  const Overview overview =
      TRY(limit > 0ms ? wait_until_whole(*admin, limit, options.strict) : admin->inspect());
  fmt::print("{}", options.json ? to_json(overview) : to_tables(overview));
  std::fflush(stdout);
  warn_about_sentinels(overview);

  const auto listing = [](std::string_view lack, const std::vector<std::string>& lines) {
    return fmt::format("cluster is not {}:\n  {}", lack, fmt::join(lines, "\n  "));
  };
  const std::vector<std::string> alarms = overview.alarms();
  if (std::vector<std::string> problems = overview.problems(); !problems.empty()) {
    problems.insert(problems.end(), alarms.begin(), alarms.end());
    return fail("the {}", listing("whole", problems));
  }
  if (options.strict && !alarms.empty()) return fail("the {}", listing("healthy", alarms));
  if (options.json) return {};
  fmt::print("\n{}\n", alarms.empty() ? "Every slot is served and every replica is in sync."
                                      : "The " + listing("healthy", alarms));
  return {};
}

Status failover(const FailoverOptions& options) {
  const auto admin = TRY(Admin::open(options.access));
  const auto primary =
      TRY(admin->fail_over(options.shard, options.target, options.accept_data_loss));
  fmt::print("The primary of {} is now {}.\n", options.shard, primary.addresses.peer.text());
  return {};
}

Status forget(const ForgetOptions& options) {
  const auto admin = TRY(Admin::open(options.access));
  const bool was_listed = lists(*TRY(admin->inspect()).topology, options.process);
  if (auto asked = admin->ask(topology::Forget{options.process}); !asked) {
    // The leader refuses the second copy of a request whose first it has carried out.
    const Result<Overview> after = admin->inspect();
    if (!was_listed || !after || lists(*after->topology, options.process))
      return asked.take_error();
  }
  fmt::print("{} is no longer part of the cluster.\n", options.process);
  return {};
}

Status may_stop(const MayStopOptions& options) {
  const auto admin = TRY(Admin::open(options.access));
  const Instant deadline =
      runtime::now() + Millis{static_cast<int64_t>(options.wait_seconds * 1000)};
  const auto check = [&]() -> Status {
    return check_stop(TRY(admin->inspect()), options.process, options.access.password);
  };
  Status verdict = check();
  for (; !verdict && runtime::now() < deadline; verdict = check())
    std::this_thread::sleep_for(100ms);
  if (!verdict) return fail("do not stop {} now: {}", options.process, verdict.message());
  fmt::print("{} may stop.\n", options.process);
  return {};
}

}  // namespace picket::cli
