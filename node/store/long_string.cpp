#include "node/store/long_string.hpp"

#include <algorithm>
#include <string>

#include "node/store/journal.hpp"

namespace picket::node {

LongString::LongString(std::string_view bytes)
    : bytes_(std::make_unique_for_overwrite<char[]>(bytes.size())),
      length_(bytes.size()),
      capacity_(bytes.size()) {
  std::copy(bytes.begin(), bytes.end(), bytes_.get());
}

std::span<char> LongString::bytes(size_t first, size_t count) {
  if (Journal* journal = Journal::of(this)) {
    journal->add<LongString>(
        [first, other = std::string{view().substr(first, count)}](LongString& self) mutable {
          std::swap_ranges(other.begin(), other.end(), self.bytes_.get() + first);
        });
  }
  return {bytes_.get(), length_};
}

void LongString::resize(size_t length) {
  constexpr size_t kLargestStep = 1 << 20;
  if (Journal* journal = Journal::of(this)) {
    const size_t kept = std::min(length, length_);
    journal->add<LongString>(
        [kept, other = std::string{view().substr(kept)}](LongString& self) mutable {
          const std::string tail = std::exchange(other, std::string{self.view().substr(kept)});
          self.resize(kept + tail.size());
          std::ranges::copy(tail, self.bytes_.get() + kept);
        });
  }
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
