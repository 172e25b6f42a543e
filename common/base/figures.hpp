#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

namespace picket {

class Histogram;

/// A metric's name without `picket_`, and its meaning. One whose name ends in `_total` is a
/// counter, and any other a gauge or a histogram. The text must be static.
struct Metric {
  std::string_view name;
  std::string_view help;
};

/// A field of INFO that is also a metric.
struct Figure {
  std::string_view field;
  Metric metric;
};

/// What a process says of itself at one moment. Each part states its figures here once; INFO prints
/// text() and /metrics prints samples(), so the two never disagree. A plain value.
class Figures {
 public:
  /// A value may be any bytes.
  using Labels = std::map<std::string, std::string>;
  struct Sample {
    Metric metric;
    double value = 0;
    Labels labels;
    /// Of a histogram, whose `value` is its sum: the count up to each bound, in seconds.
    std::vector<std::pair<double, uint64_t>> buckets;
  };

  /// Starts a section of INFO.
  void begin_section(std::string_view title);

  /// For INFO only. A user's text must have been made printable().
  template <class Value>
  void add(std::string_view field, const Value& value) {
    add_line(field, fmt::make_format_args(value));
  }
  /// Whole lines of INFO, with their ends.
  void add_lines(std::string_view lines) { text_ += lines; }
  /// For metrics only.
  template <class Number>
  void measure(const Metric& metric, Number value, Labels labels = {}) {
    samples_.push_back({metric, static_cast<double>(value), std::move(labels)});
  }
  void measure_latencies(const Metric& metric, const Histogram& latencies);
  template <class Number>
  void add(const Figure& figure, Number value) {
    add(figure.field, value);
    measure(figure.metric, value);
  }
  /// INFO shows one of two words, and the metric 1 or 0.
  void add_state(const Figure& figure, bool state, std::string_view if_so, std::string_view if_not);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }

 private:
  void add_line(std::string_view field, fmt::format_args value);

  std::string text_;
  std::vector<Sample> samples_;
};

/// What several roles state, under the same names.
namespace figure {

inline constexpr Figure kClients{"connected_clients",
                                 {"connected_clients", "Open client connections."}};
inline constexpr Figure kMaxClients{"maxclients", {"max_clients", "The setting maxclients."}};
inline constexpr Figure kConnections{"total_connections_received",
                                     {"connections_total", "Client connections accepted."}};
inline constexpr Figure kCommands{"total_commands_processed",
                                  {"commands_total", "Commands run or relayed."}};
inline constexpr Figure kErrors{"total_error_replies",
                                {"error_replies_total", "Replies that were errors."}};
inline constexpr Figure kTopologyVersion{"topology_version",
                                         {"topology_version", "Raised by each commit."}};

}  // namespace figure

}  // namespace picket
