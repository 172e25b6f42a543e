#pragma once

#include <string>
#include <vector>

#include "common/base/function_ref.hpp"
#include "common/base/result.hpp"
#include "common/settings/table.hpp"

/// Passwords that are kept in files: `requirepass-file` fills in `requirepass`, and so on.
namespace picket::settings {

inline constexpr size_t kMaxSecretBytes = 4096;

using ReadSecret = FunctionRef<Result<std::string>(const std::string& path)>;

/// Fills in each secret whose file is named. The file's last line end is no part of it.
Status load_secrets(Settings& settings, ReadSecret read);

/// Follows the files of `requirepass`, `cluster-secret` and `masterauth` while a process runs. A
/// plain value.
///
/// Invariant: a file that is missing, empty or half written changes nothing.
class SecretFiles {
 public:
  /// `settings` has passed load_secrets().
  explicit SecretFiles(const Settings& settings);

  [[nodiscard]] bool empty() const { return files_.empty(); }
  /// A new content counts once two calls running have seen it, and the old one for `grace` more.
  /// Returns whether fill_in() has news.
  bool look(ReadSecret read, Instant now, Duration grace);
  void fill_in(Settings& settings) const;

 private:
  struct File {
    std::string Settings::*field;
    std::string FormerSecrets::*former_field;
    std::string path;
    std::string current;
    std::string last_seen;  ///< Empty if it could not be used.
    std::string former;
    Instant changed_at;
  };

  std::vector<File> files_;
};

/// CONFIG REWRITE must not copy such a value into the configuration.
bool comes_from_file(const Setting& setting, const Settings& settings);

/// CONFIG GET shows such a value as empty. Redis's own passwords stay visible, as they are there,
/// unless they come from a file.
bool is_concealed(const Setting& setting, const Settings& settings);

}  // namespace picket::settings
