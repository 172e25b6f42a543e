#include "common/catalog/blocking.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/numbers.hpp"

namespace picket::catalog {
namespace {

/// Ten years. A longer wait counts as endless, which keeps deadlines from overflowing.
constexpr double kLongestBlockMillis = 3.2e11;

std::optional<size_t> block_option(Args args) {
  std::optional<size_t> found;
  for (size_t at = 1; at + 1 < args.size() && !iequals(args[at], "streams"); ++at) {
    if (iequals(args[at], "group")) {
      at += 2;
    } else if (iequals(args[at], "block")) {
      found = ++at;
    }
  }
  return found;
}

}  // namespace

std::optional<BlockTimeout> BlockTimeout::find(const Command& command, Args args) {
  BlockTimeout timeout;
  switch (command.routing.timeout) {
    using enum Timeout;
    case None:
      return std::nullopt;
    case FirstInSeconds:
      timeout = {.index = 1, .in_seconds = true};
      break;
    case LastInSeconds:
      timeout = {.index = args.size() - 1, .in_seconds = true};
      break;
    case LastInMillis:
      timeout = {.index = args.size() - 1};
      break;
    case BlockOption: {
      const auto index = block_option(args);
      if (!index) return std::nullopt;
      timeout = {.index = *index};
    }
  }
  // What the node will refuse has no length, and so is never rewritten into something valid.
  const std::string_view text = args[timeout.index];
  const double number = timeout.in_seconds ? to_double(text).value_or(0)
                                           : static_cast<double>(to_integer(text).value_or(0));
  const double millis = std::ceil(number * (timeout.in_seconds ? 1000 : 1));
  if (millis > 0 && millis <= kLongestBlockMillis)
    timeout.length = Millis{static_cast<int64_t>(millis)};
  return timeout;
}

std::string BlockTimeout::text_for(Duration time) const {
  // Two, since a server that reads 0.001 as a little less may round it down to "for ever".
  const int64_t millis = std::max<int64_t>(to_millis(time), 2);
  if (!in_seconds) return std::to_string(millis);
  return fmt::format("{}.{:03}", millis / 1000, millis % 1000);
}

std::vector<size_t> stream_positions(const Command& command, Args args) {
  std::vector<size_t> positions;
  for_each_key(command, args, [&](size_t index, KeyAccess) { positions.push_back(index); });
  if (!positions.empty() && positions.front() + 2 * positions.size() != args.size()) return {};
  return positions;
}

}  // namespace picket::catalog
