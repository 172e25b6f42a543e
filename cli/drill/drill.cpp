#include "cli/drill/drill.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "cli/drill/report.hpp"
#include "common/base/text.hpp"

namespace picket::cli {
namespace {

bool is_live(const DrillOptions& options) { return !options.access.sentinels.empty(); }

Result<std::vector<const Scenario*>> choose_scenarios(const DrillOptions& options) {
  std::vector<const Scenario*> chosen;
  for (const std::string& name : options.scenarios) {
    const auto found = std::ranges::find(scenarios(), name, &Scenario::name);
    if (found == scenarios().end()) {
      return fail("there is no scenario '{}'.\n{}", printable(name), describe_scenarios());
    }
    if (is_live(options) && !found->can_run_live()) {
      return fail("{} runs only on a throwaway cluster: leave out --sentinels", name);
    }
    chosen.push_back(&*found);
  }
  if (!chosen.empty()) return chosen;
  const topology::TopologyPtr live =
      is_live(options) ? TRY(TRY(Admin::open(options.access))->inspect()).topology : nullptr;
  for (const Scenario& scenario : scenarios()) {
    const bool lacks_means = live && (!scenario.can_run_live() ||
                                      (scenario.needs_two_shards() && live->shards.size() == 1) ||
                                      (scenario.has_bank && live->proxies.empty()));
    if (!lacks_means) chosen.push_back(&scenario);
  }
  return chosen;
}

Status run_rounds(const Scenario& scenario, const DrillOptions& options,
                  const Interrupts& interrupts, DrillReport& report) {
  const auto ground =
      TRY(is_live(options)
              ? Ground::live(options)
              : Ground::throwaway(options, scenario.fault, scenario.needs_two_shards() ? 2 : 1));
  for (int round = 1; round <= options.rounds; ++round) {
    fmt::print(stderr, "{}, round {} of {}\n", scenario.name, round, options.rounds);
    report.trials.push_back(TRY(run_trial(scenario, *ground, options, interrupts)));
  }
  return {};
}

}  // namespace

std::string describe_scenarios() {
  std::vector<std::vector<std::string>> rows;
  for (const Scenario& scenario : scenarios()) {
    rows.push_back({std::string{scenario.name}, std::string{scenario.description},
                    scenario.can_run_live() ? "" : "(throwaway cluster only)"});
  }
  return "Scenarios:\n" + align_columns(rows, "  ");
}

Status drill(const DrillOptions& options) {
  const Interrupts interrupts;
  const auto chosen = TRY(choose_scenarios(options));
  std::ofstream html;
  const auto check_html = [&]() -> Status {
    if (options.html_path.empty() || html.flush()) return {};
    return fail("cannot write {}: {}", options.html_path, std::strerror(errno));
  };
  if (!options.html_path.empty()) html.open(options.html_path);
  TRY(check_html());

  DrillReport report{.max_outage = Millis{options.max_outage_millis}};
  for (const Scenario* scenario : chosen) {
    if (const Status ran = run_rounds(*scenario, options, interrupts, report); !ran) {
      report.error = fmt::format("{}: {}", scenario->name, ran.message());
      break;
    }
  }

  if (options.json) {
    fmt::print("{}", report.json());
  } else if (!report.trials.empty()) {
    fmt::print("\n{}\n", align_columns(report.rows()));
    if (report.passed()) fmt::print("{}\n", report.verdict());
  }
  if (html.is_open()) html << report.html();
  TRY(check_html());
  if (!report.passed()) return fail(report.verdict());
  return {};
}

}  // namespace picket::cli
