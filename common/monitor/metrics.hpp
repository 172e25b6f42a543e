#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace picket::monitor {

/// A metric's name without `picket_`, and its meaning. One whose name ends in `_total` is a
/// counter, and any other a gauge.
struct Metric {
  std::string_view name;
  std::string_view help;
};

/// The samples of one scrape. A plain value.
class Metrics {
 public:
  /// A value may be any bytes.
  using Labels = std::map<std::string, std::string>;

  /// A second sample with the same labels replaces the first. The metric's text must be static.
  template <class Number>
  void add(const Metric& metric, Number value, const Labels& labels = {}) {
    Family& family = families_[metric.name];
    family.help = metric.help;
    family.samples[labels] = static_cast<double>(value);
  }

  /// In Prometheus's text format.
  [[nodiscard]] std::string text() const;

 private:
  struct Family {
    std::string_view help;
    std::map<Labels, double> samples;
  };
  std::map<std::string_view, Family> families_;
};

/// What several roles report, under the same names.
inline constexpr Metric kClients{"connected_clients", "Open client connections."};
inline constexpr Metric kMaxClients{"max_clients", "The setting maxclients."};
inline constexpr Metric kConnections{"connections_total", "Client connections accepted."};
inline constexpr Metric kCommands{"commands_total", "Commands run or relayed."};
inline constexpr Metric kErrors{"error_replies_total", "Replies that were errors."};
inline constexpr Metric kTopologyVersion{"topology_version", "Raised by each commit."};

}  // namespace picket::monitor
