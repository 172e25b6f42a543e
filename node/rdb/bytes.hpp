#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#include "common/base/buffer.hpp"

/// Numbers of a fixed width, with the lowest byte first.
namespace picket::node {

static_assert(std::endian::native == std::endian::little);

template <class Number>
Number load_number(const char* at) {
  Number number;
  std::memcpy(&number, at, sizeof number);
  return number;
}

template <class Number>
void append_number(Buffer& out, Number number) {
  out.append({reinterpret_cast<const char*>(&number), sizeof number});
}

}  // namespace picket::node
