#include <algorithm>

#include "common/settings/config.hpp"
#include "common/settings/loader.hpp"
#include "common/settings/names.hpp"
#include "common/settings/secrets.hpp"
#include "common/settings/values.hpp"

namespace picket::settings {
namespace {

using Lines = std::vector<std::string>;

/// What the directives of one file give, leaving aside the files that it includes.
Result<Settings> settings_from(ProcessRole role, const Directives& directives) {
  Loader loader{role, [](const std::string&) { return std::vector<ConfigFile>{}; }};
  TRY(loader.add(directives));
  return loader.settings();
}

bool differs(const Setting& setting, const Settings& a, const Settings& b) {
  return !setting.has(kOneStart) && setting.applies_to(a.role) && !comes_from_file(setting, a) &&
         text_of(setting, a) != text_of(setting, b);
}

Lines lines_for(const Setting& setting, const Settings& settings, bool yaml) {
  const std::string name{setting.name};
  const std::string text = text_of(setting, settings);
  if (name == "user") {
    Lines lines;
    if (yaml && !text.empty()) lines.emplace_back("user:");
    for (const std::string_view line : split_lines(text)) {
      const std::string user{line};
      lines.push_back(yaml ? "  - " + yaml_scalar(user) : "user " + user);
    }
    return lines;
  }
  if (yaml) return {name + ": " + yaml_scalar(text)};
  return {name + " " + (setting.is<std::string>() || text.empty() ? as_word(text) : text)};
}

/// A file's lines, each of which can be replaced by any number of others.
class Draft {
 public:
  Draft(std::string_view original, bool yaml)
      : original_(split_lines(original)),
        line_end_(original.find("\r\n") == std::string_view::npos ? "\n" : "\r\n"),
        yaml_(yaml) {
    for (const std::string_view line : original_) parts_.push_back(std::string{line} + "\n");
  }

  void replace(const Directive& directive, const Lines& lines) {
    parts_[directive.line - 1] = joined(lines);
    // A YAML value goes on over lines that are indented or are list items.
    for (size_t i = directive.line; yaml_ && i < original_.size(); ++i) {
      const std::string_view line = original_[i];
      const size_t start = line.find_first_not_of(" \t\r");
      if (start == std::string_view::npos || line[start] == '#') continue;
      if (start == 0 && !line.starts_with("- ") && !line.starts_with(']')) break;
      parts_[i].clear();
    }
  }

  void append(const Lines& lines) { parts_.push_back(joined(lines)); }

  [[nodiscard]] std::string text() const {
    std::string whole;
    for (const std::string& part : parts_) whole += part;
    return whole;
  }

 private:
  [[nodiscard]] std::string joined(const Lines& lines) const {
    std::string part;
    for (const std::string& line : lines) part += line + line_end_;
    return part;
  }

  std::vector<std::string_view> original_;
  std::vector<std::string> parts_;
  std::string line_end_;
  bool yaml_;
};

}  // namespace

Result<std::string> rewrite(const Settings& settings, std::string_view original) {
  const std::string& path = settings.config_file;
  const Directives directives = TRY(parse_file(path, original));
  const Settings in_file = TRY(settings_from(settings.role, directives));
  const auto has = [&](std::string_view name) {
    return std::ranges::count(directives, name, &Directive::name) != 0;
  };
  // An included file or a `sentinel` line may set anything, and only a later line overrides it.
  const bool includes = has("include");
  const bool in_place = !includes && !has("sentinel");

  Draft draft{original, is_yaml(path)};
  for (const Setting* setting : all()) {
    if (comes_from_file(*setting, settings)) continue;
    const bool may_differ = includes && setting->has(kLive) && setting->applies_to(settings.role);
    if (!may_differ && !differs(*setting, settings, in_file)) continue;
    Lines lines = lines_for(*setting, settings, is_yaml(path));
    if (includes && setting->name == "save" && !settings.save.empty()) {
      lines.insert(lines.begin(), is_yaml(path) ? "save: ''" : "save \"\"");
    }
    for (const Directive& directive : directives) {
      if (find(directive.name) != setting) continue;
      draft.replace(directive, in_place ? std::exchange(lines, {}) : Lines{});
    }
    draft.append(lines);
  }

  // YAML has layouts that cannot be edited by the line. Better no change than a wrong one.
  std::string text = draft.text();
  const auto reread = parse_file(path, text);
  const auto result = reread ? settings_from(settings.role, *reread) : fail(reread.message());
  const auto is_wrong = [&](const Setting* row) { return differs(*row, settings, *result); };
  if (!result || std::ranges::any_of(all(), is_wrong)) {
    return fail("{} cannot be rewritten: give each setting a line of its own", path);
  }
  return text;
}

}  // namespace picket::settings
