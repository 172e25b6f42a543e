#include "common/base/check.hpp"

#include <cstdlib>

#include "common/base/log.hpp"

namespace picket {

void invariant_broken(const char* condition, const char* file, int line) {
  log::error("broken invariant at {}:{}: {}", file, line, condition);
  std::abort();
}

}  // namespace picket
