#include "common/monitor/metrics.hpp"

#include <prometheus/text_serializer.h>

#include "common/base/utf8.hpp"

namespace picket::monitor {

std::string Metrics::text() const {
  using prometheus::MetricType;
  std::vector<prometheus::MetricFamily> all;
  for (const auto& [name, family] : families_) {
    all.push_back({"picket_" + std::string{name}, std::string{family.help},
                   name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    for (const auto& [labels, value] : family.samples) {
      prometheus::ClientMetric& sample = all.back().metric.emplace_back();
      sample.counter.value = sample.gauge.value = value;
      for (const auto& [label, text] : labels) sample.label.push_back({label, as_utf8(text)});
    }
  }
  const prometheus::Serializer& serializer = prometheus::TextSerializer{};
  return serializer.Serialize(all);
}

}  // namespace picket::monitor
