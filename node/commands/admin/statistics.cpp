#include "node/commands/admin/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

namespace picket::node {
namespace {

double as_micros(Duration span) { return static_cast<double>(span.count()) / 1000; }

/// The running totals at each power of two, from about a microsecond, at which they grow.
void write_buckets(const Histogram& histogram, resp::Writer& reply) {
  const uint64_t total = histogram.count_up_to(Duration::max());
  reply.map(2);
  reply.bulk("calls");
  reply.integer(static_cast<int64_t>(total));
  reply.bulk("histogram_usec");
  const size_t mark = reply.mark();
  size_t buckets = 0;
  uint64_t counted = 0;
  for (Duration limit = 1024ns; counted < total; limit *= 2) {
    const uint64_t count = histogram.count_up_to(limit);
    if (std::exchange(counted, count) == count) continue;
    reply.integer(to_micros(limit));
    reply.integer(static_cast<int64_t>(count));
    ++buckets;
  }
  reply.map_at(mark, buckets);
}

}  // namespace

Duration Histogram::end_of(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket >> kFractionBits, 1) - 1;
  return Duration{((bucket - (shift << kFractionBits) + 1) << shift) - 1};
}

uint64_t Histogram::count_up_to(Duration limit) const {
  uint64_t count = 0;
  for (size_t i = 0; i < counts_.size() && end_of(i) <= limit; ++i) count += counts_[i];
  return count;
}

Duration Histogram::percentile(double percent) const {
  const auto total = static_cast<double>(count_up_to(Duration::max()));
  const auto rank = static_cast<uint64_t>(std::max(1.0, std::round(total * percent / 100)));
  uint64_t count = 0;
  for (size_t i = 0; i < counts_.size(); ++i) {
    count += counts_[i];
    if (count >= rank) return end_of(i);
  }
  return {};
}

void CommandStatistics::on_failed(const catalog::Command& command, std::string_view error) {
  ++rows_[command.id].failed;
  count_error(error);
}

void CommandStatistics::on_refused(const catalog::Command* command, std::string_view error) {
  if (command != nullptr) ++rows_[command->id].refused;
  count_error(error);
}

void CommandStatistics::count_error(std::string_view error) {
  constexpr size_t kMaxCodeLength = 32;
  ++errors_;
  const size_t end = error.find(' ');
  std::string code{end <= kMaxCodeLength ? error.substr(0, end) : "ERR"};
  // These would break INFO's lines.
  std::ranges::replace_if(
      code, [](char c) { return c == ':' || c == '#' || c < '!'; }, '_');
  if (error_codes_.size() < kMaxErrorCodes || error_codes_.contains(code)) ++error_codes_[code];
}

Duration CommandStatistics::time() const {
  Duration sum{};
  for (const Row& row : rows_) sum += row.time;
  return sum;
}

void CommandStatistics::describe_commands(Figures& figures) const {
  for (const auto& command : catalog::all()) {
    const Row& row = rows_[command.id];
    if (row.calls == 0 && row.refused == 0) continue;
    figures.add(
        fmt::format("cmdstat_{}", command.name),
        fmt::format("calls={},usec={},usec_per_call={:.2f},rejected_calls={},failed_calls={}",
                    row.calls, to_micros(row.time),
                    as_micros(row.time) / static_cast<double>(std::max<uint64_t>(row.calls, 1)),
                    row.refused, row.failed));
    const Figures::Labels labels{{"command", std::string{command.name}}};
    figures.measure({"command_calls_total", "Runs of a command."}, row.calls, labels);
    figures.measure({"command_seconds_total", "Time spent in a command."},
                    static_cast<double>(to_micros(row.time)) * 1e-6, labels);
    figures.measure({"command_failures_total", "Runs that gave an error."}, row.failed, labels);
  }
}

void CommandStatistics::describe_errors(Figures& figures) const {
  for (const auto& [code, count] : error_codes_) {
    figures.add(fmt::format("errorstat_{}", code), fmt::format("count={}", count));
  }
}

void CommandStatistics::describe_latencies(const std::vector<double>& percentiles,
                                           Figures& figures) const {
  for (const auto& command : catalog::all()) {
    const auto& histogram = rows_[command.id].histogram;
    if (!histogram || percentiles.empty()) continue;
    std::vector<std::string> parts;
    parts.reserve(percentiles.size());
    for (const double percent : percentiles) {
      parts.push_back(
          fmt::format("p{}={:.3f}", percent, as_micros(histogram->percentile(percent))));
    }
    figures.add(fmt::format("latency_percentiles_usec_{}", command.name),
                fmt::to_string(fmt::join(parts, ",")));
  }
}

void CommandStatistics::write_histograms(Args names, resp::Writer& reply) const {
  const size_t mark = reply.mark();
  size_t count = 0;
  for (const auto& command : catalog::all()) {
    const auto names_it = [&command](std::string_view name) {
      return iequals(name, command.name) || iequals(name, command.root().name);
    };
    const auto& histogram = rows_[command.id].histogram;
    if (!histogram || !(names.empty() || std::ranges::any_of(names, names_it))) continue;
    reply.bulk(command.name);
    write_buckets(*histogram, reply);
    ++count;
  }
  reply.map_at(mark, count);
}

void Rate::sample(uint64_t total, Instant now) {
  // The counter was reset.
  if (!samples_.empty() && total < samples_.back().first) samples_.clear();
  if (samples_.size() == kSamples) samples_.erase(samples_.begin());
  samples_.emplace_back(total, now);
}

double Rate::per_second() const {
  if (samples_.empty()) return 0;
  const std::chrono::duration<double> span = samples_.back().second - samples_.front().second;
  const auto growth = static_cast<double>(samples_.back().first - samples_.front().first);
  return span.count() > 0 ? growth / span.count() : 0;
}

}  // namespace picket::node
