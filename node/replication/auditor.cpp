#include "node/replication/auditor.hpp"

#include <algorithm>

#include "common/base/log.hpp"

namespace picket::node::repl {

using audit::Survey;

namespace {

bool can_be_audited(const Feed& feed) {
  return feed.phase == Feed::Phase::Streaming && feed.hello->takes_audits;
}

}  // namespace

uint64_t Auditor::verify() {
  verifying_.emplace(Survey::Detail::Names);
  verification_ = {.number = verification_.number + 1};
  for (const auto& [connection, feed] : feeds_.all()) {
    if (can_be_audited(feed)) verification_.replicas[feed.hello->member.id].connection = connection;
  }
  return verification_.number;
}

Instant Auditor::step() {
  if (!collect_verdicts()) return Instant::max();
  if (verifying_) step_verification();
  if (verifying_) return Instant::max();

  const auto any_feed = [this](auto matches) {
    return std::ranges::any_of(feeds_.all(), [&](auto& entry) { return matches(entry.second); });
  };
  if (auto survey = std::exchange(closer_look_, std::nullopt);
      survey && any_feed([](const Feed& feed) { return feed.differs; })) {
    ask(*survey, [](ConnectionId, const Feed& feed) { return feed.differs; });
    return Instant::max();
  }
  feeds_.drop_those_that_differ();

  // One that is catching up would keep the others waiting for its answer.
  const auto is_ready = [](const Feed& feed) { return can_be_audited(feed) && feed.keeping_up; };
  if (local_.options.audit_period == 0s || !any_feed(is_ready)) return Instant::max();
  if (local_.now < next_probe_) return next_probe_;
  next_probe_ = local_.now + local_.options.audit_period;
  if (background_.done()) background_ = Survey{Survey::Detail::Sums};
  ask(background_, [&](ConnectionId, const Feed& feed) { return is_ready(feed); });
  return Instant::max();
}

void Auditor::step_verification() {
  std::set<ConnectionId> connections;
  for (auto& [id, replica] : verification_.replicas) {
    replica.complete = feeds_.all().contains(replica.connection);
    if (replica.complete) connections.insert(replica.connection);
  }
  if (connections.empty() || verifying_->done()) {
    verification_.done = true;
    verifying_.reset();
    return;
  }
  ask(*verifying_,
      [&](ConnectionId connection, const Feed&) { return connections.contains(connection); });
  verification_.keys_seen = verifying_->keys_seen();
}

void Auditor::ask(Survey& survey, FunctionRef<bool(ConnectionId, const Feed&)> is_asked) {
  const audit::Probe probe = survey.next(*local_.copy);
  closer_look_.reset();
  if (probe.rest == audit::Probe::Summed) closer_look_ = Survey::of_names_from(probe);
  const auto question = std::make_shared<const Question>(local_.copy->offset(), probe.encode());
  for (const auto& [connection, feed] : feeds_.all()) {
    if (is_asked(connection, feed)) feeds_.ask(connection, question);
  }
}

bool Auditor::collect_verdicts() {
  bool all_in = true;
  for (const auto& [connection, feed] : feeds_.all()) {
    if (const std::optional<Verdict> verdict = feeds_.take_verdict(connection))
      note(feed, *verdict);
    all_in = all_in && !feed.owes_verdict;
  }
  return all_in;
}

void Auditor::note(const Feed& feed, const Verdict& verdict) {
  if (verdict.differences == 0) return;
  const std::string& id = feed.hello->member.id;
  if (!verifying_) {
    log::error("replica {} differs from this node: {}", id,
               printable(verdict.lines.empty() ? "" : verdict.lines.front()));
    return;
  }
  const auto found = verification_.replicas.find(id);
  if (found == verification_.replicas.end()) return;
  Verification::Replica& replica = found->second;
  replica.differences += verdict.differences;
  for (const std::string& line : verdict.lines) {
    if (replica.lines.size() == Verification::kMostLines) break;
    // Each part of a large value names the same key.
    if (!replica.lines.insert(line).second) --replica.differences;
  }
}

}  // namespace picket::node::repl
