#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "node/audit/survey.hpp"
#include "node/replication/feeds.hpp"

namespace picket::node::repl {

/// A pass over all the data that an operator asked for.
struct Verification {
  static constexpr size_t kMostLines = 1000;

  struct Replica {
    ConnectionId connection = 0;
    /// It has answered every probe so far.
    bool complete = true;
    /// May exceed the number of lines.
    uint64_t differences = 0;
    std::set<std::string> lines;
  };

  uint64_t number = 0;
  bool done = false;
  uint64_t keys_seen = 0;
  /// By node id.
  std::map<std::string, Replica> replicas;
};

/// Has a node's replicas compare their data with its own: for ever and slowly in the background, or
/// once and at full speed for an operator. Keyspace thread only.
///
/// Invariant: one probe is under way at a time, and a replica that disagrees with one loses its
/// connection as soon as the keys are named. It then comes back for a snapshot.
class Auditor {
 public:
  Auditor(Local& local, Feeds& feeds) : local_(local), feeds_(feeds) {}

  /// Starts a pass over the replicas that are streaming now, in place of any that is under way.
  /// Returns its number.
  uint64_t verify();
  /// The latest one.
  [[nodiscard]] const Verification& verification() const { return verification_; }

  /// Returns when it has a probe to make at the latest.
  Instant step();

 private:
  /// Returns whether every replica that was asked has answered, or is gone.
  bool collect_verdicts();
  void note(const Feed& feed, const Verdict& verdict);
  void ask(audit::Survey& survey, FunctionRef<bool(ConnectionId, const Feed&)> is_asked);
  void step_verification();

  Local& local_;
  Feeds& feeds_;
  audit::Survey background_{audit::Survey::Detail::Sums};
  Instant next_probe_;
  /// Names the keys behind the latest background probe, if that was one of sums.
  std::optional<audit::Survey> closer_look_;
  std::optional<audit::Survey> verifying_;
  Verification verification_;
};

}  // namespace picket::node::repl
