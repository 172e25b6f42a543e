#include "cli/drill/report.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace picket::cli {
namespace {

constexpr int kDrillFormat = 1;

boost::json::object trial_json(const Trial& trial, bool passed) {
  boost::json::array events;
  for (const auto& [at, text] : trial.events) {
    events.push_back(boost::json::object{{"at_ms", to_millis(at - trial.began)}, {"text", text}});
  }
  const DrillFindings& found = trial.findings;
  return {{"scenario", trial.scenario->name},
          {"passed", passed},
          {"outage_ms", to_millis(trial.outage)},
          {"writes", found.writes},
          {"reads", found.reads},
          {"lock_grants", found.lock_grants},
          {"lost_writes", found.lost_writes},
          {"doubled_writes", found.doubled_writes},
          {"stale_reads", found.stale_reads},
          {"double_grants", found.double_grants},
          {"transfers", found.transfers},
          {"wrong_totals", found.wrong_totals},
          {"proxy_errors", found.proxy_errors},
          {"first_proxy_error", trial.first_proxy_error},
          {"events", events}};
}

}  // namespace

std::string describe_violations(const Trial& trial) {
  const DrillFindings& found = trial.findings;
  return fmt::format(
      "{} writes lost, {} doubled, {} stale reads, {} locks granted twice, {}{} proxy errors{}",
      found.lost_writes, found.doubled_writes, found.stale_reads, found.double_grants,
      found.transfers == 0 ? "" : fmt::format("{} wrong totals, ", found.wrong_totals),
      found.proxy_errors, found.proxy_errors == 0 ? "" : ", the first: " + trial.first_proxy_error);
}

bool DrillReport::passed(const Trial& trial) const {
  const bool in_time = max_outage == 0ms || to_millis(trial.outage) <= max_outage.count();
  return in_time && trial.findings.clean();
}

bool DrillReport::passed() const {
  return error.empty() && std::ranges::all_of(trials, [&](const Trial& t) { return passed(t); });
}

std::string DrillReport::verdict() const {
  if (!error.empty()) return error;
  for (const Trial& trial : trials) {
    if (passed(trial)) continue;
    if (trial.findings.clean()) {
      return fmt::format("{}: the outage of {} ms is over the limit of {} ms", trial.scenario->name,
                         to_millis(trial.outage), max_outage.count());
    }
    return fmt::format("{}: {}", trial.scenario->name, describe_violations(trial));
  }
  return "No write was lost or doubled, no read was stale and no lock was granted twice.";
}

std::vector<std::vector<std::string>> DrillReport::rows() const {
  std::vector<std::vector<std::string>> table{{"SCENARIO", "OUTAGE", "WRITES", "LOST", "DOUBLED",
                                               "STALE READS", "DOUBLE LOCKS", "ERRORS", "RESULT"}};
  for (const Trial& trial : trials) {
    const DrillFindings& found = trial.findings;
    auto& row = table.emplace_back();
    row = {std::string{trial.scenario->name}, fmt::format("{} ms", to_millis(trial.outage))};
    for (const size_t count : {found.writes, found.lost_writes, found.doubled_writes,
                               found.stale_reads, found.double_grants, found.proxy_errors}) {
      row.push_back(std::to_string(count));
    }
    row.emplace_back(passed(trial) ? "pass" : "FAIL");
  }
  return table;
}

std::string DrillReport::json() const {
  boost::json::array runs;
  for (const Trial& trial : trials) runs.push_back(trial_json(trial, passed(trial)));
  const boost::json::object document{
      {"format", kDrillFormat}, {"passed", passed()}, {"verdict", verdict()}, {"runs", runs}};
  return boost::json::serialize(document) + "\n";
}

}  // namespace picket::cli
