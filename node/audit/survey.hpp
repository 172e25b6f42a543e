#pragma once

#include <deque>

#include "node/audit/copy.hpp"
#include "node/audit/probe.hpp"

namespace picket::node::audit {

/// A primary's one pass over all of its data, as a series of probes. The data may change between
/// two of them. Keyspace thread only.
///
/// Invariant: the probes so far cover every slot's count of keys, and every key and element that
/// stayed in place meanwhile, up to where the survey stands.
class Survey {
 public:
  enum class Detail : uint8_t {
    Sums,   ///< One digest for a run of slots: next to nothing is sent.
    Names,  ///< One for each key.
  };

  explicit Survey(Detail detail) : detail_(detail) {}
  /// A closer look at the slots of a probe that a replica disagreed with.
  static Survey of_names_from(const Probe& probe);

  /// Takes about kProbeBudget of work. The survey must not be done().
  Probe next(const Copy& copy);

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] uint64_t keys_seen() const { return keys_seen_; }

 private:
  /// A value that did not fit the probe that met it.
  struct Large {
    std::string key;
    DigestPlace place;
    /// So that a list or a stream that grows faster than it is read does not hold the survey up.
    uint64_t elements_left = 0;
  };

  void add_whole_slots(const Dataset& data, Probe& probe);
  void add_part_of_slot(const Table<Entry>& slot, Probe& probe);
  void add_key(const Entry& entry, Probe& probe);
  void add_part_of_value(const Dataset& data, Probe& probe);
  [[nodiscard]] uint64_t budget_left() const {
    return kProbeBudget - std::min(work_, kProbeBudget);
  }

  Detail detail_;
  bool done_ = false;
  int db_ = 0;
  size_t slot_ = 0;
  TableCursor cursor_ = 0;
  /// No longer than one probe's keys, since it is emptied before the walk goes on.
  std::deque<Large> large_;
  uint64_t keys_seen_ = 0;
  /// Spent on the probe that is being made.
  uint64_t work_ = 0;
};

}  // namespace picket::node::audit
