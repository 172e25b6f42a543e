#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/figures.hpp"
#include "common/base/histogram.hpp"
#include "common/catalog/command.hpp"
#include "common/resp/reply_parser.hpp"
#include "common/resp/writer.hpp"

namespace picket::frontend {

/// The calls, times and errors of each command. One thread.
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
  [[nodiscard]] Histogram all_latencies() const;

  /// The reply of PICKET STATS, from which a proxy adds up the cluster's.
  void save(resp::Writer& out) const;
  /// Is asked about each command, and with null about each error code.
  using Filter = FunctionRef<bool(const catalog::Command* command, std::string_view code)>;
  void add_saved(const resp::Value& saved, Filter counts);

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

}  // namespace picket::frontend
