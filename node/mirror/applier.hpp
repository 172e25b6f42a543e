#pragma once

#include "node/feed/changes.hpp"
#include "node/mirror/target.hpp"
#include "node/store/entry.hpp"

namespace picket::node::mirror {

/// Writes keys and changes to a target, and keeps the position there up to date.
///
/// Invariant: from one bookmark the changes always get the same numbers, so those that the target
/// has already are passed over.
class Applier {
 public:
  Applier(Target& target, Position& position, const io::Clock& clock)
      : target_(target), position_(position), clock_(clock), number_(position.counted) {}

  /// Removes every key and library, and has the numbers go on beyond any that were ever used.
  Status start_afresh();
  Status add_key(int db, const Entry& entry);
  Status add_library(const std::string& code);
  Status add_changes(std::string_view changes);
  /// Writes what has been added, which ends at `bookmark`.
  Status finish(feed::Bookmark bookmark);

 private:
  Status add(const feed::Change& change);
  Status add_across_slots(const Step& step);
  Status erase(const topology::Holdings& flushed);
  /// Writes the steps that wait, after which the target has the changes up to `number`.
  Status write_up_to(uint64_t number);

  Target& target_;
  Position& position_;
  const io::Clock& clock_;
  uint64_t number_;
  std::vector<Step> steps_;
  size_t key_bytes_ = 0;
};

}  // namespace picket::node::mirror
