#include "common/frontend/statistics.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace picket::frontend {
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

Histogram CommandStatistics::all_latencies() const {
  Histogram all;
  for (const Row& row : rows_) {
    if (row.histogram) all += *row.histogram;
  }
  return all;
}

void CommandStatistics::save(resp::Writer& out) const {
  const size_t start = out.mark();
  size_t lines = error_codes_.size();
  for (const auto& [code, count] : error_codes_) {
    out.array(2);
    out.bulk(code);
    out.integer(count);
  }
  for (const auto& command : catalog::all()) {
    const Row& row = rows_[command.id];
    if (row.calls == 0 && row.refused == 0) continue;
    std::vector<uint64_t> numbers{row.calls, static_cast<uint64_t>(row.time.count()), row.refused,
                                  row.failed};
    for (size_t bucket = 0; row.histogram && bucket < row.histogram->counts.size(); ++bucket) {
      if (const uint64_t count = row.histogram->counts[bucket])
        numbers.insert(numbers.end(), {bucket, count});
    }
    out.array(1 + numbers.size());
    out.bulk(command.name);
    for (const uint64_t number : numbers) out.integer(number);
    ++lines;
  }
  out.array_at(start, lines);
}

void CommandStatistics::add_saved(const resp::Value& saved, Filter counts) {
  for (const resp::Value& line : saved.elements) {
    const std::span<const resp::Value> fields = line.elements;
    if (fields.size() == 2 && counts(nullptr, fields[0].text))
      error_codes_[printable(fields[0].text)] += fields[1].integer;
    const catalog::Command* command = fields.size() >= 5 ? catalog::find(fields[0].text) : nullptr;
    if (command == nullptr || !counts(command, {})) continue;
    Row& row = rows_[command->id];
    row.calls += fields[1].integer;
    row.time += Duration{fields[2].integer};
    row.refused += fields[3].integer;
    row.failed += fields[4].integer;
    for (size_t i = 5; i + 1 < fields.size(); i += 2) {
      if (!row.histogram) row.histogram = std::make_unique<Histogram>();
      auto& buckets = row.histogram->counts;
      buckets[std::min<size_t>(fields[i].integer, buckets.size() - 1)] += fields[i + 1].integer;
    }
  }
}

}  // namespace picket::frontend
