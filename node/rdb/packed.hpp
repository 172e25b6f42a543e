#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "common/base/buffer.hpp"
#include "common/base/numbers.hpp"
#include "common/base/result.hpp"
#include "common/base/text.hpp"

namespace picket::node::rdb {

class Input;

/// The ways in which Redis has packed a small container into one string.
enum class Packing : uint8_t { Listpack, Ziplist, Zipmap, Intset };

/// The elements of a packed string, as text. They view that string and this object.
class Unpacked {
 public:
  /// Replaces the elements. Checks every length.
  Status read(Packing packing, std::string_view packed);
  [[nodiscard]] Args elements() const { return elements_; }

 private:
  Status read_listpack(Input& in);
  Status read_listpack_element(Input& in, uint8_t first);
  Status read_ziplist(Input& in);
  Status read_ziplist_element(Input& in);
  Status read_zipmap(Input& in);
  Status read_intset(Input& in);
  Status add_text(Input& in, uint64_t length);
  /// Reads a signed number of `width` bytes.
  Status add_integer(Input& in, size_t width);
  Status add_integer(int64_t value);

  std::vector<std::string_view> elements_;
  std::deque<NumberText> numbers_;
};

/// Builds a listpack, the only form that RDB has for a stream's entries.
class ListpackBuilder {
 public:
  ListpackBuilder();

  void text(std::string_view text);
  void integer(int64_t value);
  /// Appends the elements of `other`.
  void append(const ListpackBuilder& other);
  [[nodiscard]] size_t size() const { return bytes_.size(); }
  /// The last call.
  std::string_view finish();

 private:
  void end_element(size_t start);

  Buffer bytes_;
  size_t count_ = 0;
};

}  // namespace picket::node::rdb
