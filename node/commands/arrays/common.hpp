#pragma once

#include <optional>
#include <string_view>

#include "node/commands/arguments.hpp"
#include "node/engine/reply_limit.hpp"
#include "node/store/types/array.hpp"

/// What the array commands share.
namespace picket::node {

inline Result<uint64_t> parse_array_index(std::string_view text,
                                          uint64_t highest = SparseArray::kLastIndex) {
  const auto index = to_lenient_unsigned(text);
  if (!index || *index > highest) return fail("ERR invalid array index");
  return *index;
}

/// Both ends are included, and either may be the higher.
struct IndexRange {
  uint64_t from = 0;
  uint64_t to = 0;

  static Result<IndexRange> parse(std::string_view from, std::string_view to) {
    const uint64_t start = TRY(parse_array_index(from));
    return IndexRange{start, TRY(parse_array_index(to))};
  }

  [[nodiscard]] uint64_t low() const { return std::min(from, to); }
  [[nodiscard]] uint64_t high() const { return std::max(from, to); }
};

/// RESP's integers are signed, so a higher index is a big number, or in RESP2 a string.
inline void reply_index(resp::Writer& reply, uint64_t index) {
  if (index <= INT64_MAX) return reply.integer(static_cast<int64_t>(index));
  reply.resp3() ? reply.raw(fmt::format("({}\r\n", index)) : reply.bulk(NumberText{index});
}

/// `array` may be null.
inline void reply_element(resp::Writer& reply, const SparseArray* array, uint64_t index) {
  if (is_too_long(reply)) return;
  const auto value = array != nullptr ? array->get(index) : std::nullopt;
  value ? reply.bulk(*value) : reply.null();
}

}  // namespace picket::node
