#include "common/base/figures.hpp"

#include <cmath>

#include "common/base/histogram.hpp"

namespace picket {

void Figures::begin_section(std::string_view title) {
  text_ += fmt::format("{}# {}\r\n", text_.empty() ? "" : "\r\n", title);
}

void Figures::add_state(const Figure& figure, bool state, std::string_view if_so,
                        std::string_view if_not) {
  add(figure.field, state ? if_so : if_not);
  measure(figure.metric, state);
}

void Figures::measure_latencies(const Metric& metric, const Histogram& latencies) {
  using Seconds = std::chrono::duration<double>;
  measure(metric, Seconds{latencies.sum}.count());
  auto& buckets = samples_.back().buckets;
  // A power of two is where one of its own buckets ends.
  for (Duration bound = 1024ns; bound < 20s; bound *= 2)
    buckets.emplace_back(Seconds{bound}.count(), latencies.count_up_to(bound));
  buckets.emplace_back(HUGE_VAL, latencies.count_up_to(Duration::max()));
}

void Figures::add_line(std::string_view field, fmt::format_args value) {
  text_ += fmt::format("{}:{}\r\n", field, fmt::vformat("{}", value));
}

}  // namespace picket
