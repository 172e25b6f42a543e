#include "common/monitor/metrics.hpp"

#include <prometheus/text_serializer.h>

#include "common/base/utf8.hpp"

namespace picket::monitor {

std::string Metrics::text() const {
  using prometheus::MetricType;
  std::vector<prometheus::MetricFamily> all;
  for (const auto& [name, family] : families_) {
    const Figures::Sample& first = family.begin()->second;
    all.push_back({"picket_" + std::string{name}, std::string{first.metric.help},
                   !first.buckets.empty()     ? MetricType::Histogram
                   : name.ends_with("_total") ? MetricType::Counter
                                              : MetricType::Gauge});
    for (const auto& [labels, given] : family) {
      prometheus::ClientMetric& sample = all.back().metric.emplace_back();
      sample.counter.value = sample.gauge.value = sample.histogram.sample_sum = given.value;
      for (const auto& [bound, count] : given.buckets) {
        sample.histogram.bucket.push_back({count, bound});
        sample.histogram.sample_count = count;
      }
      for (const auto& [label, text] : labels) sample.label.push_back({label, as_utf8(text)});
    }
  }
  const prometheus::Serializer& serializer = prometheus::TextSerializer{};
  return serializer.Serialize(all);
}

}  // namespace picket::monitor
