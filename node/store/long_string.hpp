#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "node/store/object.hpp"

namespace picket::node {

/// A string that is too long for its entry, or is being edited in place.
class LongString final : public ObjectOf<LongString, Type::String> {
 public:
  explicit LongString(std::string_view bytes);

  [[nodiscard]] std::string_view view() const { return {bytes_.get(), length_}; }
  [[nodiscard]] std::span<char> bytes() { return bytes(0, length_); }
  /// All the bytes, for a caller that changes no more than `count` of them from `first` on.
  [[nodiscard]] std::span<char> bytes(size_t first, size_t count);
  /// New bytes are zero. Capacity doubles up to 1 MB and then grows by 1 MB.
  void resize(size_t length);

  [[nodiscard]] std::string_view encoding() const override { return "raw"; }
  [[nodiscard]] size_t size() const override { return 1; }
  [[nodiscard]] size_t memory_usage() const override { return sizeof *this + capacity_; }
  [[nodiscard]] std::unique_ptr<Object> clone() const override;
  [[nodiscard]] bool keeps_journal() const override { return length_ > kQuickToCopy; }

 private:
  static constexpr size_t kQuickToCopy = 16 << 10;

  std::unique_ptr<char[]> bytes_;
  size_t length_;
  size_t capacity_;
};

}  // namespace picket::node
