// picket config.

#include <array>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/chrono.h>
#include <unistd.h>

#include "cli/admin/admin.hpp"
#include "common/base/random.hpp"
#include "common/base/utf8.hpp"
#include "common/configuration/draft.hpp"
#include "common/runtime/clock.hpp"
#include "common/settings/names.hpp"
#include "common/settings/values.hpp"
#include "common/topology/holdings.hpp"

namespace picket::cli {
namespace {

using configuration::Draft;

constexpr int kConfigFormat = 1;

/// As this machine tells it: the sentinels know only that the caller has the cluster's secret.
std::string operator_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const char* user = std::getenv("USER");
  return fmt::format("{} at {}, with picket config",
                     user != nullptr ? user : fmt::format("uid {}", getuid()), host.data());
}

Status commit_edit(Admin& admin, topology::TopologyPtr base, FunctionRef<Status(Draft&)> edit) {
  TRY(configuration::check_level(base->feature_level));
  const uint64_t id = Random::from_entropy().next();
  for (const Instant deadline = runtime::now() + Draft::kPatience;;) {
    Draft draft{base->configuration, is_sharded(*base)};
    TRY(edit(draft));
    const topology::Reply reply = admin.exchange(
        draft.request(id, operator_name(), runtime::unix_millis()), Draft::kPatience);
    if (reply.outcome != topology::Outcome::Stale || runtime::now() > deadline)
      return configuration::outcome_of(reply);
    base = reply.topology;
  }
}

void print_values(const topology::Configuration& held, const ConfigOptions& options) {
  std::string pattern = options.words.empty() ? "*" : settings::normal_name(options.words[0]);
  if (const settings::Setting* setting = settings::find(pattern)) pattern = setting->name;
  std::map<std::string, std::string> values{
      {"acl-scope", held.founded_with_users ? "cluster" : "process"}};
  for (const topology::Assignment& assigned : held.settings) values[assigned.name] = assigned.value;
  std::erase_if(values, [&](const auto& entry) { return !glob_match(pattern, entry.first); });

  if (options.json) {
    boost::json::object named;
    for (const auto& [name, value] : values) named[as_utf8(name)] = as_utf8(value);
    const boost::json::object document{
        {"format", kConfigFormat}, {"version", held.version}, {"settings", named}};
    return fmt::print("{}\n", boost::json::serialize(document));
  }
  for (const auto& [name, value] : values)
    fmt::print("{} {}\n", printable(name), settings::as_word(value));
  if (values.empty())
    fmt::print(stderr, "The cluster holds no such setting, so each process goes by its own.\n");
}

void print_changes(const topology::Configuration& held, bool as_json) {
  std::vector<std::vector<std::string>> rows{{"VERSION", "WHEN", "WHO", "WHAT"}};
  boost::json::array changes;
  for (const topology::ChangeRecord& change : held.changes) {
    const auto seconds = static_cast<std::time_t>(change.unix_millis / 1000);
    const std::string when = fmt::format("{:%FT%TZ}", fmt::gmtime(seconds));
    rows.push_back({std::to_string(change.version), when, change.author, change.text});
    changes.push_back(boost::json::object{{"version", change.version},
                                          {"time", when},
                                          {"author", as_utf8(change.author)},
                                          {"change", as_utf8(change.text)}});
  }
  const boost::json::object document{{"format", kConfigFormat}, {"changes", changes}};
  fmt::print("{}", as_json ? boost::json::serialize(document) + "\n" : align_columns(rows));
}

Status check_config_words(const ConfigOptions& options) {
  const size_t count = options.words.size();
  const std::string& action = options.action;
  const bool fit = action == "set"     ? count >= 2
                   : action == "unset" ? count == 1
                                       : count <= (action == "get" ? 1U : 0U);
  if (fit) return {};
  return fail("usage: picket config get [PATTERN] | set NAME VALUE | unset NAME | changes");
}

}  // namespace

Status config(const ConfigOptions& options) {
  TRY(check_config_words(options));
  const auto admin = TRY(Admin::open(options.access));
  const Overview overview = TRY(admin->inspect());
  if (options.action == "get" || options.action == "changes") {
    const topology::Configuration& held = overview.topology->configuration;
    options.action == "get" ? print_values(held, options) : print_changes(held, options.json);
    if (overview.health.leader.empty())
      fmt::print(stderr, "No sentinel leads, so this may be out of date.\n");
    return {};
  }
  const std::string& name = options.words[0];
  const std::string value = fmt::to_string(fmt::join(std::span{options.words}.subspan(1), " "));
  TRY(commit_edit(*admin, overview.topology, [&](Draft& draft) -> Status {
    const Status done = options.action == "set" ? draft.set(name, value) : draft.unset(name);
    if (!done) return fail("{}: {}", printable(name), done.message());
    return {};
  }));
  fmt::print("Every process that is up has the change, and the others get it when they return.\n");
  return {};
}

}  // namespace picket::cli
