#include "common/settings/config.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "common/base/log.hpp"
#include "common/settings/ignored.hpp"
#include "common/settings/loader.hpp"
#include "common/settings/names.hpp"
#include "common/settings/secrets.hpp"
#include "common/settings/values.hpp"

namespace picket::settings {
namespace {

/// Bounds what CONFIG SET can make a process keep, since some ignored names are patterns.
constexpr size_t kMaxIgnored = 512;

/// Redis's settings that tools ask about, and that can only be one way here.
constexpr std::pair<std::string_view, std::string_view> kFixedValues[] = {
    {"daemonize", "no"}, {"hz", "10"}, {"rdbchecksum", "yes"}};

const Setting* find_visible(std::string_view name) {
  const Setting* setting = find(name);
  return setting && setting->is_repeated() ? nullptr : setting;
}

std::map<std::string_view, std::string> visible_values(const Settings& settings) {
  std::map<std::string_view, std::string> values;
  for (const auto& [name, value] : settings.ignored) values[name] = value;
  for (const auto& [name, value] : kFixedValues) values[name] = value;
  for (const Setting* setting : all()) {
    if (!find_visible(setting->name)) continue;
    values[setting->name] = is_concealed(*setting, settings) ? "" : text_of(*setting, settings);
  }
  for (const auto& [alias, name] : aliases()) values[alias] = values[name];
  return values;
}

Error refusal(std::string_view name, std::string_view reason) {
  if (reason.starts_with("ERR ")) reason.remove_prefix(4);
  return fail("ERR CONFIG SET failed (possibly related to argument '{}') - {}", name, reason);
}

Status set_live(Settings& settings, const std::string& name, std::string_view value) {
  const Setting* setting = find(name);
  if (!setting) {
    keep_ignored(settings, name, value);
    if (settings.ignored.size() > kMaxIgnored) return fail("too many settings without effect");
    const std::string_view advice = advice_on(name, value);
    log::warning("CONFIG SET {} has no effect on Picket{}{}", name, advice.empty() ? "" : ": ",
                 advice);
    return {};
  }
  if (!setting->has(kLive)) return fail("can't set immutable config");
  if (!setting->applies_to(settings.role)) {
    return fail("it has no effect on a {}", role_name(settings.role));
  }
  return assign(*setting, value, settings);
}

}  // namespace

void config_get(const Settings& settings, Args patterns, resp::Writer& reply) {
  const size_t mark = reply.mark();
  size_t count = 0;
  for (const auto& [name, value] : visible_values(settings)) {
    const auto matches = [&name](auto pattern) { return glob_match(pattern, name, true); };
    const auto pattern = std::ranges::find_if(patterns, matches);
    if (pattern == patterns.end()) continue;
    // A name that was asked for in full comes back in the client's spelling.
    reply.bulk(iequals(*pattern, name) ? *pattern : name);
    reply.bulk(value);
    ++count;
  }
  reply.map_at(mark, count);
}

Status config_set(Settings& settings, Args pairs, Apply apply) {
  if (pairs.empty() || pairs.size() % 2 != 0) return fail("ERR syntax error");
  Settings other = settings;
  std::set<std::string> seen;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const std::string name = normal_name(pairs[i]);
    const Setting* setting = find_visible(name);
    if (!setting && !is_ignored(name)) {
      return fail("ERR Unknown option or number of arguments for CONFIG SET - '{}'", pairs[i]);
    }
    if (!seen.emplace(setting ? setting->name : name).second) {
      return refusal(pairs[i], "duplicate parameter");
    }
    if (const Status set = set_live(other, name, pairs[i + 1]); !set) {
      return refusal(pairs[i], set.message());
    }
  }

  std::swap(settings, other);
  if (const Status applied = apply(other); !applied) {
    std::swap(settings, other);
    if (const Status undone = apply(other); !undone) {
      log::error("cannot undo a refused CONFIG SET: {}", undone.message());
    }
    return refusal(pairs[0], applied.message());
  }
  if (settings.loglevel != other.loglevel) apply_log_level(settings);
  log::hide_quotations(settings.hide_user_data_from_log);
  return {};
}

std::optional<std::string> value_of(const Settings& settings, std::string_view name) {
  auto values = visible_values(settings);
  const auto found = values.find(normal_name(name));
  if (found == values.end()) return std::nullopt;
  return std::move(found->second);
}

void apply_log_level(const Settings& settings) {
  using enum log::Level;
  constexpr std::array kLevels{Debug, Debug, Info, Warning, Off};
  log::set_level(kLevels[static_cast<size_t>(settings.loglevel)]);
}

}  // namespace picket::settings
