#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/figures.hpp"

namespace picket::monitor {

/// The samples of one scrape. A plain value.
class Metrics {
 public:
  using Labels = Figures::Labels;

  /// A second sample with the same labels replaces the first. The metric's text must be static.
  template <class Number>
  void add(const Metric& metric, Number value, const Labels& labels = {}) {
    add(Figures::Sample{metric, static_cast<double>(value), labels});
  }

  void add(const Figures::Sample& sample) { families_[sample.metric.name][sample.labels] = sample; }
  void add(const Figures& figures) {
    for (const Figures::Sample& sample : figures.samples()) add(sample);
  }

  /// In Prometheus's text format.
  [[nodiscard]] std::string text() const;

 private:
  std::map<std::string_view, std::map<Labels, Figures::Sample>> families_;
};

}  // namespace picket::monitor
