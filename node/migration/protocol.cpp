#include "node/migration/protocol.hpp"

#include <array>
#include <utility>

#include "common/base/check.hpp"
#include "common/topology/holdings.hpp"

namespace picket::node::migration {

Duties::Duties(const topology::Topology& topology, const topology::Shard& shard, bool is_primary)
    : primary(is_primary), hidden(shard.moved - holdings_of(shard)) {
  if (!primary) return;
  for (const topology::Move& move : topology.moves) {
    if (!move.attempt) continue;
    if (move.source == shard.name) outgoing = &move;
    if (move.target == shard.name && !move.attempt->handed_off) incoming = &move;
  }
}

bool Duties::sends(uint64_t attempt) const {
  return outgoing != nullptr && outgoing->attempt->number == attempt;
}

bool Duties::receives(uint64_t attempt) const {
  return incoming != nullptr && incoming->attempt->number == attempt;
}

topology::Holdings Duties::leftovers(bool importing) const {
  if (!primary) return {};
  if (outgoing != nullptr) return hidden - outgoing->attempt->batch;
  return importing ? hidden - incoming->attempt->batch : hidden;
}

void Sending::seal(repl::Offset end) {
  INVARIANT(phase_ == Phase::Copying);
  phase_ = Phase::Sealed;
  sealed_at_ = end;
}

std::optional<topology::HandOff> Sending::hand_off(bool target_ready,
                                                   const repl::Gate& replicated) {
  // The proxy must find the replies to the batch's last writes on whichever node may succeed this
  // one, and the primary before this one must have stopped answering reads.
  const bool is_safe_here =
      replicated.released >= sealed_at_ && replicated.valid_until != Instant::min();
  if (phase_ != Phase::Sealed || !target_ready || !is_safe_here) return std::nullopt;
  phase_ = Phase::HandingOff;
  return topology::HandOff{attempt_.number, attempt_.source_epoch, attempt_.target_epoch};
}

bool Sending::on_handed_off() { return std::exchange(phase_, Phase::Asking) != Phase::Asking; }

void Sending::abandon() {
  INVARIANT(may_abandon());
  phase_ = Phase::Ending;
}

std::string_view Sending::phase_name() const {
  constexpr std::array kNames{"opening", "copying", "sealed", "handing-off", "asking", "ending"};
  return kNames[static_cast<size_t>(phase_)];
}

bool Sending::is_sealed() const { return phase_ == Phase::Sealed || phase_ == Phase::HandingOff; }

bool Receiving::is_ready(const repl::Gate& replicated) const {
  return sealed_at_ && replicated.released >= *sealed_at_;
}

}  // namespace picket::node::migration
