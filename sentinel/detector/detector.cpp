#include "sentinel/detector/detector.hpp"

#include <algorithm>

#include "common/base/log.hpp"

namespace picket::sentinel {

using namespace topology;

/// Gossip is repeated several times within this many detection times.
constexpr int kBallotLifetime = 2;
constexpr Instant kAtOnce = Instant::min();

void Detector::set_limits(Limits limits) {
  limits_ = limits;
  judge_at_ = kAtOnce;
}

std::vector<Address> Detector::watch(TopologyPtr topology, Instant now) {
  topology_ = std::move(topology);
  auto before = std::exchange(targets_, {});
  places_.clear();
  judge_at_ = kAtOnce;
  std::vector<Address> fresh;
  const auto add = [&](const Member& member, const Address& address) {
    places_[address].push_back(member.id);
    Target& target = targets_[member.id] = std::move(before[member.id]);
    if (target.member == member && target.address == address) return;
    // The verdicts stay, so that judge() reports their end.
    target = {member, address, now, now, {}, false, target.down, target.agreed_down};
    target.down_since = target.agreed_down_since = now;
    fresh.push_back(address);
  };
  for (const NodeRecord& node : topology_->nodes) {
    if (!node.lost) add(node.member, node.addresses.peer);
  }
  for (const NodeRecord& spare : topology_->spares) add(spare.member, spare.addresses.peer);
  for (const ProxyRecord& proxy : topology_->proxies) add({proxy.id, 0}, proxy.addresses.peer);
  return fresh;
}

std::span<const std::string> Detector::ids_at(const Address& address) const {
  const auto place = places_.find(address);
  if (place == places_.end()) return {};
  return place->second;
}

bool Detector::on_report(const Address& from, const Report& report, Instant now) {
  bool news = false;
  for (const std::string& id : ids_at(from)) {
    Target& target = targets_.at(id);
    const bool foreign = !report.cluster_id.empty() && report.cluster_id != topology_->cluster_id;
    if (foreign && target.impostor != report.cluster_id) {
      log::warning("Refusing the process at {}: it belongs to cluster {}, not {}", from.text(),
                   report.cluster_id, topology_->cluster_id);
      target.impostor = report.cluster_id;
    }
    if (foreign || report.member.id != id || report.member > target.member) {
      target.gone = true;
    } else if (report.member == target.member) {
      news = !target.ready() && !report.loading;
      target.report = report;
      target.last_answer = now;
      target.gone = false;
    }
    if (seems_down(target, now) != target.down) judge_at_ = kAtOnce;
  }
  return news;
}

void Detector::on_refused(const Address& address) {
  for (const std::string& id : ids_at(address)) {
    if (!std::exchange(targets_.at(id).gone, true)) judge_at_ = kAtOnce;
  }
}

void Detector::on_votes(const std::string& sentinel, const std::vector<Member>& down, Instant now) {
  ballots_[sentinel] = {{down.begin(), down.end()}, now + kBallotLifetime * limits_.down_after};
  judge_at_ = kAtOnce;
}

void Detector::restart_timers(Instant now) {
  for (auto& [id, target] : targets_) {
    if (!target.down) target.last_answer = now;
  }
}

size_t Detector::quorum() const {
  const size_t voters = topology_ ? topology_->voters.size() : 1;
  return limits_.quorum == 0 ? voters / 2 + 1 : std::min(limits_.quorum, voters);
}

std::vector<std::string> Detector::votes_against(const Target& target) const {
  const auto votes_down = [&](const Voter& voter) {
    if (voter.id == self_) return target.down;
    const auto ballot = ballots_.find(voter.id);
    return ballot != ballots_.end() && ballot->second.down.contains(target.member);
  };
  std::vector<std::string> ids;
  for (const Voter& voter : topology_->voters) {
    if (votes_down(voter)) ids.push_back(voter.id);
  }
  return ids;
}

bool Detector::seems_down(const Target& target, Instant now) const {
  const bool silent = now - target.last_answer >= limits_.down_after;
  const bool hung =
      target.report && !target.report->loading && target.report->stalled >= limits_.stall_after;
  return target.gone || silent || hung;
}

bool Detector::has_quorum(const Target& target) const {
  return votes_against(target).size() >= quorum();
}

std::vector<Detector::Change> Detector::judge(Instant now) {
  if (now < judge_at_) return {};
  judge_at_ = Instant::max();
  std::erase_if(ballots_, [&](const auto& entry) {
    return entry.second.down.empty() || now >= entry.second.expires;
  });
  for (const auto& [id, ballot] : ballots_) judge_at_ = std::min(judge_at_, ballot.expires);
  std::vector<Change> changes;
  for (auto& [id, target] : targets_) {
    const bool down = seems_down(target, now);
    if (!down) judge_at_ = std::min(judge_at_, target.last_answer + limits_.down_after);
    if (down && !target.down) target.down_since = now;
    if (std::exchange(target.down, down) != down) changes.push_back({id, false, down});
    const bool agreed = (down || !ballots_.empty()) && has_quorum(target);
    if (agreed && !target.agreed_down) target.agreed_down_since = now;
    if (std::exchange(target.agreed_down, agreed) != agreed) changes.push_back({id, true, agreed});
  }
  return changes;
}

std::vector<Member> Detector::votes() const {
  std::vector<Member> down;
  for (const auto& [id, target] : targets_) {
    if (target.down) down.push_back(target.member);
  }
  return down;
}

const Detector::Target* Detector::find(std::string_view id) const {
  const auto found = targets_.find(id);
  return found == targets_.end() ? nullptr : &found->second;
}

}  // namespace picket::sentinel
