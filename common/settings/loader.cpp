#include "common/settings/loader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text_file.hpp"
#include "common/settings/ignored.hpp"
#include "common/settings/names.hpp"
#include "common/settings/values.hpp"

namespace picket::settings {
namespace {

constexpr int kMaxIncludeDepth = 8;

/// A line of sentinel.conf that has a counterpart. One that names a shard has that name first.
struct SentinelLine {
  std::string_view keyword;
  std::string_view setting;
  size_t words;
};
constexpr SentinelLine kSentinelLines[] = {
    {"monitor", "quorum", 4},
    {"down-after-milliseconds", "down-after-milliseconds", 2},
    {"failover-timeout", "failover-timeout", 2},
    {"auth-pass", "masterauth", 2},
    {"auth-user", "masteruser", 2},
    {"announce-ip", "announce-host", 1},
    {"announce-port", "announce-port", 1},
};
constexpr std::string_view kIgnoredSentinelLines[] = {"announce-hostnames",
                                                      "client-reconfig-script",
                                                      "config-epoch",
                                                      "current-epoch",
                                                      "deny-scripts-reconfig",
                                                      "known-replica",
                                                      "known-sentinel",
                                                      "known-slave",
                                                      "leader-epoch",
                                                      "myid",
                                                      "notification-script",
                                                      "master-reboot-down-after-period",
                                                      "parallel-syncs",
                                                      "rename-command",
                                                      "primary-reboot-down-after-period",
                                                      "resolve-hostnames",
                                                      "sentinel-pass",
                                                      "sentinel-user"};

std::string join_words(const std::vector<std::string>& words) {
  return fmt::to_string(fmt::join(words, " "));
}

Error unknown_setting(const Directive& directive) {
  const std::string_view nearest = nearest_name(directive.name);
  return fail("{}: unknown setting '{}'{}", directive.origin, printable(directive.name),
              nearest.empty() ? "" : fmt::format("; did you mean '{}'?", nearest));
}

Status validate_tls(const Settings& s) {
  const bool in_cluster = !s.sentinels.empty() || !s.peers.empty();
  if (s.port == 0 && s.tls_port == 0 && (in_cluster || s.unixsocket.empty())) {
    return fail("port 0 needs a tls-port{}", in_cluster ? "" : " or a unixsocket");
  }
  if (s.port != 0 && s.port == s.tls_port) return fail("port and tls-port must differ");
  if (s.dials_with_tls() && s.tls_port == 0 && in_cluster) {
    return fail("tls-cluster needs a tls-port, at which the other processes reach this one");
  }
  return {};
}

}  // namespace

void keep_ignored(Settings& settings, const std::string& name, std::string_view value) {
  std::erase_if(settings.ignored, [&](const auto& kept) { return kept.name == name; });
  settings.ignored.push_back({name, std::string{value}});
}

Loader::Loader(ProcessRole role, ReadFiles read_files)
    : settings_(defaults(role)), read_files_(std::move(read_files)) {}

Status Loader::add_file(const std::string& pattern) {
  source_has_save_ = false;
  return include(pattern);
}

Status Loader::add_flags(Args flags) { return add(TRY(parse_flags(flags))); }

Status Loader::add_environment(Args variables) {
  // Scripts have PICKET_ variables of their own, so only a near miss of a long name is an error.
  constexpr size_t kTellingLength = 7;
  Directives directives = parse_environment(variables);
  std::erase_if(directives, [&](const Directive& directive) {
    const std::string& name = directive.name;
    if (find(name) || is_ignored(name)) return false;
    if (name.size() >= kTellingLength && !nearest_name(name).empty()) return false;
    unused_.insert(directive.origin);
    return true;
  });
  return add(directives);
}

Status Loader::add(const Directives& source) {
  source_has_save_ = false;
  for (const Directive& directive : source) TRY(apply(directive));
  return {};
}

Status Loader::include(const std::string& pattern) {
  const auto add_lines = [this](const ConfigFile& file) -> Status {
    for (const Directive& directive : TRY(parse_file(file.path, file.text))) TRY(apply(directive));
    return {};
  };
  for (const ConfigFile& file : TRY(read_files_(pattern))) {
    const Status added = add_lines(file);
    if (!added) return fail(added.message() + no_break_space_hint(file.text));
  }
  return {};
}

Status Loader::apply(const Directive& directive) {
  const auto& [name, words, origin, line] = directive;
  if (const Setting* setting = find(name)) return set(*setting, directive);
  if (name == "sentinel") return apply_sentinel_line(directive);
  if (name == "include") {
    if (words.size() != 1) return fail("{}: include takes one path", origin);
    if (include_depth_ == kMaxIncludeDepth) return fail("{}: files include each other", origin);
    ++include_depth_;
    Status included = include(words[0]);
    --include_depth_;
    if (included || include_depth_ > 0) return included;
    return fail("{} (included from {})", included.message(), origin);
  }
  if (!is_ignored(name)) return unknown_setting(directive);

  const std::string value = join_words(words);
  keep_ignored(settings_, name, value);
  ignore(name, value, origin);
  return {};
}

void Loader::ignore(const std::string& name, std::string_view value, const std::string& origin) {
  unused_.insert(name);
  if (const std::string_view advice = advice_on(name, value); !advice.empty()) {
    warnings_.push_back(fmt::format("{}: {} has no effect: {}", origin, name, advice));
  }
}

Status Loader::set(const Setting& setting, const Directive& directive) {
  Status stored = store(setting, directive);
  if (stored || !setting.has(kForgiving)) return stored;
  warnings_.push_back(stored.message() + "; the line is skipped");
  // Else the socket would be open to more users than was meant.
  if (setting.name == "unixsocketperm") settings_.unixsocketperm = "700";
  return {};
}

Status Loader::store(const Setting& setting, const Directive& directive) {
  auto [name, words, origin, line] = directive;
  if (words.empty() && setting.name != "rename-command") {
    return fail("{}: {} needs a value", origin, name);
  }
  if (setting.is<std::string>() && words.size() > 1) {
    return fail("{}: {} takes one value; put quotes around one with blanks", origin, name);
  }
  if (setting.is_repeated() && words.size() > 1) {
    for (std::string& word : words) word = as_word(word);
  }
  std::string text = join_words(words);
  // The first `save` of a source replaces the rules so far, and later ones add to it.
  if (setting.name == "save" && std::exchange(source_has_save_, true) && !text.empty()) {
    text = text_of(setting, settings_) + " " + text;
  }
  if (const Status assigned = assign(setting, text, settings_); !assigned) {
    const bool is_private = setting.is_repeated() || setting.has(kSecret);
    const std::string shown = is_private ? "" : " " + quote(join_words(words));
    return fail("{}: {}{}: {}", origin, name, shown, assigned.message());
  }
  given_.emplace(setting.name);
  if (!setting.applies_to(settings_.role)) unused_.insert(name);
  return {};
}

Status Loader::apply_sentinel_line(const Directive& directive) {
  const auto& [name, words, origin, line] = directive;
  if (settings_.role != ProcessRole::Sentinel) {
    return fail("{}: 'sentinel' lines are for `picket sentinel`; a {} takes 'sentinels'", origin,
                role_name(settings_.role));
  }
  const std::string keyword = words.empty() ? "" : to_lower(words[0]);
  if (std::ranges::count(kIgnoredSentinelLines, keyword) != 0) {
    ignore("sentinel " + keyword, words.back(), origin);
    return {};
  }
  const auto* known = std::ranges::find(kSentinelLines, keyword, &SentinelLine::keyword);
  if (known == std::end(kSentinelLines)) {
    return fail("{}: unknown setting 'sentinel {}'", origin, printable(keyword));
  }
  if (words.size() != known->words + 1) {
    return fail("{}: 'sentinel {}' takes {} values", origin, keyword, known->words);
  }
  if (keyword == "monitor") {
    Directive shards{"shards", settings_.shards, origin};
    shards.words.push_back(words[1]);
    TRY(apply(shards));
  }
  return set_for_every_shard(std::string{known->setting}, words.back(), origin);
}

Status Loader::set_for_every_shard(const std::string& name, const std::string& value,
                                   const std::string& origin) {
  if (shard_values_.try_emplace(name, value).first->second != value) {
    warnings_.push_back(
        fmt::format("{}: all shards share one {}, so this replaces the earlier one", origin, name));
  }
  return apply({name, {value}, origin});
}

Status Loader::validate() const {
  const Settings& s = settings_;
  if (s.bind.empty()) return fail("bind needs at least one address");
  if (s.dir.empty()) return fail("dir cannot be empty");
  TRY(validate_tls(s));
  switch (s.role) {
    case ProcessRole::Node:
      if (s.sentinels.empty() && !s.shard.empty()) {
        return fail("a node of a cluster needs both --sentinels HOST:PORT,... and --shard NAME");
      }
      if (!s.sentinels.empty() && !s.replicaof.host.empty()) {
        return fail("replicaof cannot be used with sentinels, which choose the primary");
      }
      break;
    case ProcessRole::Sentinel:
      if (s.peers.empty()) {
        return fail("a sentinel needs --peers HOST:PORT,... listing every sentinel, itself too");
      }
      if (s.quorum > s.peers.size()) {
        return fail("quorum is {}, but peers lists only {}", s.quorum, s.peers.size());
      }
      break;
    case ProcessRole::Proxy:
      if (s.sentinels.empty()) return fail("a proxy needs --sentinels HOST:PORT,...");
      break;
  }
  return {};
}

std::vector<std::string> Loader::warnings() const {
  std::vector<std::string> lines = warnings_;
  if (!unused_.empty()) {
    lines.push_back(fmt::format("these settings have no effect on a Picket {}: {}",
                                role_name(settings_.role), fmt::join(unused_, ", ")));
  }
  return lines;
}

}  // namespace picket::settings
