#include "common/frontend/redaction.hpp"

#include "common/settings/names.hpp"

namespace picket::frontend {

std::vector<std::string_view> redacted(const catalog::Command& command, Args args) {
  std::vector<std::string_view> words(args.begin(), args.end());
  const auto hide = [&words](size_t from, size_t count) {
    for (size_t i = from; i < words.size() && i - from < count; ++i) words[i] = "(redacted)";
  };
  const std::string_view name = command.name;
  if (name == "auth") hide(1, words.size());
  if (name == "acl|setuser" || name == "acl|getuser" || name == "acl|deluser")
    hide(2, words.size());
  if (command.root().name == "picket") hide(2, words.size());
  if (name != "hello" && name != "migrate" && name != "config|set") return words;
  for (size_t i = 2; i < words.size(); ++i) {
    const std::string option = to_lower(args[i]);
    if (option == "auth" || option == "auth2")
      hide(i + 1, name == "hello" || option == "auth2" ? 2 : 1);
    const settings::Setting* setting = settings::find(settings::normal_name(option));
    if (setting && (setting->has(settings::kSecret) || setting->name == "masteruser"))
      hide(i + 1, 1);
  }
  return words;
}

std::string monitor_line(Duration unix_time, int db, std::string_view source,
                         const catalog::Command& command, Args args) {
  const int64_t micros = to_micros(unix_time);
  std::string line =
      fmt::format("{}.{:06} [{} {}]", micros / 1'000'000, micros % 1'000'000, db, source);
  for (const std::string_view word : redacted(command, args)) line.append(" ").append(quote(word));
  return line;
}

}  // namespace picket::frontend
