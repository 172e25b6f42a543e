#include "node/feed/merger.hpp"

namespace picket::node::feed {

Merger::Merger(Bookmark from)
    : cluster_(std::move(from.cluster)),
      time_(from.time),
      decided_(from.decided.begin(), from.decided.end()) {
  for (Place& place : from.places) follow(std::move(place));
  for (const Promise& promise : from.promises) promises_[{promise.id, promise.shard}] = promise;
}

Status Merger::add_ledger(const std::string& shard, std::string_view saved) {
  for (const txn::Record& record : TRY(txn::parse_records(saved))) {
    if (const auto* prepared = std::get_if<txn::Prepared>(&record)) TRY(note(shard, *prepared));
    if (const auto* decided = std::get_if<txn::Decided>(&record)) decided_.insert(decided->id);
  }
  return {};
}

Status Merger::note(const std::string& shard, const txn::Prepared& prepared) {
  promises_[{prepared.id, shard}] = {prepared.id, shard, TRY(Track::changes_in(prepared.effects))};
  return {};
}

Track* Merger::track(const std::string& shard) {
  const auto found = tracks_.find(shard);
  return found != tracks_.end() && !retired_.contains(shard) ? &found->second : nullptr;
}

void Merger::follow(Place start) {
  const std::string shard = start.shard;
  retired_.erase(shard);
  tracks_.insert_or_assign(shard, Track{std::move(start)});
}

Status Merger::retire(const std::string& shard) {
  if (!tracks_.at(shard).received().is_spare)
    return fail("{} has left the cluster before all of its writes were read", shard);
  retired_.insert(shard);
  return {};
}

std::vector<std::string> Merger::followed() const {
  std::vector<std::string> names;
  for (const auto& [name, track] : tracks_) {
    if (!retired_.contains(name)) names.push_back(name);
  }
  return names;
}

Time Merger::limit() const {
  Time limit = latest_time();
  for (const auto& [name, track] : tracks_) {
    if (!retired_.contains(name)) limit = std::min(limit, track.frontier());
  }
  return limit;
}

Time Merger::latest_time() const {
  Time latest = 0;
  for (const auto& [name, track] : tracks_) latest = std::max(latest, track.frontier());
  return latest;
}

Merger::Tracks::iterator Merger::earliest(Time limit) {
  auto first = tracks_.end();
  for (auto it = tracks_.begin(); it != tracks_.end(); ++it) {
    const Track::Moment* next = it->second.next();
    if (next == nullptr || next->end.time > limit) continue;
    if (first == tracks_.end() || next->end.time < first->second.next()->end.time) first = it;
  }
  return first;
}

Result<std::string> Merger::take(size_t bytes) {
  std::string text;
  std::string changes;
  const auto add_at = [&](Time time) {
    time_ = std::max(time_, time);
    if (changes.empty()) return;
    Changes::add_time(time_, text);
    text += changes;
    changes.clear();
  };
  const auto was_decided = [this](const txn::Id& id) { return decided_.contains(id); };
  keep_promises(was_decided, changes);
  add_at(time_);

  const Time end = limit();
  for (auto first = earliest(end); first != tracks_.end(); first = earliest(end)) {
    auto& [shard, track] = *first;
    if (text.size() >= bytes && track.next()->end.time > time_) return text;
    if (Status whole = check_hand_offs(*track.next()); !whole)
      return text.empty() ? Result<std::string>{whole.take_error()} : text;
    Track::Moment moment = track.take();
    for (Track::Piece& piece : moment.pieces) TRY(pass_on(shard, std::move(piece), changes));
    if (!decided_.empty()) keep_promises(was_decided, changes);
    add_at(moment.end.time);
  }
  add_at(end);
  std::erase_if(retired_, [this](const std::string& shard) {
    if (tracks_.at(shard).frontier() > time_) return false;
    std::erase_if(promises_, [&](const auto& entry) { return entry.second.shard == shard; });
    return tracks_.erase(shard) > 0;
  });
  return text;
}

Status Merger::check_hand_offs(const Track::Moment& moment) const {
  for (const Track::Piece& piece : moment.pieces) {
    if (piece.leaving_for.empty()) continue;
    const auto target = tracks_.find(piece.leaving_for);
    if (target == tracks_.end() || target->second.received().since > moment.end.time)
      return fail("keys have moved to {}, whose writes were not read", piece.leaving_for);
  }
  return {};
}

Status Merger::pass_on(const std::string& shard, Track::Piece piece, std::string& out) {
  const txn::Record* record = piece.record ? &*piece.record : nullptr;
  if (const auto* finished = std::get_if<txn::Finished>(record)) {
    const auto promise = promises_.extract({finished->id, shard});
    if (promise && promise.mapped().is_in_feed) return {};
  }
  out += piece.changes;
  if (const auto* prepared = std::get_if<txn::Prepared>(record)) return note(shard, *prepared);
  if (const auto* decided = std::get_if<txn::Decided>(record))
    keep_promises([decided](const txn::Id& id) { return id == decided->id; }, out);
  if (const auto* forgotten = std::get_if<txn::Forgotten>(record)) {
    for (const txn::Id& id : forgotten->ids) decided_.erase(id);
  }
  return {};
}

void Merger::keep_promises(FunctionRef<bool(const txn::Id&)> is_decided, std::string& out) {
  for (auto& [name, promise] : promises_) {
    if (promise.is_in_feed || !is_decided(promise.id)) continue;
    out += std::exchange(promise.changes, {});
    promise.is_in_feed = true;
  }
}

Bookmark Merger::bookmark() const {
  Bookmark bookmark{
      .cluster = cluster_, .time = time_, .decided = {decided_.begin(), decided_.end()}};
  for (const auto& [name, track] : tracks_) bookmark.places.push_back(track.taken());
  for (const auto& [name, promise] : promises_) bookmark.promises.push_back(promise);
  return bookmark;
}

}  // namespace picket::node::feed
