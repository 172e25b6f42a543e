#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "common/base/text.hpp"
#include "common/resp/writer.hpp"
#include "common/settings/settings.hpp"

/// The CONFIG command's work, the same for all three roles. Touches no file.
namespace picket::settings {

/// Answers CONFIG GET, whose arguments are `patterns`.
void config_get(const Settings& settings, Args patterns, resp::Writer& reply);

/// Lets a role act on a change, or refuse it with a reason. The settings already hold the new
/// values.
using Apply = FunctionRef<Status(const Settings& before)>;

/// Does CONFIG SET, whose arguments are `pairs`: all of them or none. If `apply` refuses, the old
/// values come back and it is called once more, so that it can undo what it had done. The caller
/// replies OK, or with the error, which is in Redis's words.
Status config_set(Settings& settings, Args pairs, Apply apply);

/// The text that CONFIG REWRITE puts in place of `original`, the content of `settings.config_file`.
/// Comments, order and lines whose value did not change stay as they are.
Result<std::string> rewrite(const Settings& settings, std::string_view original);

/// A setting's value as CONFIG GET gives it.
std::optional<std::string> value_of(const Settings& settings, std::string_view name);

/// Makes the process's log follow `loglevel`. config_set() does so itself.
void apply_log_level(const Settings& settings);

}  // namespace picket::settings
