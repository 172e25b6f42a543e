#include "common/base/log.hpp"

#include <array>
#include <atomic>

#include <boost/json/serialize.hpp>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "common/base/process_wide.hpp"
#include "common/base/text.hpp"
#include "common/base/utf8.hpp"

namespace picket::log {
namespace {

Format current_format = Format::Text;
std::function<void(std::string_view)> diversion;
std::atomic<bool> hides_quotations = false;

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

void set_format(Format format, std::string_view role) {
  current_format = format;
  if (format == Format::Text) return;
  constexpr std::string_view kTime = "%Y-%m-%dT%H:%M:%S.%eZ";
  logger().set_pattern(
      format == Format::Json
          ? fmt::format(R"({{"time":"{}","level":"%l","role":"{}","pid":%P,"message":%v}})", kTime,
                        role)
          : fmt::format("time={} level=%l role={} pid=%P message=%v", kTime, role),
      spdlog::pattern_time_type::utc);
}

void divert(std::function<void(std::string_view line)> sink) { diversion = std::move(sink); }
void hide_quotations(bool hide) { hides_quotations = hide; }

void write(Level level, fmt::string_view format, fmt::format_args values) {
  if (!logger().should_log(to_spdlog(level))) return;
  std::string line = printable(fmt::vformat(format, values));
  if (diversion) return diversion(line);
  if (const size_t mark = line.find('"'); hides_quotations && mark != std::string::npos) {
    line.replace(mark, std::string::npos, "(hidden)");
  }
  if (current_format != Format::Text) {
    line = boost::json::serialize(boost::json::string_view{as_utf8(line)});
  }
  logger().log(to_spdlog(level), spdlog::string_view_t{line});
}

}  // namespace picket::log
