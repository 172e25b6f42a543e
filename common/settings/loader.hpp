#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/settings/directive.hpp"
#include "common/settings/table.hpp"

namespace picket::settings {

struct ConfigFile {
  std::string path;
  std::string text;
};

/// Builds Settings from one source after another; a later source overrides an earlier one. Every
/// error starts with the place that caused it.
class Loader {
 public:
  /// Gives the files that a path or a glob pattern names.
  using ReadFiles = std::function<Result<std::vector<ConfigFile>>(const std::string& pattern)>;

  Loader(ProcessRole role, ReadFiles read_files);

  Status add_file(const std::string& pattern);
  Status add_environment(Args variables);
  Status add_flags(Args flags);
  Status add(const Directives& source);

  /// Checks what no single setting can: that they make sense together.
  [[nodiscard]] Status validate() const;
  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// Whether any source has set it, if only to its default.
  [[nodiscard]] bool was_given(const std::string& name) const { return given_.contains(name); }
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  Status apply(const Directive& directive);
  Status include(const std::string& pattern);
  Status set(const Setting& setting, const Directive& directive);
  Status store(const Setting& setting, const Directive& directive);
  void ignore(const std::string& name, std::string_view value, const std::string& origin);
  Status apply_sentinel_line(const Directive& directive);
  Status set_for_every_shard(const std::string& name, const std::string& value,
                             const std::string& origin);

  Settings settings_;
  ReadFiles read_files_;
  int include_depth_ = 0;
  bool source_has_save_ = false;
  std::map<std::string, std::string> shard_values_;  ///< What sentinel.conf gave for some shard.
  std::set<std::string> given_;
  std::set<std::string> unused_;
  std::vector<std::string> warnings_;
};

/// Records the value of a setting that has no effect.
void keep_ignored(Settings& settings, const std::string& name, std::string_view value);

}  // namespace picket::settings
