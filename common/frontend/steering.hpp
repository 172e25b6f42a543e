#pragma once

#include "common/base/text.hpp"
#include "common/base/time.hpp"

/// The arguments of the commands by which one client steers others. Each takes the whole command.
namespace picket::frontend {

struct Pause {
  static Result<Pause> parse(Args args, UnixMillis now);

  Millis length{};
  bool only_writes = false;
};

struct Unblocking {
  static constexpr std::string_view kError = "UNBLOCKED client unblocked via CLIENT UNBLOCK";
  static Result<Unblocking> parse(Args args);

  uint64_t id = 0;
  bool with_error = false;
};

}  // namespace picket::frontend
