#include "tests/sim/checks/history.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/ranges.h>

#include "common/base/random.hpp"

namespace picket::sim {
namespace {

using enum Operation::Outcome;

constexpr size_t kMostStates = 300'000;

std::string describe(const Operation& operation) {
  std::vector<std::string> commands;
  for (const Words& words : operation.commands) {
    commands.push_back(fmt::format("{:.20}", fmt::join(words, " ")));
  }
  return fmt::format("{} to {} us at {}: {} -> {:.300}", to_micros(operation.start),
                     to_micros(operation.end), operation.port, fmt::join(commands, "; "),
                     operation.outcome == Answered
                         ? fmt::to_string(fmt::join(operation.replies, "; "))
                         : "unknown");
}

/// Wing and Gong's depth-first search, which remembers the states that led nowhere, as Lowe's does.
class Search {
 public:
  Search(const History& history, Evictable evictable) : evictable_(evictable) {
    for (const Operation& operation : history) {
      if (operation.outcome == Answered ||
          (operation.outcome == Unknown && !operation.only_reads())) {
        entries_.push_back({&operation, marks_.next()});
      }
    }
  }

  Status run() {
    if (explore({}, 0)) return {};
    const Operation& culprit = *entries_[furthest_].operation;
    std::string report = fmt::format(
        "{} explains this reply:\n  {}\nThe keys may have held {}. Around it ran:",
        tried_.size() > kMostStates ? "no order that was tried" : "no order of the operations",
        describe(culprit), furthest_state_.describe());
    constexpr size_t kShownBefore = 12;
    for (size_t index = 0; index < entries_.size(); ++index) {
      const Operation& other = *entries_[index].operation;
      const bool is_near = index + kShownBefore >= furthest_ || other.end >= culprit.start;
      if (is_near && other.start <= culprit.end) report += "\n  " + describe(other);
    }
    return fail(report);
  }

 private:
  struct Entry {
    const Operation* operation = nullptr;
    uint64_t mark = 0;  ///< Random, so that the marks of a set of entries add up to its name.
    bool placed = false;
  };

  /// Whether the entries that are not placed yet, of which none is before `first`, can follow.
  bool explore(const Model& state, size_t first) {
    while (first < entries_.size() && entries_[first].placed) ++first;
    if (first == entries_.size()) return true;
    const uint64_t fingerprint = state.fingerprint();
    if (tried_.size() > kMostStates || !tried_.insert(placed_marks_ ^ fingerprint).second) {
      return false;
    }

    const std::vector<size_t> ready = find_ready(first);
    const size_t due = ready.front();
    note_progress(due, state);
    // A read that fits here loses nothing by being placed here.
    for (const size_t index : ready) {
      const Operation& operation = *entries_[index].operation;
      const auto is_unchanged = [&](const Model& next) {
        return next.fingerprint() == fingerprint;
      };
      if (operation.only_reads() && any_result(state, operation, is_unchanged)) {
        return place(index, state, first);
      }
    }
    if (entries_[due].operation->outcome == Unknown && place(due, state, first)) return true;
    for (const Operation::Outcome outcome : {Answered, Unknown}) {
      for (const size_t index : ready) {
        const Operation& operation = *entries_[index].operation;
        const auto goes_on = [&](const Model& next) { return place(index, next, first); };
        if (operation.outcome == outcome && any_result(state, operation, goes_on)) return true;
      }
    }
    return false;
  }

  void note_progress(size_t due, const Model& state) {
    const Operation& operation = *entries_[due].operation;
    if (operation.outcome != Answered || operation.end <= furthest_end_) return;
    furthest_ = due;
    furthest_end_ = operation.end;
    furthest_state_ = state;
  }

  /// The entries that may come next, by their ends.
  [[nodiscard]] std::vector<size_t> find_ready(size_t first) const {
    std::vector<size_t> ready;
    Duration first_end = Duration::max();
    for (size_t index = first; index < entries_.size(); ++index) {
      const Operation& operation = *entries_[index].operation;
      if (operation.start > first_end) break;
      if (entries_[index].placed) continue;
      first_end = std::min(first_end, operation.end);
      if (!waits_for_pipeline(index, first)) ready.push_back(index);
    }
    std::ranges::stable_sort(ready, {},
                             [&](size_t index) { return entries_[index].operation->end; });
    return ready;
  }

  [[nodiscard]] bool waits_for_pipeline(size_t index, size_t first) const {
    const Operation* earlier = entries_[index].operation->follows;
    if (earlier == nullptr || earlier->outcome != Answered) return false;
    while (index > first && entries_[index].operation != earlier) --index;
    return entries_[index].operation == earlier && !entries_[index].placed;
  }

  bool place(size_t index, const Model& state, size_t first) {
    Entry& entry = entries_[index];
    entry.placed = true;
    placed_marks_ += entry.mark;
    if (explore(state, first)) return true;
    placed_marks_ -= entry.mark;
    return entry.placed = false;
  }

  /// Whether `accept` takes any state that `operation` may leave behind, given its replies.
  bool any_result(const Model& state, const Operation& operation,
                  FunctionRef<bool(const Model&)> accept) const {
    const Window when{to_millis(operation.start), to_millis(operation.end)};
    return state.any_future(operation.commands, when, evictable_, [&](Model future) {
      return run_from(0, std::move(future), operation, when, accept);
    });
  }

  static bool run_from(size_t index, Model state, const Operation& operation, Window when,
                       FunctionRef<bool(const Model&)> accept) {
    if (index == operation.commands.size()) return accept(state);
    const Words& command = operation.commands[index];
    const auto fits = [&](Model next, size_t choice) {
      const std::string reply = next.run(command, when, choice);
      return (operation.outcome == Unknown || reply == operation.replies[index]) &&
             run_from(index + 1, std::move(next), operation, when, accept);
    };
    for (size_t choice = 1; Model::leaves_a_choice(command) && choice < Model::kChoices; ++choice) {
      if (fits(state, choice)) return true;
    }
    return fits(std::move(state), 0);
  }

  const Evictable evictable_;
  Random marks_{1};
  std::vector<Entry> entries_;
  uint64_t placed_marks_ = 0;
  std::unordered_set<uint64_t> tried_;
  /// The last answered entry that was ever due, and a state in which it was.
  size_t furthest_ = 0;
  Duration furthest_end_ = Duration::min();
  Model furthest_state_;
};

}  // namespace

bool Operation::only_reads() const { return std::ranges::all_of(commands, Model::only_reads); }

Status check_linearizable(const History& history, Evictable evictable) {
  return Search{history, evictable}.run();
}

}  // namespace picket::sim
