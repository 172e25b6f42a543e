#pragma once

#include "node/feed/bookmark.hpp"
#include "node/mirror/server.hpp"

namespace picket::node::mirror {

/// One command for the target.
struct Step {
  int db = 0;
  Words words;
  /// Counts the feed's changes, each of which may give several steps. 0: it may be repeated.
  uint64_t number = 0;
};

/// What a target could not hold.
struct Omissions {
  uint64_t count = 0;
  std::string first;

  void add(const Step& step, std::string_view cause);
};

/// How far a mirror has got. The target stores it, so the order of the fields is a format.
struct Position {
  enum class Phase : uint8_t {
    Copying,    ///< The target has no state that the source ever had.
    Following,  ///< It has, unless `applied` is beyond `counted`.
    Opening,    ///< A cut-over has begun.
  };

  [[nodiscard]] std::string encode() const;
  static Result<Position> decode(std::string_view bytes);

  /// Each mirror that takes the target over raises the term.
  uint64_t term = 0;
  uint64_t owner = 0;
  Phase phase = Phase::Copying;
  feed::Bookmark bookmark;
  /// The numbers of the last change before the bookmark, and of the last that the target has.
  uint64_t counted = 0;
  uint64_t applied = 0;
  /// What the change after that comes to, if it was worked out from the target's keys.
  std::vector<Step> intent;
  bool has_deadlines = false;
  bool has_field_deadlines = false;
  uint64_t evictions_at_start = 0;
  Omissions omissions;
};

}  // namespace picket::node::mirror
