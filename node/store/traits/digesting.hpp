#pragma once

#include <optional>
#include <string_view>

#include "node/store/digest.hpp"
#include "node/store/table.hpp"

/// What the rows of several types share when they digest a value.
namespace picket::node {

/// Nothing at the end of the value.
using NextPlace = std::optional<DigestPlace>;

/// Adds the type and the deadline, with `facts` that take constant time to find.
void add_outline(const Entry& entry, Digest& digest, const auto&... facts) {
  digest.add(type_name(entry.type()), entry.deadline(), facts...);
}

inline void outline_by_size(const Entry& entry, Digest& digest) {
  add_outline(entry, digest, entry.object()->size());
}

inline NextPlace digest_bytes(std::string_view bytes, DigestPlace at, Digest& digest) {
  constexpr size_t kPiece = 16 << 10;
  while (at.index < bytes.size()) {
    const bool more = digest.add(at.section, at.index, bytes.substr(at.index, kPiece));
    at.index += kPiece;
    if (!more) return at;
  }
  return std::nullopt;
}

NextPlace digest_unordered(const auto& value, DigestPlace at, Digest& digest, auto add_member) {
  do {
    at.index = value.scan(static_cast<TableCursor>(at.index),
                          [&](const auto& member) { add_member(member, digest); });
  } while (at.index != 0 && !digest.exhausted());
  return at.index != 0 ? NextPlace{at} : std::nullopt;
}

}  // namespace picket::node
