#include "node/rdb/output.hpp"

extern "C" {
#include <lzf.h>
}

namespace picket::node::rdb {

void Output::length(uint64_t length) {
  if (length < 1 << 6) {
    fixed(static_cast<uint8_t>(length));
  } else if (length < 1 << 14) {
    fixed(__builtin_bswap16(kLength14 << 8 | length));
  } else if (length <= UINT32_MAX) {
    fixed(kLength32);
    fixed(__builtin_bswap32(length));
  } else {
    fixed(kLength64);
    fixed(__builtin_bswap64(length));
  }
}

void Output::string(std::string_view bytes) {
  // Shorter strings seldom shrink, and longer ones would hold up the keyspace thread.
  constexpr size_t kShortest = 128;
  constexpr size_t kLongest = 256 << 10;
  const bool worth_trying = compress_ && bytes.size() >= kShortest && bytes.size() <= kLongest;
  if (worth_trying && try_compressed(bytes)) return;
  length(bytes.size());
  raw(bytes);
}

void Output::aux(std::string_view name, std::string_view value) {
  tag(Tag::Aux);
  string(name);
  string(value);
}

bool Output::try_compressed(std::string_view bytes) {
  // The lengths come first but are known last, so the result is made a little further on.
  constexpr size_t kHeaderRoom = 11;
  char* packed = out_.reserve(kHeaderRoom + bytes.size()) + kHeaderRoom;
  const size_t size = lzf_compress(bytes.data(), bytes.size(), packed, bytes.size() - kHeaderRoom);
  if (size == 0) return false;
  fixed(kCompressed);
  length(size);
  length(bytes.size());
  std::memmove(out_.reserve(size), packed, size);
  out_.commit(size);
  return true;
}

}  // namespace picket::node::rdb
