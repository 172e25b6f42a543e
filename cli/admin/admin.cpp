#include "cli/admin/admin.hpp"

#include <thread>

#include "common/runtime/clock.hpp"
#include "common/settings/names.hpp"
#include "common/settings/values.hpp"
#include "sentinel/planner/membership.hpp"

namespace picket::cli {
namespace {

constexpr Duration kLeaderPatience = 15s;
constexpr Duration kFailoverPatience = 60s;

}  // namespace

Error outcome_unknown(std::string_view cause) {
  return fail("outcome unknown: {}. The request may still take effect; see picket status", cause);
}

Result<std::vector<Address>> sentinels_of(const ClusterAccess& access) {
  Settings parsed;
  if (const Status read = settings::assign(*settings::find("sentinels"), access.sentinels, parsed);
      !read) {
    return fail("--sentinels: {}", read.message());
  }
  if (parsed.sentinels.empty()) return fail("--sentinels needs at least one HOST:PORT");
  return parsed.sentinels;
}

Result<std::unique_ptr<Admin>> Admin::open(const ClusterAccess& access) {
  return std::make_unique<Admin>(TRY(sentinels_of(access)), access.password);
}

Admin::Admin(std::vector<Address> sentinels, const std::string& password)
    : client_(loop_, {.sentinels = std::move(sentinels), .secret = password},
              [](const topology::TopologyPtr&) {}) {}

topology::Reply Admin::exchange(topology::Request request, Duration patience) {
  std::optional<topology::Reply> answer;
  const auto on_reply = [&](const topology::Reply& reply) {
    answer = reply;
    loop_.stop();
  };
  client_.send(std::move(request), on_reply, patience);
  while (!answer) loop_.run();
  return *answer;
}

Result<topology::Outcome> Admin::ask(topology::Request request) {
  const topology::Reply reply = exchange(std::move(request), kLeaderPatience);
  if (reply.outcome == topology::Outcome::Refused) return fail(reply.text);
  if (reply.outcome == topology::Outcome::Unanswered) return outcome_unknown(reply.text);
  return reply.outcome;
}

Result<Overview> Admin::inspect(Duration patience) {
  topology::Reply reply = exchange(topology::Inspect{}, patience);
  if (reply.outcome == topology::Outcome::Unanswered) {
    const std::string problems = client_.connection_problems();
    if (problems.empty()) return fail("the sentinels did not answer in time");
    return fail("no answer from the sentinels: {}", problems);
  }
  // The client has the highest version of any sentinel, and the one that answered may be behind.
  if (!client_.topology()) return fail("the cluster has not formed yet: every sentinel must start");
  return Overview{client_.topology(), std::move(reply.health)};
}

Result<topology::NodeRecord> Admin::fail_over(const std::string& name, const std::string& target,
                                              bool accept_data_loss) {
  const Overview before = TRY(inspect());
  const uint64_t epoch = TRY(before.shard(name))->epoch;
  TRY(ask(topology::Failover{name, epoch, target, accept_data_loss}));

  for (const Instant deadline = runtime::now() + kFailoverPatience; runtime::now() < deadline;) {
    const Result<Overview> now = inspect();
    if (!now) return outcome_unknown(now.message());
    const topology::Shard& shard = *TRY(now->shard(name));
    if (shard.epoch > epoch && now->is_served(shard)) {
      const topology::NodeRecord& primary = *now->topology->primary_of(shard);
      if (target.empty() || sentinel::is_named(target, primary.member.id, primary.addresses))
        return primary;
      return fail("the primary of {} is now {}, not {}: another failover came between", name,
                  primary.addresses.peer.text(), target);
    }
    if (shard.epoch == epoch && !shard.successor) {
      return fail("the hand-over of {} was given up, because the replica did not catch up", name);
    }
    std::this_thread::sleep_for(20ms);
  }
  return outcome_unknown(
      fmt::format("{} has no new primary after {} ms", name, to_millis(kFailoverPatience)));
}

}  // namespace picket::cli
