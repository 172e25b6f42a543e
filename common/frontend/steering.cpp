#include "common/frontend/steering.hpp"

#include "common/base/numbers.hpp"
#include "common/catalog/describe.hpp"

namespace picket::frontend {

Result<Pause> Pause::parse(Args args, UnixMillis now) {
  constexpr Millis kLongestPause = std::chrono::years{100};
  if (args.size() > 4) return catalog::wrong_usage(args);
  const bool only_writes = args.size() == 4 && iequals(args[3], "write");
  if (args.size() == 4 && !only_writes && !iequals(args[3], "all")) {
    return fail("ERR CLIENT PAUSE mode must be WRITE or ALL");
  }
  const std::optional<int64_t> millis = to_integer(args[2]);
  if (!millis) return fail("ERR timeout is not an integer or out of range");
  if (*millis < 0) return fail("ERR timeout is negative");
  if (*millis > INT64_MAX - now) return fail("ERR timeout is out of range");
  return Pause{std::min(Millis{*millis}, kLongestPause), only_writes};
}

Result<Unblocking> Unblocking::parse(Args args) {
  if (args.size() > 4) return catalog::wrong_usage(args);
  const bool with_error = args.size() == 4 && iequals(args[3], "error");
  if (args.size() == 4 && !with_error && !iequals(args[3], "timeout")) {
    return fail("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  const std::optional<int64_t> id = to_integer(args[2]);
  if (!id) return fail("ERR value is not an integer or out of range");
  return Unblocking{static_cast<uint64_t>(*id), with_error};
}

}  // namespace picket::frontend
