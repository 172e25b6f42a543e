#include "common/settings/directive.hpp"

#include <algorithm>

#include <unistd.h>

#include "common/base/text_file.hpp"
#include "common/settings/names.hpp"

namespace picket::settings {
namespace {

bool describes_service(std::string_view name, std::string_view value) {
  constexpr std::string_view kPatterns[] = {"*_SERVICE_HOST", "*_SERVICE_PORT*", "*_PORT_[0-9]*"};
  if (name.ends_with("_PORT") && value.find("://") != std::string_view::npos) return true;
  return std::ranges::any_of(kPatterns, [&](auto pattern) { return glob_match(pattern, name); });
}

}  // namespace

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

bool is_yaml(std::string_view path) {
  return glob_match("*.yaml", path, true) || glob_match("*.yml", path, true);
}

Result<Directives> parse_file(std::string_view path, std::string_view text) {
  text = TRY(as_lines(path, text));
  if (is_yaml(path)) return parse_yaml(path, text);
  return parse_conf(path, text);
}

Result<Directives> parse_conf(std::string_view path, std::string_view text) {
  Directives directives;
  size_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    const std::string origin = fmt::format("{}:{}", path, ++number);
    const size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string_view::npos || line[start] == '#') continue;
    auto words = split_words(line);
    if (!words) return fail("{}: {}", origin, words.message());
    if (words->empty()) continue;
    if (words->front().ends_with(':')) {
      return fail("{}: this looks like YAML, which needs a file name that ends in .yaml", origin);
    }
    directives.push_back(
        {normal_name(words->front()), {words->begin() + 1, words->end()}, origin, number});
  }
  return directives;
}

Result<Directives> parse_flags(Args flags) {
  Directives directives;
  for (const std::string_view word : flags) {
    if (word.starts_with("--")) {
      const std::string_view flag = word.substr(0, word.find('='));
      directives.push_back({normal_name(flag.substr(2)), {}, "command line"});
      if (flag != word) directives.back().words.emplace_back(word.substr(flag.size() + 1));
    } else if (directives.empty()) {
      return fail("unexpected argument '{}': settings are written --name value", word);
    } else {
      directives.back().words.emplace_back(word);
    }
  }
  for (Directive& directive : directives) {
    const Setting* setting = find(directive.name);
    if (setting && setting->is<bool>() && directive.words.empty()) directive.words = {"yes"};
  }
  return directives;
}

std::vector<std::string_view> process_environment() {
  std::vector<std::string_view> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  return variables;
}

Directives parse_environment(Args variables) {
  constexpr std::string_view kPrefix = "PICKET_";
  Directives directives;
  for (const std::string_view variable : variables) {
    const size_t equals = variable.find('=');
    if (!variable.starts_with(kPrefix) || equals == std::string_view::npos) continue;
    const std::string_view name = variable.substr(0, equals);
    const std::string_view value = variable.substr(equals + 1);
    if (describes_service(name, value)) continue;
    directives.push_back(
        {normal_name(name.substr(kPrefix.size())), {std::string{value}}, std::string{name}});
  }
  return directives;
}

}  // namespace picket::settings
