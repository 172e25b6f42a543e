#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/buffer.hpp"
#include "common/base/function_ref.hpp"
#include "node/engine/context.hpp"

namespace picket::node {

Result<uint64_t> parse_cursor(std::string_view text);

/// One call of SCAN, HSCAN, SSCAN or ZSCAN: its options, its effort and its reply.
class Scan {
 public:
  /// `options` are the words after the cursor. TYPE belongs to SCAN, and NOVALUES to HSCAN.
  static Result<Scan> parse(const Context& ctx, Args options);

  /// Calls `step`, which offers a few elements and returns the next cursor, until there are enough
  /// or it returns 0. Then replies.
  Status run(Context& ctx, uint64_t cursor, FunctionRef<uint64_t(uint64_t cursor)> step);

  void offer(std::string_view name);
  void offer(std::string_view name, std::string_view value);
  /// Counts an element that the caller has ruled out towards the effort.
  void skip() { ++seen_; }
  /// Makes the running step the last of this call.
  void stop() { count_ = 0; }

  std::optional<std::string_view> type;

 private:
  bool admits(std::string_view name);
  void add(std::string_view word);

  std::string_view pattern_ = "*";
  int64_t count_ = 10;
  bool with_values_ = true;
  int64_t seen_ = 0;
  Buffer found_;
  size_t found_words_ = 0;
};

}  // namespace picket::node
