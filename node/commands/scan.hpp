#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/buffer.hpp"
#include "common/base/function_ref.hpp"
#include "node/commands/scan_cursor.hpp"
#include "node/engine/context.hpp"

namespace picket::node {

Result<uint64_t> parse_cursor(std::string_view text);

/// Whether the running command is a step of a proxy's SCAN over all shards.
bool is_proxys_scan(const Context& ctx);

/// One call of SCAN, HSCAN, SSCAN, ZSCAN or CLUSTERSCAN: its options, its effort and its reply.
class Scan {
 public:
  /// `options` are the words after the cursor. TYPE belongs to scans of keys, NOVALUES to HSCAN,
  /// NOSCORES to ZSCAN and SLOT to CLUSTERSCAN.
  static Result<Scan> parse(const Context& ctx, Args options);

  /// Goes on from the client's cursor, `number`. Calls `step`, which offers a few elements and
  /// returns the next place, until there are enough or it returns 0. Then replies.
  Status run(Context& ctx, uint64_t number, FunctionRef<Cursor(Cursor place)> step);
  /// The two halves of run(), for a cursor that is more than the number which the first returns.
  uint64_t advance(const Context& ctx, uint64_t number, FunctionRef<Cursor(Cursor place)> step);
  void reply(Context& ctx, std::string_view cursor) const;

  void offer(std::string_view name);
  void offer(std::string_view name, std::string_view value);
  /// Offers a key, unless it has expired or is of another type than was asked for.
  void offer(const Database& db, const Entry& entry);
  /// Counts an element that the caller has ruled out towards the effort.
  void skip() { ++seen_; }
  /// Makes the running step the last of this call. The client gets the place that it returns as is.
  void stop() { stopped_ = true; }

  std::optional<Slot> slot;

 private:
  uint64_t fill_page(Cursor place, FunctionRef<Cursor(Cursor)> step);
  bool admits(std::string_view name);
  void add(std::string_view word);

  std::string_view pattern_ = "*";
  std::optional<std::string_view> type_;
  int64_t count_ = 10;
  bool with_values_ = true;
  ScanCursor cursors_;
  /// The bounds of the page, each set only while a step may offer what lies beyond it.
  std::optional<Cursor> from_;
  std::optional<Cursor> until_;
  bool withheld_ = false;  ///< Something was offered that belongs to the next page.
  bool stopped_ = false;
  int64_t seen_ = 0;
  Buffer found_;
  size_t found_words_ = 0;
};

}  // namespace picket::node
