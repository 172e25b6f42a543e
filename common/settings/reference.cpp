#include "common/settings/reference.hpp"

#include <fmt/format.h>

#include "common/settings/ignored.hpp"
#include "common/settings/names.hpp"
#include "common/settings/values.hpp"

namespace picket::settings {
namespace {

std::string default_of(const Setting& setting, ProcessRole role) {
  constexpr size_t kMegabyte = 1 << 20;
  const Settings initial = defaults(role);
  if (setting.has(kBytes)) {
    const size_t bytes = initial.*std::get<size_t Settings::*>(setting.field);
    if (bytes != 0 && bytes % kMegabyte == 0) return fmt::format("{}mb", bytes / kMegabyte);
  }
  return text_of(setting, initial);
}

std::string description_of(const Setting& setting) {
  const std::string choices = choices_of(setting);
  if (choices.empty()) return std::string{setting.meaning};
  return fmt::format("{} One of {}.", setting.meaning, choices);
}

std::string roles_of(const Setting& setting) {
  if ((setting.traits & kEveryRole) == kEveryRole) return "all";
  std::vector<std::string_view> names;
  for (const auto role : {ProcessRole::Node, ProcessRole::Sentinel, ProcessRole::Proxy}) {
    if (setting.applies_to(role)) names.push_back(role_name(role));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

std::string help_text(ProcessRole role) {
  std::string text;
  for (const Group& group : groups()) {
    std::string rows;
    for (const Setting& setting : group.settings) {
      if (!setting.applies_to(role)) continue;
      const std::string initial = default_of(setting, role);
      rows += fmt::format("  --{} {}\n        {}\n", setting.name,
                          initial.empty() ? "\"\"" : initial, description_of(setting));
    }
    if (!rows.empty()) text += fmt::format("\n{}:\n{}", group.title, rows);
  }
  return text;
}

std::string reference_page() {
  std::string page;
  for (const Group& group : groups()) {
    page += fmt::format("### {}\n\n| Setting | Default | Roles | Live | Meaning |\n", group.title);
    page += "|---|---|---|---|---|\n";
    for (const Setting& setting : group.settings) {
      const std::string initial = default_of(setting, ProcessRole::Node);
      page += fmt::format("| `{}` | {} | {} | {} | {} |\n", setting.name,
                          initial.empty() ? "" : "`" + initial + "`", roles_of(setting),
                          setting.has(kLive) ? "yes" : "no", description_of(setting));
    }
    page += "\n";
  }
  page += "### Other names\n\n| Name | Stands for |\n|---|---|\n";
  for (const auto& [alias, name] : aliases()) page += fmt::format("| `{}` | `{}` |\n", alias, name);
  page += "\n### Accepted with a warning\n\n| Setting | Unless it is | Instead |\n|---|---|---|\n";
  for (const auto& [name, usual, advice] : unhonoured()) {
    page += fmt::format("| `{}` | {} | {} |\n", name,
                        usual.empty() ? "empty" : fmt::format("`{}`", usual), advice);
  }
  page += "\n### Accepted without effect\n\n";
  page += "These tune what Picket lacks, or choose between ways that give the same data.\n\n";
  page += fmt::format("`{}`\n", fmt::join(harmless_names(), "`,\n`"));
  return page;
}

}  // namespace picket::settings
