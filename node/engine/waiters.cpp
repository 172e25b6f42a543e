#include "node/engine/waiters.hpp"

#include <algorithm>

namespace picket::node {

WaitId Waiters::add(Wait wait) {
  const WaitId id = ++last_id_;
  for (const std::string_view key : wait.keys.args()) {
    by_key_[wait.db][std::string{key}].waits.emplace(need_of(wait), id);
  }
  by_deadline_.emplace(wait.deadline, id);
  if (wait.session != nullptr) by_session_.emplace(wait.session, id);
  waits_.emplace(id, std::move(wait));
  return id;
}

void Waiters::remove(WaitId id) {
  const Wait& wait = waits_.at(id);
  if (wait.wake) end_turn_of(id);
  auto& lines = by_key_[wait.db];
  for (const std::string_view key : wait.keys.args()) {
    const auto line = lines.find(key);
    if (line == lines.end()) continue;  // The command named this key twice.
    line->second.waits.erase({need_of(wait), id});
    if (line->second.waits.empty()) lines.erase(line);
  }
  by_deadline_.erase({wait.deadline, id});
  by_next_look_.erase({wait.next_look, id});
  by_session_.erase(wait.session);
  waits_.erase(id);
}

Waiters::Wait* Waiters::find(WaitId id) {
  const auto found = waits_.find(id);
  return found != waits_.end() ? &found->second : nullptr;
}

std::optional<WaitId> Waiters::wait_of(const Session& session) const {
  const auto found = by_session_.find(&session);
  if (found == by_session_.end()) return std::nullopt;
  return found->second;
}

std::vector<WaitId> Waiters::all() const {
  std::vector<WaitId> ids;
  ids.reserve(by_session_.size());
  for (const auto& [session, id] : by_session_) ids.push_back(id);
  std::ranges::sort(ids);
  return ids;
}

Waiters::Census Waiters::census() const {
  Census census;
  for (const auto& lines : by_key_) {
    census.keys += lines.size();
    // Waits without a need come first in their line.
    for (const auto& [key, line] : lines)
      census.keys_missed_if_lost += line.waits.begin()->first.has_value() ? 0 : 1;
  }
  for (const auto& [id, wait] : waits_)
    census.waits_with_deadline += wait.deadline != Instant::max() ? 1 : 0;
  return census;
}

void Waiters::on_replaced(int db) {
  for (const auto& [key, line] : by_key_[db]) mark_ready(db, key);
}

std::optional<Waiters::ReadyKey> Waiters::take_ready_key() {
  ReadyKey next = std::move(ready_.front());
  ready_.pop_front();
  const auto found = by_key_[next.db].find(next.key);
  if (found == by_key_[next.db].end()) return std::nullopt;
  Line& line = found->second;
  line.ready = false;
  next.after = line.seen_by;
  return line.turn_of == 0 ? std::optional{std::move(next)} : std::nullopt;
}

void Waiters::give_turn(const ReadyKey& key, WaitId id) {
  Line& line = by_key_[key.db].at(key.key);
  line.turn_of = id;
  line.seen_by = line.ready ? 0 : id;
}

void Waiters::end_turn_of(WaitId id) {
  const Wait& wait = waits_.at(id);
  for (const std::string_view key : wait.keys.args()) {
    Line& line = by_key_[wait.db].find(key)->second;
    if (line.turn_of != id) continue;
    line.turn_of = 0;
    if (!std::exchange(line.ready, true)) ready_.push_back({wait.db, std::string{key}});
  }
}

std::optional<WaitId> Waiters::next_in_line(const ReadyKey& key, std::optional<Type> holds,
                                            WaitId after) const {
  const auto line = by_key_[key.db].find(key.key);
  if (line == by_key_[key.db].end()) return std::nullopt;
  std::optional<WaitId> earliest;
  for (const Need need : {holds, Need{}}) {
    const auto next = line->second.waits.upper_bound({need, after});
    if (next == line->second.waits.end() || next->first != need) continue;
    earliest = std::min(next->second, earliest.value_or(next->second));
  }
  return earliest;
}

void Waiters::look_again_at(WaitId id, Instant time) {
  by_next_look_.erase({std::exchange(waits_.at(id).next_look, time), id});
  if (time != Instant::max()) by_next_look_.emplace(time, id);
}

void Waiters::mark_due_looks(Instant now) {
  while (!by_next_look_.empty() && by_next_look_.begin()->first <= now) {
    const WaitId id = by_next_look_.begin()->second;
    look_again_at(id, Instant::max());
    const Wait& wait = waits_.at(id);
    for (const std::string_view key : wait.keys.args()) mark_ready(wait.session->db, key);
  }
}

Instant Waiters::next_deadline() const {
  const auto first = [](const auto& times) {
    return times.empty() ? Instant::max() : times.begin()->first;
  };
  return std::min(first(by_deadline_), first(by_next_look_));
}

std::optional<WaitId> Waiters::overdue(Instant now) const {
  if (by_deadline_.empty() || by_deadline_.begin()->first > now) return std::nullopt;
  return by_deadline_.begin()->second;
}

void Waiters::mark_ready(int db, std::string_view key) {
  const auto line = by_key_[db].find(key);
  if (line == by_key_[db].end()) return;
  line->second.seen_by = 0;
  if (!std::exchange(line->second.ready, true)) ready_.push_back({db, std::string{key}});
}

}  // namespace picket::node
