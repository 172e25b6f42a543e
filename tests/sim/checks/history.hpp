#pragma once

#include <deque>
#include <optional>

#include "common/base/time.hpp"
#include "tests/sim/checks/model.hpp"

namespace picket::sim {

/// A command, a transaction or a script, as its client saw it.
struct Operation {
  enum class Outcome : uint8_t {
    Unknown,   ///< It ran once, between `start` and `end`, or not at all.
    Answered,  ///< It ran once.
    Refused,   ///< It did not run.
  };
  static constexpr Duration kOpen = 1000h;

  [[nodiscard]] bool only_reads() const;

  std::vector<Words> commands;
  Duration start{};
  Duration end = kOpen;
  Outcome outcome = Outcome::Unknown;
  std::vector<std::string> replies;  ///< One for each command, if it was answered.
  /// Sent earlier in the same pipeline, so it runs first if it is answered.
  const Operation* follows = nullptr;
  uint16_t port = 0;  ///< To which it was sent.
};

/// All operations on a group of keys that no other operation touches, in the order of their starts.
using History = std::deque<Operation>;

/// Searches for an order of the operations, each at an instant between its start and its end, in
/// which the model gives the same replies. Fails, with the point at which every order breaks down,
/// if there is none.
///
/// The work grows steeply with the number of writes that are open at one time.
Status check_linearizable(const History& history, Evictable evictable = Evictable::None);

}  // namespace picket::sim
