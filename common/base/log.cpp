#include "common/base/log.hpp"

#include <array>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "common/base/text.hpp"

namespace picket::log {
namespace {

spdlog::logger& logger() {
  static const auto instance = [] {
    auto made = spdlog::stdout_color_mt("picket");
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v");
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  using namespace spdlog::level;
  constexpr std::array kLevels{level_enum::debug, level_enum::info, warn, err, off};
  return kLevels[static_cast<size_t>(level)];
}

}  // namespace

void set_level(Level lowest) { logger().set_level(to_spdlog(lowest)); }

void write(Level level, fmt::string_view format, fmt::format_args values) {
  if (!logger().should_log(to_spdlog(level))) return;
  const std::string line = printable(fmt::vformat(format, values));
  logger().log(to_spdlog(level), spdlog::string_view_t{line});
}

}  // namespace picket::log
