#include "sentinel/planner/moves.hpp"

#include <algorithm>
#include <set>

#include "common/base/text.hpp"
#include "common/topology/holdings.hpp"
#include "sentinel/planner/promotion.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

constexpr size_t kMaxFailureBytes = 1024;

Outcome compare_orders(const Topology& draft, uint64_t order) {
  if (order > draft.move_orders) return Outcome::Unanswered;
  return order == draft.move_orders ? Outcome::Done : Outcome::Stale;
}

Status add_transfer(std::vector<Move>& moves, const Transfer& transfer, const Topology& draft) {
  TRY(validate(transfer.holdings));
  const uint32_t count = draft.database_count();
  if (!transfer.holdings.databases.empty() && transfer.holdings.databases.back() >= count)
    return fail("the cluster's databases are 0 to {}", count - 1);
  const Shard* target = draft.shard(transfer.target);
  if (!target) {
    return fail("there is no shard {}; start a node with that --shard first",
                quote(transfer.target));
  }
  Holdings wanted = transfer.holdings;
  for (const Move& move : moves) {
    const Holdings shared = wanted & move.remaining;
    if (!shared.empty() && move.target != target->name) {
      return fail("a move to {} is under way for {}; wait for it, or run picket move --cancel",
                  move.target, describe(shared));
    }
    wanted = wanted - shared;
  }
  for (const Shard& source : draft.shards) {
    const Holdings part = wanted & holdings_of(source);
    if (&source != target && !part.empty()) moves.push_back({source.name, target->name, part});
  }
  if (moves.size() > kMaxMoves) return fail("at most {} moves can wait at once", kMaxMoves);
  return {};
}

Move* find_attempt(Topology& draft, uint64_t number) {
  const auto found = std::ranges::find_if(draft.moves, [&](const Move& move) {
    return move.attempt && move.attempt->number == number;
  });
  return found == draft.moves.end() ? nullptr : &*found;
}

/// A leader that has not heard of the attempt yet has been replaced.
Outcome missing_attempt(const Topology& draft, uint64_t number) {
  return number > draft.last_attempt ? Outcome::Unanswered : Outcome::Stale;
}

bool can_go_on(const Topology& draft, const Move& move, const View& view) {
  const Shard& source = *draft.shard(move.source);
  const Shard& target = *draft.shard(move.target);
  return source.epoch == move.attempt->source_epoch && !needs_primary(draft, source, view) &&
         target.epoch == move.attempt->target_epoch && !needs_primary(draft, target, view);
}

bool can_take_part(const Topology& draft, const Shard& shard, const View& view) {
  return !needs_primary(draft, shard, view) && !shard.successor && view.report(*shard.primary);
}

void begin_attempt(Topology& draft, Move& move) {
  Shard& source = *draft.shard(move.source);
  Shard& target = *draft.shard(move.target);
  Holdings batch = first_slots(move.remaining, kBatchSlots);
  if (batch.empty()) batch.databases = {move.remaining.databases.front()};
  for (Shard* shard : {&source, &target}) {
    shard->moved = shard->moved + batch;
    ++shard->revision;
  }
  move.attempt = {++draft.last_attempt, batch, source.epoch, target.epoch};
}

}  // namespace

Result<Outcome> start_moves(Topology& draft, const StartMoves& request) {
  if (const Outcome outcome = compare_orders(draft, request.order); outcome != Outcome::Done)
    return outcome;
  std::vector<Move> moves = draft.moves;
  for (const Transfer& transfer : request.transfers) TRY(add_transfer(moves, transfer, draft));
  draft.moves = std::move(moves);
  draft.move_failure.clear();
  ++draft.move_orders;
  return Outcome::Done;
}

Outcome cancel_moves(Topology& draft, const CancelMoves& request) {
  if (const Outcome outcome = compare_orders(draft, request.order); outcome != Outcome::Done)
    return outcome;
  draft.move_failure = draft.moves.empty() ? "" : "the moves were cancelled";
  draft.moves.clear();
  ++draft.move_orders;
  return Outcome::Done;
}

Outcome hand_off(Topology& draft, const HandOff& request) {
  Move* move = find_attempt(draft, request.attempt);
  if (!move) return missing_attempt(draft, request.attempt);
  // Earlier requests in this draft may have promoted a node, or removed a shard.
  Shard* source = draft.shard(move->source);
  Shard* target = draft.shard(move->target);
  if (move->attempt->handed_off || !source || source->epoch != request.source_epoch || !target ||
      !target->primary || target->epoch != request.target_epoch)
    return Outcome::Stale;
  change_owner(move->attempt->batch, *source, *target);
  move->remaining = move->remaining - move->attempt->batch;
  move->attempt->handed_off = true;
  ++source->revision;
  ++target->revision;
  ++draft.slots_version;
  return Outcome::Done;
}

Outcome end_attempt(Topology& draft, const EndAttempt& request) {
  Move* move = find_attempt(draft, request.attempt);
  if (!move) return missing_attempt(draft, request.attempt);
  if (!request.failure.empty() && !move->attempt->handed_off) {
    draft.move_failure = fmt::format("the move from {} to {} was given up: {}", move->source,
                                     move->target, request.failure.substr(0, kMaxFailureBytes));
    move->remaining = {};
  }
  move->attempt.reset();
  return Outcome::Done;
}

void plan_moves(Topology& draft, const View& view) {
  std::erase_if(draft.moves, [&](const Move& move) {
    return !draft.shard(move.source) || !draft.shard(move.target);
  });
  std::set<std::string> occupied;
  for (Move& move : draft.moves) {
    if (move.attempt && !can_go_on(draft, move, view)) move.attempt.reset();
    if (move.attempt) occupied.insert({move.source, move.target});
  }
  std::erase_if(draft.moves,
                [](const Move& move) { return move.remaining.empty() && !move.attempt; });
  for (Move& move : draft.moves) {
    const auto is_free = [&](const std::string& name) {
      return !occupied.contains(name) && can_take_part(draft, *draft.shard(name), view);
    };
    if (!is_free(move.source) || !is_free(move.target)) continue;
    begin_attempt(draft, move);
    occupied.insert({move.source, move.target});
  }
}

}  // namespace picket::sentinel
