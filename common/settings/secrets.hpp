#pragma once

#include <string>

#include "common/base/function_ref.hpp"
#include "common/base/result.hpp"
#include "common/settings/table.hpp"

/// Passwords that are kept in files: `requirepass-file` fills in `requirepass`, and so on.
namespace picket::settings {

inline constexpr size_t kMaxSecretBytes = 4096;

using ReadSecret = FunctionRef<Result<std::string>(const std::string& path)>;

/// Fills in each secret whose file is named. The file's last line end is no part of it.
Status load_secrets(Settings& settings, ReadSecret read);

/// CONFIG REWRITE must not copy such a value into the configuration.
bool comes_from_file(const Setting& setting, const Settings& settings);

/// CONFIG GET shows such a value as empty. Redis's own passwords stay visible, as they are there,
/// unless they come from a file.
bool is_concealed(const Setting& setting, const Settings& settings);

}  // namespace picket::settings
