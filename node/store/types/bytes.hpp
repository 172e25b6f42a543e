#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

/// The in-memory encodings that the containers share. They are never stored or sent.
namespace picket::node::bytes {

// A length takes seven bits of each byte, low ones first; the top bit says that more follow.

constexpr size_t length_size(size_t length) {
  size_t size = 1;
  while ((length >>= 7) != 0) ++size;
  return size;
}

/// With a `step` of -1, the length runs from `at` towards lower addresses.
inline char* put_length(char* at, size_t length, int step = 1) {
  for (; length >= 0x80; length >>= 7, at += step) *at = static_cast<char>(length | 0x80);
  *at = static_cast<char>(length);
  return at + step;
}

inline size_t take_length(const char*& at, int step = 1) {
  size_t length = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(*at);
    at += step;
    length |= size_t{byte & 0x7fU} << shift;
    if (byte < 0x80) [[likely]]
      return length;
  }
}

// A text is its length and then its bytes.

constexpr size_t text_size(std::string_view text) { return length_size(text.size()) + text.size(); }

inline char* put_text(char* at, std::string_view text) {
  at = put_length(at, text.size());
  if (!text.empty()) std::memcpy(at, text.data(), text.size());
  return at + text.size();
}

inline std::string_view text_at(const char* at) {
  const size_t length = take_length(at);
  return {at, length};
}

// An integer is its low bytes, from 1 to 8 of them.

constexpr size_t integer_size(int64_t value) {
  size_t size = 1;
  for (; value < INT8_MIN || value > INT8_MAX; value >>= 8) ++size;
  return size;
}

/// A view of `value` itself, which must outlive it.
inline std::string_view of_integer(const int64_t& value, size_t size = sizeof(int64_t)) {
  return {reinterpret_cast<const char*>(&value), size};
}

inline int64_t integer_in(std::string_view low_bytes) {
  int64_t value = static_cast<int8_t>(low_bytes.back());
  for (size_t i = low_bytes.size() - 1; i-- > 0;) {
    value = value << 8 | static_cast<uint8_t>(low_bytes[i]);
  }
  return value;
}

}  // namespace picket::node::bytes
