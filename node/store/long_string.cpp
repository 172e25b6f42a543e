#include "node/store/long_string.hpp"

#include <algorithm>

namespace picket::node {

LongString::LongString(std::string_view bytes)
    : bytes_(std::make_unique_for_overwrite<char[]>(bytes.size())),
      length_(bytes.size()),
      capacity_(bytes.size()) {
  std::copy(bytes.begin(), bytes.end(), bytes_.get());
}

void LongString::resize(size_t length) {
  constexpr size_t kLargestStep = 1 << 20;
  if (length > capacity_) {
    capacity_ = length_ == 0 ? length : length + std::min(length, kLargestStep);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy_n(bytes_.get(), length_, larger.get());
    bytes_ = std::move(larger);
  }
  if (length > length_) std::fill(bytes_.get() + length_, bytes_.get() + length, '\0');
  length_ = length;
}

std::unique_ptr<Object> LongString::clone() const { return std::make_unique<LongString>(view()); }

}  // namespace picket::node
