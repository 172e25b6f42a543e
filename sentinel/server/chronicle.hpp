#pragma once

#include <deque>
#include <map>
#include <string>

#include "sentinel/detector/detector.hpp"

namespace picket::sentinel {

/// What one sentinel has seen happen since it started, for its page and its metrics. A plain value.
class Chronicle {
 public:
  static constexpr size_t kMaxFailovers = 20;
  static constexpr size_t kMaxSamples = 120;
  static constexpr Duration kSamplePeriod = 1s;

  struct Failover {
    UnixMillis time = 0;
    std::string shard;
    uint64_t epoch = 0;
    std::string from;
    std::string to;
    bool planned = false;
  };
  struct Sample {
    UnixMillis time = 0;
    uint64_t commands_per_second = 0;  ///< Of all the primaries that are up.
  };
  struct Counts {
    uint64_t planned = 0;
    uint64_t unplanned = 0;
  };

  /// `topology` may be null, or the same as last time.
  void on_topology(const topology::TopologyPtr& topology, UnixMillis now);
  void sample(const topology::Topology& topology, const Detector& detector, UnixMillis now);

  /// Both have the oldest first.
  [[nodiscard]] const std::deque<Failover>& failovers() const { return failovers_; }
  [[nodiscard]] const std::deque<Sample>& samples() const { return samples_; }
  /// For each shard that exists.
  [[nodiscard]] const std::map<std::string, Counts>& counts() const { return counts_; }

 private:
  topology::TopologyPtr last_;
  std::deque<Failover> failovers_;
  std::deque<Sample> samples_;
  std::map<std::string, Counts> counts_;
};

}  // namespace picket::sentinel
