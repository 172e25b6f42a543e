#include "node/rdb/input.hpp"

extern "C" {
#include <lzf.h>
}

#include "common/base/numbers.hpp"

namespace picket::node::rdb {

Error Input::ended() { return fail("the data ends too early"); }

Result<uint64_t> Input::length() { return length_after(TRY(fixed<uint8_t>())); }

Status Input::skip_lengths(int count) {
  for (int skipped = 0; skipped < count; ++skipped) TRY(length());
  return {};
}

Result<uint64_t> Input::length_after(uint8_t prefix) {
  if (prefix < kLength14) return prefix;
  if (prefix < kLength32) return (prefix - kLength14) << 8 | TRY(fixed<uint8_t>());
  if (prefix == kLength32) return __builtin_bswap32(TRY(fixed<uint32_t>()));
  if (prefix == kLength64) return __builtin_bswap64(TRY(fixed<uint64_t>()));
  return fail("a length starts with the unknown byte {:#x}", prefix);
}

Result<std::string_view> Input::string(std::string& scratch) {
  switch (const auto prefix = TRY(fixed<uint8_t>())) {
    case kInteger8:
      return scratch = NumberText{TRY(fixed<int8_t>())}.view();
    case kInteger16:
      return scratch = NumberText{TRY(fixed<int16_t>())}.view();
    case kInteger32:
      return scratch = NumberText{TRY(fixed<int32_t>())}.view();
    case kCompressed:
      return decompress(scratch);
    default:
      return raw(TRY(length_after(prefix)));
  }
}

Result<std::string_view> Input::decompress(std::string& scratch) {
  // LZF's longest match is 264 bytes, and takes three to write.
  constexpr uint64_t kBestRatio = 88;
  const uint64_t packed_size = TRY(length());
  const uint64_t size = TRY(length());
  const std::string_view packed = TRY(raw(packed_size));
  if (size == 0 || size > packed.size() * kBestRatio || std::max(size, packed_size) > INT32_MAX) {
    return fail("a compressed string has an impossible length");
  }
  scratch.resize(size);
  if (lzf_decompress(packed.data(), packed.size(), scratch.data(), size) != size) {
    return fail("a compressed string is damaged");
  }
  return scratch;
}

}  // namespace picket::node::rdb
