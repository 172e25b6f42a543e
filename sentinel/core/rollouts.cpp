#include "sentinel/core/rollouts.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace picket::sentinel {

using namespace topology;

namespace {

constexpr Duration kFirstRolloutPause = 2ms;
constexpr Duration kLongestRolloutPause = 100ms;
constexpr size_t kMostProcessesNamed = 3;

struct Adopting {
  std::string_view role;
  Address address;
  Adoption adoption;
};

std::vector<Adopting> reachable(const Topology& topology, const Adoption& own, const View& view) {
  std::vector<Adopting> all{{"sentinel", view.own_addresses.peer, own}};
  for (const auto& [id, peer] : view.roster.peers()) {
    if (peer.up && topology.voter(id) != nullptr)
      all.push_back({"sentinel", peer.addresses.peer, peer.adoption});
  }
  for (const auto& [id, target] : view.detector.targets()) {
    if (target.down) continue;
    all.push_back({target.member.incarnation == 0 ? "proxy" : "node", target.address,
                   target.report ? target.report->adoption : Adoption{}});
  }
  return all;
}

std::string describe_shortfall(const std::vector<Adopting>& processes, uint64_t version) {
  std::vector<std::string> parts;
  for (const auto& [role, address, adoption] : processes) {
    const bool is_late = adoption.version < version;
    if (!is_late && adoption.failure.empty()) continue;
    parts.push_back(fmt::format("the {} {} {}", role, address.text(),
                                is_late ? "has not applied it yet" : adoption.failure));
  }
  if (const size_t count = parts.size(); count > kMostProcessesNamed) {
    parts.resize(kMostProcessesNamed);
    parts.push_back(fmt::format("picket status names {} more", count - kMostProcessesNamed));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace

void Rollouts::add(PendingRequests::Answered answered, uint64_t version, Instant now) {
  const auto is_copy = [&](const Held& other) {
    return other.answered.origin == answered.origin &&
           other.answered.answer.id == answered.answer.id;
  };
  if (held_.size() == PendingRequests::kMaxPending || std::ranges::any_of(held_, is_copy)) return;
  held_.push_back({std::move(answered), version, now + kPatience});
  pause_ = kFirstRolloutPause;
  next_look_ = now + pause_;
}

Rollouts::Progress Rollouts::step(const Topology& topology, const Adoption& own, const View& view) {
  if (view.now < next_tick()) return {};
  next_look_ = view.now + pause_;
  pause_ = std::min(pause_ * 3 / 2, kLongestRolloutPause);

  Progress progress;
  const std::vector<Adopting> processes = reachable(topology, own, view);
  uint64_t adopted_by_all = UINT64_MAX;
  for (const Adopting& process : processes) {
    adopted_by_all = std::min(adopted_by_all, process.adoption.version);
    if (process.role != "sentinel" && process.adoption.version < held_.back().version)
      progress.to_ping.push_back(process.address);
  }
  for (Held& held : std::exchange(held_, {})) {
    if (adopted_by_all < held.version && view.now < held.deadline) {
      held_.push_back(std::move(held));
      continue;
    }
    held.answered.answer.reply.text = describe_shortfall(processes, held.version);
    progress.finished.push_back(std::move(held.answered));
  }
  return progress;
}

}  // namespace picket::sentinel
