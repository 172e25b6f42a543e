#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "common/topology/requests.hpp"

namespace picket::sentinel {

/// One sentinel's judgement of every node and proxy, and its tally of the other sentinels' votes.
/// A vote is about one incarnation. No verdict is trusted for safety. One thread.
class Detector {
 public:
  struct Limits {
    Duration down_after = 1s;
    Duration stall_after = 30s;  ///< For a process that answers while its event loop stands still.
    size_t quorum = 0;           ///< 0 for a majority of the voters.
  };

  struct Target {
    topology::Member member;  ///< A proxy has incarnation 0.
    Address address;
    Instant watched_since;
    Instant last_answer;
    std::optional<topology::Report> report;  ///< From this very incarnation.
    bool gone = false;                       ///< Refused a connection, or another answered for it.
    bool down = false;                       ///< This sentinel's vote.
    bool agreed_down = false;                ///< A quorum's.
    std::string impostor;                    ///< The foreign cluster last seen at its address.
    Instant down_since;
    Instant agreed_down_since;

    [[nodiscard]] bool up() const { return report && !down; }
    /// Up, and done reading its disk.
    [[nodiscard]] bool ready() const { return up() && !report->loading; }
  };

  struct Change {
    std::string id;
    bool agreed = false;  ///< Whether `agreed_down` changed, or else `down`.
    bool down = false;
  };

  Detector(std::string self, Limits limits) : self_(std::move(self)), limits_(limits) {}
  void set_limits(Limits limits);

  /// Follows a committed document. Returns the addresses where a new process is expected.
  std::vector<Address> watch(topology::TopologyPtr topology, Instant now);
  /// Returns whether it is the first report from a process that is ready.
  bool on_report(const Address& from, const topology::Report& report, Instant now);
  void on_refused(const Address& address);
  /// Replaces a sentinel's votes.
  void on_votes(const std::string& sentinel, const std::vector<topology::Member>& down,
                Instant now);
  /// This process was paused, so the silence that it saw means nothing.
  void restart_timers(Instant now);

  /// Brings the verdicts up to date, after any of the above or at next_tick(). It looks at every
  /// target, but only if a verdict may have changed: an ordinary report costs it nothing.
  std::vector<Change> judge(Instant now);
  [[nodiscard]] Instant next_tick() const { return judge_at_; }

  [[nodiscard]] std::vector<topology::Member> votes() const;
  /// The ids of the voters that hold `target` to be down.
  [[nodiscard]] std::vector<std::string> votes_against(const Target& target) const;
  [[nodiscard]] size_t quorum() const;
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] const Target* find(std::string_view id) const;
  [[nodiscard]] const std::map<std::string, Target, std::less<>>& targets() const {
    return targets_;
  }
  /// The ids of the targets, by address.
  [[nodiscard]] const auto& places() const { return places_; }

 private:
  struct Ballot {
    std::set<topology::Member> down;
    Instant expires;
  };

  [[nodiscard]] std::span<const std::string> ids_at(const Address& address) const;
  [[nodiscard]] bool seems_down(const Target& target, Instant now) const;
  [[nodiscard]] bool has_quorum(const Target& target) const;

  std::string self_;
  Limits limits_;
  topology::TopologyPtr topology_;
  std::map<std::string, Target, std::less<>> targets_;
  std::map<Address, std::vector<std::string>> places_;
  std::map<std::string, Ballot> ballots_;
  Instant judge_at_ = Instant::max();  ///< No verdict changes before then.
};

}  // namespace picket::sentinel
