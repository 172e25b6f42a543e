#pragma once

#include <array>
#include <bit>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/figures.hpp"
#include "common/base/time.hpp"
#include "common/catalog/command.hpp"
#include "common/resp/writer.hpp"

namespace picket::node {

/// Counts durations in buckets that are at most 1/16 of their value wide.
class Histogram {
 public:
  void add(Duration span) { ++counts_[bucket_of(std::max<int64_t>(span.count(), 0))]; }

  [[nodiscard]] uint64_t count_up_to(Duration limit) const;
  [[nodiscard]] Duration percentile(double percent) const;

 private:
  static constexpr int kFractionBits = 4;
  static constexpr uint64_t kLongest = (uint64_t{1} << 40) - 1;

  static constexpr size_t bucket_of(uint64_t nanos) {
    nanos = std::min(nanos, kLongest);
    const int shift = std::max(static_cast<int>(std::bit_width(nanos)) - kFractionBits - 1, 0);
    return (static_cast<size_t>(shift) << kFractionBits) + (nanos >> shift);
  }
  static Duration end_of(size_t bucket);

  std::array<uint64_t, (40 - kFractionBits + 1) << kFractionBits> counts_{};
};

/// The calls, times and errors of each command.
class CommandStatistics {
 public:
  /// Scripts can make up error codes. Further ones count only towards the total.
  static constexpr size_t kMaxErrorCodes = 128;

  void on_finished(const catalog::Command& command, Duration took, bool with_histogram) {
    Row& row = rows_[command.id];
    ++calls_;
    ++row.calls;
    row.time += took;
    if (!with_histogram) return;
    if (!row.histogram) [[unlikely]]
      row.histogram = std::make_unique<Histogram>();
    row.histogram->add(took);
  }
  void on_failed(const catalog::Command& command, std::string_view error);
  void on_refused(const catalog::Command* command, std::string_view error);

  [[nodiscard]] uint64_t calls() const { return calls_; }
  [[nodiscard]] Duration time() const;
  [[nodiscard]] uint64_t errors() const { return errors_; }

  /// INFO's commandstats, errorstats and latencystats.
  void describe_commands(Figures& figures) const;
  void describe_errors(Figures& figures) const;
  void describe_latencies(const std::vector<double>& percentiles, Figures& figures) const;
  /// LATENCY HISTOGRAM: of the named commands, or of all if none is named.
  void write_histograms(Args names, resp::Writer& reply) const;

 private:
  struct Row {
    uint64_t calls = 0;
    Duration time{};
    std::unique_ptr<Histogram> histogram;
    uint64_t refused = 0;
    uint64_t failed = 0;
  };

  void count_error(std::string_view error);

  std::vector<Row> rows_{catalog::all().size()};
  std::map<std::string, uint64_t, std::less<>> error_codes_;
  uint64_t calls_ = 0;
  uint64_t errors_ = 0;
};

/// How fast a counter has grown over its last few samples.
class Rate {
 public:
  void sample(uint64_t total, Instant now);
  [[nodiscard]] double per_second() const;

 private:
  static constexpr size_t kSamples = 16;

  std::vector<std::pair<uint64_t, Instant>> samples_;
};

}  // namespace picket::node
