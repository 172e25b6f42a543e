#include "tests/sim/mover.hpp"

#include <algorithm>

#include "tests/sim/cluster.hpp"

namespace picket::sim {

using Phase = node::migration::Sending::Phase;

Mover::Mover(Cluster& cluster, Node& node, Store& store)
    : cluster_(cluster), world_(cluster.world), node_(node), store_(store) {}

void Mover::end_turn(const topology::TopologyPtr& topology, const topology::Shard& shard,
                     bool primary, const repl::Gate& replicated) {
  if (topology_ != topology || duties_.primary != primary) {
    topology_ = topology;
    duties_ = {*topology, shard, primary};
    follow_attempt();
    leftovers_ = duties_.leftovers(arrival_.has_value());
  }
  if (departure_) step_departure(replicated);
  if (arrival_ && arrival_->answer_end && arrival_->receiving.is_ready(replicated)) {
    std::exchange(arrival_->answer_end, nullptr)(true);
  }
  if (departure_ || !leftovers_.empty()) keep_turning();
}

bool Mover::holds(Key key) const {
  if (departure_ && departure_->sending.is_sealed()) {
    return cluster_.is_among(key, departure_->sending.attempt().batch);
  }
  return arrival_ && arrival_->receiving.is_sealed() &&
         cluster_.is_among(key, arrival_->attempt.batch);
}

bool Mover::has_leftovers() const {
  return std::ranges::any_of(store_.entries(), [this](const auto& entry) {
    return entry.second.value != 0 && cluster_.is_among(entry.first, duties_.hidden);
  });
}

void Mover::follow_attempt() {
  if (departure_ && !duties_.sends(departure_->sending.attempt().number)) departure_.reset();
  if (arrival_ && !duties_.receives(arrival_->attempt.number)) arrival_.reset();
  const topology::Move* move = duties_.outgoing;
  if (move == nullptr) return;
  if (!departure_) {
    const Address& target = topology_->primary_of(*topology_->shard(move->target))->addresses.peer;
    departure_ = {node::migration::Sending{*move->attempt}, cluster_.node_at(target)};
  }
  if (move->attempt->handed_off && departure_->sending.on_handed_off()) {
    ask(topology::EndAttempt{move->attempt->number});
  }
}

void Mover::keep_turning() {
  if (std::exchange(timer_set_, true)) return;
  world_.after(world_.between(2ms, 80ms), node_, [this] {
    timer_set_ = false;
    if (departure_ && departure_->request) cluster_.call(node_, *departure_->request);
    if (world_.chance(0.5)) sweep();
    node_.request_turn();
  });
}

void Mover::sweep() {
  // As on a real node, nothing is added to the stream during a hand-over.
  if (node_.core().is_handing_over()) return;
  for (const auto& [key, entry] : store_.entries()) {
    if (entry.value != 0 && cluster_.is_among(key, leftovers_)) store_.set(key, 0);
  }
  leftovers_ = {};
}

// The source.

void Mover::step_departure(const repl::Gate& replicated) {
  auto& [sending, target, sent, awaiting_since, request] = *departure_;
  if (awaiting_since) {
    if (world_.elapsed() - *awaiting_since > cluster_.config.down_after) abandon();
  } else if (sending.phase() == Phase::Opening) {
    call_target([number = sending.attempt().number](Mover& mover, const Answer& answer) {
      answer(mover.begin_import(number));
    });
  } else if (sending.phase() == Phase::Copying) {
    send_changes();
  }
  if (const auto hand_off = sending.hand_off(!awaiting_since, replicated)) ask(*hand_off);
}

void Mover::send_changes() {
  const topology::Attempt& attempt = departure_->sending.attempt();
  std::map<Key, Value> changes;
  for (const auto& [key, entry] : store_.entries()) {
    if (!cluster_.is_among(key, attempt.batch)) continue;
    if (std::exchange(departure_->sent[key], entry.value) != entry.value)
      changes[key] = entry.value;
  }
  const bool last = world_.chance(0.15);
  if (last) departure_->sending.seal(store_.end());
  call_target([number = attempt.number, changes, last](Mover& mover, const Answer& answer) {
    mover.import(number, changes, last, answer);
  });
}

void Mover::call_target(const Command& command) {
  departure_->awaiting_since = world_.elapsed();
  Node& target = *departure_->target;
  // This Mover may be gone before the answer comes, so the callbacks hold only its node.
  const Answer answer = [&world = world_, &source = node_, &target, life = node_.life,
                         number = departure_->sending.attempt().number](bool ok) {
    world.deliver(target, source, [&source, life, number, ok] {
      Mover& mover = source.mover();
      if (source.life == life && mover.duties_.sends(number)) mover.on_answer(ok);
    });
  };
  world_.deliver(node_, target, [&target, command, answer] {
    if (target.core().is_handing_over()) return;
    command(target.mover(), answer);
    target.request_turn();
  });
}

void Mover::on_answer(bool ok) {
  if (!departure_->sending.may_abandon()) return;
  departure_->awaiting_since.reset();
  if (departure_->sending.phase() != Phase::Opening) return ok ? node_.request_turn() : abandon();
  if (ok) departure_->sending.on_begun();
}

void Mover::abandon() {
  departure_->awaiting_since.reset();
  departure_->sending.abandon();
  ask(topology::EndAttempt{departure_->sending.attempt().number});
}

void Mover::ask(topology::Request request) {
  departure_->request = request;
  cluster_.call(node_, std::move(request));
}

// The target.

bool Mover::begin_import(uint64_t attempt) {
  if (arrival_ || !duties_.receives(attempt) || !leftovers_.empty()) return false;
  arrival_ = {*duties_.incoming->attempt};
  return true;
}

void Mover::import(uint64_t attempt, const std::map<Key, Value>& changes, bool last,
                   const Answer& answer) {
  if (!arrival_ || arrival_->attempt.number != attempt) return answer(false);
  for (const auto& [key, value] : changes) {
    // Values travel as commands such as RPUSH, which give rubbish on top of anything else.
    const bool is_new = arrival_->received.insert(key).second;
    const bool fits = is_new == (store_.get(key).value == 0);
    if (!fits) cluster_.promises.report("an import meets leftovers, or has lost a part");
    store_.set(key, value);
  }
  if (!last) return answer(true);
  arrival_->receiving.seal(store_.end());
  arrival_->answer_end = answer;
}

}  // namespace picket::sim
