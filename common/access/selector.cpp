#include "common/access/selector.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/access/foreign_names.hpp"
#include "common/base/pattern.hpp"

namespace picket::access {
namespace {

constexpr std::string_view kUnknownName = "Unknown command or category name in ACL";

/// The channels that `command` names, and whether they are patterns. Unsubscribing is always free.
std::pair<Args, bool> channels_of(const catalog::Command& command, Args args) {
  if (!command.has(catalog::Flag::PubSub) || args.size() < 2) return {};
  const std::string_view name = command.name;
  if (name == "publish" || name == "spublish") return {args.subspan(1, 1), false};
  if (name == "subscribe" || name == "ssubscribe") return {args.subspan(1), false};
  if (name == "psubscribe") return {args.subspan(1), true};
  return {};
}

}  // namespace

bool is_single_word(std::string_view text) {
  using namespace std::string_view_literals;
  return text.find_first_of(" \t\n\v\f\r\0"sv) == std::string_view::npos;
}

std::optional<catalog::Category> find_category(std::string_view name) {
  const auto names = catalog::category_names();
  for (size_t i = 0; i < names.size(); ++i) {
    if (iequals(names[i], name)) return static_cast<catalog::Category>(i);
  }
  return std::nullopt;
}

Status Selector::apply(std::string_view rule) {
  if (iequals(rule, "allcommands")) return change_category("all", true);
  if (iequals(rule, "nocommands")) return change_category("all", false);
  if (const bool all = iequals(rule, "allkeys") || rule == "~*";
      all || iequals(rule, "resetkeys")) {
    all_keys_ = all;
    keys_.clear();
    return {};
  }
  if (const bool all = iequals(rule, "allchannels") || rule == "&*";
      all || iequals(rule, "resetchannels")) {
    all_channels_ = all;
    channels_.clear();
    return {};
  }
  if (TRY(databases_.apply(rule))) return {};
  if (!check_pattern(rule)) return fail("The pattern is too complex");
  if (rule.starts_with('~') || rule.starts_with('%')) return add_key_pattern(rule);
  if (rule.starts_with('&')) return add_channel_pattern(rule.substr(1));
  if (!rule.starts_with('+') && !rule.starts_with('-')) return fail("Syntax error");
  const bool allow = rule[0] == '+';
  if (rule.substr(1).starts_with('@')) return change_category(rule.substr(2), allow);
  return change_command(rule.substr(1), allow);
}

Status Selector::add_key_pattern(std::string_view rule) {
  if (all_keys_) {
    return fail(
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not "
        "have any effect. Try 'resetkeys' to start with an empty list of patterns");
  }
  const size_t tilde = rule.find('~');
  if (tilde == std::string_view::npos || !is_single_word(rule)) return fail("Syntax error");
  const std::string rights = tilde == 0 ? "rw" : to_lower(rule.substr(1, tilde - 1));
  if (rights.empty() || rights.find_first_not_of("rw") != std::string::npos) {
    return fail("Syntax error");
  }
  const std::string_view glob = rule.substr(tilde + 1);
  auto pattern = std::find_if(keys_.begin(), keys_.end(),
                              [glob](const KeyPattern& known) { return known.glob == glob; });
  if (pattern == keys_.end()) pattern = keys_.insert(pattern, {std::string(glob)});
  pattern->read |= rights.find('r') != std::string::npos;
  pattern->write |= rights.find('w') != std::string::npos;
  // Written out, such a pattern reads "~*", and must then mean the same when read back.
  if (glob == "*" && pattern->read && pattern->write) return apply("allkeys");
  return {};
}

Status Selector::add_channel_pattern(std::string_view glob) {
  if (all_channels_) {
    return fail(
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does "
        "not have any effect. Try 'resetchannels' to start with an empty list of channels");
  }
  if (!is_single_word(glob)) return fail("Syntax error");
  if (!allows_channel(glob, true)) channels_.emplace_back(glob);
  return {};
}

Status Selector::change_category(std::string_view name, bool allow) {
  if (iequals(name, "all")) {
    allow ? commands_.set() : commands_.reset();
    starts_from_all_ = allow;
    first_arguments_.clear();
    command_rules_.clear();
    return {};
  }
  const auto category = find_category(name);
  if (!category && !is_foreign_category(to_lower(name))) return fail(kUnknownName);
  for (const auto& command : catalog::all()) {
    if (category && command.has(*category)) set_command(command, allow);
  }
  record("@" + to_lower(name), allow);
  return {};
}

Status Selector::change_command(std::string_view name, bool allow) {
  if (const auto* command = catalog::find(name)) {
    set_command(*command, allow);
    // It is what a replica sends here, where Redis's sends PSYNC.
    if (command->name == "psync") set_command(*catalog::find("picket|follow"), allow);
    record(command->name, allow);
    return {};
  }
  if (const std::string lower = to_lower(name); is_foreign_command(lower)) {
    record(lower, allow);
    return {};
  }
  const size_t bar = name.rfind('|');
  if (!allow || bar == std::string_view::npos) return fail(kUnknownName);
  const auto* command = catalog::find(name.substr(0, bar));
  const std::string_view word = name.substr(bar + 1);
  if (command == nullptr) return fail(kUnknownName);
  if (command->is_subcommand()) return fail("Allowing first-arg of a subcommand is not supported");
  if (word.empty() || !is_single_word(word)) return fail("Syntax error");
  if (command->subcommand_count != 0) return fail(kUnknownName);
  const std::string_view request[] = {command->name, word};
  if (!allows_command(*command, request)) first_arguments_.push_back({command->id, to_lower(word)});
  record(to_lower(name), true);
  return {};
}

void Selector::set_command(const catalog::Command& command, bool allow) {
  commands_[command.id] = allow;
  for (const auto& subcommand : command.subcommands()) commands_[subcommand.id] = allow;
  std::erase_if(first_arguments_,
                [&command](const FirstArgument& first) { return first.command == command.id; });
}

void Selector::record(std::string_view subject, bool allow) {
  // The new rule overrides every earlier one about the same subject or its subcommands.
  std::erase_if(command_rules_, [subject](std::string_view rule) {
    rule.remove_prefix(1);
    return rule.starts_with(subject) &&
           (rule.size() == subject.size() || rule[subject.size()] == '|');
  });
  command_rules_.push_back(fmt::format("{}{}", allow ? '+' : '-', subject));
}

bool Selector::allows_command(const catalog::Command& command, Args args) const {
  if (commands_[command.id] || command.has(catalog::Flag::NoAuth)) return true;
  return args.size() > 1 &&
         std::any_of(first_arguments_.begin(), first_arguments_.end(), [&](const auto& first) {
           return first.command == command.id && iequals(first.word, args[1]);
         });
}

bool Selector::allows_sentinel(std::string_view subcommand) const {
  const std::string full_name = fmt::format("sentinel|{}", subcommand);
  bool allowed = starts_from_all_;
  bool named = false;
  for (const std::string& rule : command_rules_) {
    const std::string_view subject = std::string_view{rule}.substr(1);
    named |= subject.starts_with("sentinel");
    const bool by_category = subject == "@admin" || subject == "@dangerous" || subject == "@slow";
    if (subject == "sentinel" || subject == full_name || by_category) {
      allowed = rule[0] == '+';
    }
  }
  if (named) return allowed;
  // Rules that never name it may rely on the permissions that it borrows.
  if (changes_sentinel(subcommand)) return commands_[catalog::find("config|set")->id];
  return allowed || commands_[catalog::find("role")->id];
}

bool Selector::allows_key(std::string_view key, catalog::KeyAccess access) const {
  return std::any_of(keys_.begin(), keys_.end(), [&](const KeyPattern& pattern) {
    return (pattern.read || !access.reads()) && (pattern.write || !access.writes()) &&
           glob_match(pattern.glob, key);
  });
}

bool Selector::allows_channel(std::string_view channel, bool is_pattern) const {
  return all_channels_ || std::any_of(channels_.begin(), channels_.end(), [&](const auto& glob) {
           return is_pattern ? glob == channel : glob_match(glob, channel);
         });
}

std::optional<Denial> Selector::check(const catalog::Command& command, Args args, int db) const {
  if (const auto index = databases_.check(command, args, db)) {
    return Denial{Denial::Reason::Database, *index};
  }
  if (!allows_command(command, args)) return Denial{Denial::Reason::Command};
  std::optional<Denial> denial;
  if (!all_keys_) {
    catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess access) {
      if (!denial && access.is_key() && !allows_key(args[index], access)) {
        denial = {Denial::Reason::Key, index};
      }
    });
  }
  const auto [channels, are_patterns] = channels_of(command, args);
  for (size_t i = 0; i < channels.size() && !denial; ++i) {
    if (!allows_channel(channels[i], are_patterns)) denial = {Denial::Reason::Channel, i + 1};
  }
  return denial;
}

bool Selector::reads_every_key() const {
  return all_keys_ || std::any_of(keys_.begin(), keys_.end(), [](const KeyPattern& pattern) {
           return pattern.read && pattern.glob == "*";
         });
}

bool Selector::unrestricted() const {
  return all_keys_ && all_channels_ && databases_.are_all() && commands_.all();
}

std::string Selector::command_rules() const {
  std::string text = starts_from_all_ ? "+@all" : "-@all";
  for (const auto& rule : command_rules_) text += " " + rule;
  return text;
}

std::string Selector::key_rules() const {
  std::string text = all_keys_ ? "~*" : "";
  for (const auto& [glob, read, write] : keys_) {
    text += fmt::format("{}{}~{}", text.empty() ? "" : " ",
                        read && write ? ""
                        : read        ? "%R"
                                      : "%W",
                        glob);
  }
  return text;
}

std::string Selector::channel_rules() const {
  if (all_channels_) return "&*";
  return channels_.empty() ? "" : fmt::format("&{}", fmt::join(channels_, " &"));
}

std::string Selector::rules() const {
  std::string text = key_rules();
  if (!text.empty()) text += ' ';
  if (!all_channels_) text += "resetchannels ";
  if (all_channels_ || !channels_.empty()) text += channel_rules() + ' ';
  if (!databases_.are_all()) text += databases_.rule() + ' ';
  return text + command_rules();
}

}  // namespace picket::access
