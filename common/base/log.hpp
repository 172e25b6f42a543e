#pragma once

#include <string_view>

#include <fmt/core.h>

/// The process's log, on standard output. Any thread. Control characters are escaped, so a user's
/// text cannot forge a line.
namespace picket::log {

enum class Level { Debug, Info, Warning, Error, Off };

enum class Format { Text, Json, Logfmt };

void set_level(Level lowest);
/// Call it before any other thread starts. Structured lines name the `role`.
void set_format(Format format, std::string_view role);
/// Ends each line at its first quotation mark, since keys and values are only logged in quote().
void hide_quotations(bool hide);
void write(Level level, fmt::string_view format, fmt::format_args values);

template <class... Values>
void debug(fmt::format_string<const Values&...> format, const Values&... values) {
  write(Level::Debug, format, fmt::make_format_args(values...));
}

template <class... Values>
void info(fmt::format_string<const Values&...> format, const Values&... values) {
  write(Level::Info, format, fmt::make_format_args(values...));
}

template <class... Values>
void warning(fmt::format_string<const Values&...> format, const Values&... values) {
  write(Level::Warning, format, fmt::make_format_args(values...));
}

template <class... Values>
void error(fmt::format_string<const Values&...> format, const Values&... values) {
  write(Level::Error, format, fmt::make_format_args(values...));
}

}  // namespace picket::log
