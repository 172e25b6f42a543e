#include "node/mirror/applier.hpp"

#include "common/base/numbers.hpp"
#include "common/topology/holdings.hpp"
#include "node/feed/standby.hpp"
#include "node/mirror/translation.hpp"

namespace picket::node::mirror {

Status Applier::start_afresh() {
  // Marks may be ahead of the position, by as much as one batch.
  constexpr uint64_t kBeyondAnyBatch = uint64_t{1} << 32;
  number_ = std::max<uint64_t>(position_.applied + kBeyondAnyBatch, to_micros(clock_.unix_time()));
  position_ = {.term = position_.term,
               .owner = position_.owner,
               .bookmark = {.cluster = position_.bookmark.cluster},
               .counted = number_,
               .evictions_at_start = TRY(target_.evictions())};
  TRY(write_up_to(number_));
  topology::Holdings everything{.slots = {{0, kSlotCount - 1}}};
  for (uint32_t db = 1; db < kDatabaseCount; ++db) everything.databases.push_back(db);
  TRY(erase(everything));
  return target_.broadcast({0, {"FUNCTION", "FLUSH"}}, position_.omissions);
}

Status Applier::add_key(int db, const Entry& entry) {
  constexpr size_t kMostKeys = 2000;
  constexpr size_t kMostKeyBytes = 1 << 20;
  if (feed::is_mirrors_own(db, entry.key())) return {};
  const Step& step = steps_.emplace_back(Step{db, copy_of(entry, target_, position_), ++number_});
  for (const std::string& word : step.words) key_bytes_ += word.size();
  return steps_.size() >= kMostKeys || key_bytes_ >= kMostKeyBytes ? write_up_to(number_)
                                                                   : Status{};
}

Status Applier::add_library(const std::string& code) {
  return target_.broadcast({0, {"FUNCTION", "LOAD", "REPLACE", code}}, position_.omissions);
}

Status Applier::add_changes(std::string_view changes) {
  return feed::for_each_change(changes, [this](const feed::Change& change) { return add(change); });
}

Status Applier::add(const feed::Change& change) {
  // These two get no number, since a new shard may be read from an earlier or a later point.
  if (change.flushed && change.flushed->empty()) return {};
  if (change.command.root().name == "function") {
    if (number_ < position_.applied) return {};
    return target_.broadcast({0, {change.words.begin(), change.words.end()}}, position_.omissions);
  }
  if (++number_ <= position_.applied) return {};
  if (change.flushed) {
    TRY(write_up_to(number_ - 1));
    TRY(erase(*change.flushed));
    return write_up_to(number_);
  }
  for (Words& words : TRY(translate(change, target_, position_))) {
    Step step{change.db, std::move(words), number_};
    if (target_.is_cluster() && step.db == 0 && crosses_slots(step.words))
      return add_across_slots(step);
    steps_.push_back(std::move(step));
  }
  // The position must not travel to the other database.
  if (change.command.name == "swapdb" && !target_.is_cluster()) {
    for (const std::string_view db : change.words.subspan(1)) {
      steps_.push_back({static_cast<int>(to_integer(db).value_or(0)),
                        {"UNLINK", std::string{feed::kMirrorKey}},
                        number_});
    }
  }
  return {};
}

Status Applier::add_across_slots(const Step& step) {
  if (position_.intent.empty() || position_.intent.front().number != step.number) {
    TRY(write_up_to(step.number - 1));
    position_.intent = TRY(work_out(step, target_, clock_, position_.omissions));
    TRY(write_up_to(step.number - 1));
  }
  steps_ = std::exchange(position_.intent, {});
  return write_up_to(step.number);
}

/// A shard's flush concerns only its own slots, which no command of the target can name.
Status Applier::erase(const topology::Holdings& flushed) {
  for (const int db : TRY(target_.databases_in_use())) {
    if (db == 0 ? flushed.slots.empty() : !contains(flushed, db, 0)) continue;
    TRY(target_.scan(db, "", [&](Server& /*server*/, Words& keys) {
      std::vector<Step> steps;
      for (std::string& key : keys) {
        if (contains(flushed, db, slot_of(key))) steps.push_back({db, {"UNLINK", std::move(key)}});
      }
      return steps.empty() ? Status{} : target_.commit(std::move(steps), position_);
    }));
  }
  return {};
}

Status Applier::write_up_to(uint64_t number) {
  position_.applied = std::max(position_.applied, number);
  key_bytes_ = 0;
  return target_.commit(std::exchange(steps_, {}), position_);
}

Status Applier::finish(feed::Bookmark bookmark) {
  position_.bookmark = std::move(bookmark);
  position_.counted = number_;
  return write_up_to(number_);
}

}  // namespace picket::node::mirror
