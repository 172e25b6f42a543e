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
    Family& family = families_[metric.name];
    family.help = metric.help;
    family.samples[labels] = static_cast<double>(value);
  }

  void add(const Figures& figures) {
    for (const auto& [metric, value, labels] : figures.samples()) add(metric, value, labels);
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

}  // namespace picket::monitor
