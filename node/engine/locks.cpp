#include "node/engine/locks.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"

namespace picket::node {

void Locks::Holder::claim(const Claim& claim) {
  switch (claim.kind) {
    using enum Claim::Kind;
    case Key:
      locks_.want(*this, locks_.level(claim.db).whole, false);
      return locks_.want(*this, locks_.lock_of(claim.db, claim.key), claim.exclusive);
    case Pattern:
    case Database:
      return locks_.want(*this, locks_.level(claim.db).whole, true);
    case Node:
      for (int db = 0; db < kDatabaseCount; ++db) locks_.want(*this, locks_.level(db).whole, true);
      return;
    case Census:
      for (auto& [name, lock] : locks_.level(kCensuses).keys) {
        if (lock.owner != nullptr) locks_.want(*this, lock, false);
      }
      return;
    case Channel:
      return;
  }
}

void Locks::Holder::hold_up_censuses() {
  locks_.want(*this, locks_.lock_of(kCensuses, NumberText{rank_.second}), true);
}

bool Locks::Holder::has_all() {
  awaits_ = missing_ > 0;
  locks_.waits_ += awaits_ ? 1 : 0;
  return !awaits_;
}

void Locks::Holder::release() {
  if (wanted_.empty()) return;
  for (Lock* lock : std::exchange(wanted_, {})) {
    if (lock->owner == this) lock->owner = nullptr;
    lock->sharers.erase(rank_);
    lock->waiting.erase(rank_);
    if (lock->waiting.empty()) {
      locks_.drop_if_unused(*lock);
    } else if (!std::exchange(lock->is_due, true)) {
      locks_.to_review_.push_back(lock);
    }
  }
  missing_ = key_count_ = 0;
  awaits_ = wounded_ = false;
  locks_.to_tell_.erase(rank_);
  ++locks_.releases_;
  locks_.count_holder(false);
  locks_.host_.request_turn();
}

void Locks::Holder::for_each_claim(VisitClaim visit) const {
  for (const Lock* lock : wanted_) {
    const auto want = lock->waiting.find(rank_);
    const bool exclusive =
        lock->owner == this || (want != lock->waiting.end() && want->second.exclusive);
    if (lock->key == nullptr) {
      if (exclusive) visit({Claim::Kind::Database, lock->db, {}, true});
    } else if (lock->db != kCensuses) {
      visit({Claim::Kind::Key, lock->db, *lock->key, exclusive});
    }
  }
}

bool Locks::stand_in_way(const Claim& claim) const {
  using enum Claim::Kind;
  if (claim.kind == Channel) return false;
  if (claim.kind == Node) {
    return std::ranges::any_of(levels_,
                               [](const auto& at) { return at.second.whole.refuses(true); });
  }
  const auto found = levels_.find(claim.kind == Census ? kCensuses : claim.db);
  if (found == levels_.end()) return false;
  const Level& level = found->second;
  if (claim.kind == Census) return !level.keys.empty();
  if (level.whole.refuses(claim.kind != Key)) return true;
  const Lock* lock = claim.kind == Key ? find(claim.db, claim.key) : nullptr;
  return lock != nullptr && lock->refuses(claim.exclusive);
}

bool Locks::stand_in_way(const Call& call) const {
  bool in_way = false;
  if (any()) for_each_claim(call, [&](const Claim& claim) { in_way |= stand_in_way(claim); });
  return in_way;
}

bool Locks::tell_next() {
  while (!to_review_.empty()) {
    Lock& lock = *to_review_.back();
    to_review_.pop_back();
    lock.is_due = false;
    review(lock);
    drop_if_unused(lock);
  }
  if (to_tell_.empty()) return false;
  Holder& holder = *to_tell_.begin()->second;
  to_tell_.erase(to_tell_.begin());
  if (holder.wounded_) {
    holder.on_wounded();
  } else if (holder.missing_ == 0 && std::exchange(holder.awaits_, false)) {
    holder.on_granted();
  }
  return true;
}

Locks::Level& Locks::level(int db) {
  Level& found = levels_[db];
  found.whole.db = db;
  return found;
}

Locks::Lock& Locks::lock_of(int db, std::string_view key) {
  auto& [name, lock] = *level(db).keys.try_emplace(std::string{key}).first;
  lock.db = db;
  lock.key = &name;
  return lock;
}

const Locks::Lock* Locks::find(int db, std::string_view key) const {
  const auto& keys = levels_.at(db).keys;
  const auto found = keys.find(key);
  return found != keys.end() ? &found->second : nullptr;
}

void Locks::want(Holder& holder, Lock& lock, bool exclusive) {
  const bool shares = lock.sharers.contains(holder.rank_);
  if (lock.owner == &holder || (shares && !exclusive)) return;
  if (!shares && !lock.waiting.contains(holder.rank_)) {
    if (holder.wanted_.empty()) count_holder(true);
    holder.wanted_.push_back(&lock);
    holder.key_count_ += lock.key != nullptr ? 1 : 0;
  }
  if (lock.waiting.empty() && try_to_grant(holder, lock, exclusive)) return;
  const auto [place, is_new] = lock.waiting.try_emplace(holder.rank_, Want{&holder, exclusive});
  place->second.exclusive |= exclusive;
  holder.missing_ += is_new ? 1 : 0;
  review(lock);
}

bool Locks::try_to_grant(Holder& holder, Lock& lock, bool exclusive) {
  const size_t other_sharers = lock.sharers.size() - lock.sharers.count(holder.rank_);
  if (lock.owner != nullptr || (exclusive && other_sharers > 0)) return false;
  if (exclusive) {
    lock.sharers.clear();
    lock.owner = &holder;
  } else {
    lock.sharers.emplace(holder.rank_, &holder);
  }
  return true;
}

void Locks::review(Lock& lock) {
  for (; !lock.waiting.empty(); lock.waiting.erase(lock.waiting.begin())) {
    const auto [holder, exclusive] = lock.waiting.begin()->second;
    if (!try_to_grant(*holder, lock, exclusive)) break;
    if (--holder->missing_ == 0 && holder->awaits_) tell_later(*holder);
  }
  if (lock.waiting.empty()) return;

  const auto& [rank, want] = *lock.waiting.begin();
  const auto wound = [this](Holder& younger) {
    if (!std::exchange(younger.wounded_, true)) tell_later(younger);
  };
  if (lock.owner != nullptr && lock.owner->rank_ > rank) wound(*lock.owner);
  if (!want.exclusive) return;
  for (auto next = lock.sharers.upper_bound(rank); next != lock.sharers.end(); ++next) {
    wound(*next->second);
  }
}

void Locks::tell_later(Holder& holder) {
  to_tell_.emplace(holder.rank_, &holder);
  host_.request_turn();
}

void Locks::drop_if_unused(Lock& lock) {
  if (lock.key == nullptr || lock.is_due || lock.refuses(true) || !lock.waiting.empty()) return;
  auto& keys = levels_.at(lock.db).keys;
  keys.erase(keys.find(*lock.key));
}

void Locks::count_holder(bool comes) {
  comes ? ++holders_ : --holders_;
  if (holders_ == 0) {
    keyspace_.finds_lock = nullptr;
  } else if (comes && holders_ == 1) {
    keyspace_.finds_lock = [this](int db, std::string_view key) {
      return stand_in_way({Claim::Kind::Key, db, key, true});
    };
  }
}

}  // namespace picket::node
