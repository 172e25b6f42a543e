#pragma once

namespace picket {

[[noreturn]] void invariant_broken(const char* condition, const char* file, int line);

}  // namespace picket

/// Aborts when `condition` is false, in release builds too: a process whose state is wrong must
/// not go on acknowledging writes.
#define INVARIANT(condition)                            \
  (__builtin_expect(static_cast<bool>(condition), true) \
       ? void()                                         \
       : ::picket::invariant_broken(#condition, __FILE__, __LINE__))
