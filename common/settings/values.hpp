#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.hpp"
#include "common/settings/table.hpp"

/// A setting's value as text, in the form that CONFIG GET gives and CONFIG SET takes.
namespace picket::settings {

/// Replaces the value; `user` adds one. An error, in Redis's words, leaves it unchanged.
Status assign(const Setting& setting, std::string_view text, Settings& settings);

/// assign() reads this back, but for `user`, which has a line for each user.
std::string text_of(const Setting& setting, const Settings& settings);

/// The words that the setting takes, if it has a fixed set; otherwise empty.
std::string choices_of(const Setting& setting);

/// `word` as split_words() reads it back, in quotes only if it needs them.
std::string as_word(std::string_view word);

std::optional<unsigned> to_permissions(std::string_view octal);

}  // namespace picket::settings
