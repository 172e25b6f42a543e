#include "cli/backup/times.hpp"

#include <cmath>

#include <absl/time/time.h>

#include "common/base/numbers.hpp"

namespace picket::cli {

Result<node::feed::Time> parse_time(std::string_view text) {
  constexpr long double kLatestSeconds = 9e9;
  const std::optional<long double> seconds = to_long_double(text);
  if (seconds && *seconds >= 0 && *seconds < kLatestSeconds)
    return static_cast<node::feed::Time>(std::llround(*seconds * 1e6L));
  std::string spelled = to_upper(text);
  std::ranges::replace(spelled, ' ', 'T');
  absl::Time time;
  if (absl::ParseTime(absl::RFC3339_full, spelled, &time, nullptr) && time >= absl::UnixEpoch())
    return static_cast<node::feed::Time>(absl::ToUnixMicros(time));
  return fail("{} is no time: give one with its zone, as 2026-03-01T12:00:00.250Z, or Unix seconds",
              quote(text));
}

std::string format_time(node::feed::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromUnixMicros(static_cast<int64_t>(time)),
                          absl::UTCTimeZone());
}

Result<Duration> parse_duration(std::string_view text) {
  std::string spelled = to_lower(text);
  const bool is_days = spelled.ends_with('d');
  if (is_days) spelled.back() = 'h';
  absl::Duration span;
  if (absl::ParseDuration(spelled, &span) && (span *= is_days ? 24 : 1) > absl::ZeroDuration() &&
      span < absl::Hours(24 * 365 * 100) && !(is_days && spelled.find('h') + 1 < spelled.size())) {
    return absl::ToChronoNanoseconds(span);
  }
  return fail("{} is no duration: give one with its unit, as 90s, 1h30m or 7d", quote(text));
}

}  // namespace picket::cli
