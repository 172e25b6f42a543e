#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/result.hpp"
#include "node/rdb/bytes.hpp"
#include "node/rdb/format.hpp"

namespace picket::node::rdb {

/// Reads RDB's basic forms from bytes that nobody vouches for. It never reads past their end, and
/// allocates only in proportion to bytes that are really there.
class Input {
 public:
  explicit Input(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] size_t position() const { return position_; }
  [[nodiscard]] size_t remaining() const { return bytes_.size() - position_; }

  Result<std::string_view> raw(uint64_t count) {
    if (count > remaining()) [[unlikely]]
      return ended();
    position_ += count;
    return std::string_view{bytes_.data() + position_ - count, count};
  }
  template <class Number>
  Result<Number> fixed() {
    if (sizeof(Number) > remaining()) [[unlikely]]
      return ended();
    position_ += sizeof(Number);
    return load_number<Number>(bytes_.data() + position_ - sizeof(Number));
  }
  Result<uint64_t> length();
  /// Views the input, or else `scratch` if the string was compressed or stored as a number.
  Result<std::string_view> string(std::string& scratch);
  Status skip_lengths(int count);

 private:
  static Error ended();
  Result<uint64_t> length_after(uint8_t prefix);
  Result<std::string_view> decompress(std::string& scratch);

  std::string_view bytes_;
  size_t position_ = 0;
};

}  // namespace picket::node::rdb
