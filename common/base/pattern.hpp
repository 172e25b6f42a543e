#pragma once

#include <string_view>

#include "common/base/result.hpp"

namespace picket {

inline constexpr size_t kMaxPatternTail = 1024;

/// Refuses a client's glob pattern if it could take too long. glob_match() tries what follows a
/// star again at each byte of the text, and reads what comes before the first star only once.
inline Status check_pattern(std::string_view pattern) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos || pattern.size() - star - 1 <= kMaxPatternTail) return {};
  return fail("ERR the pattern is too complex: over {} bytes follow its first *", kMaxPatternTail);
}

}  // namespace picket
