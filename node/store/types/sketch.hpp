#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "node/store/object.hpp"

namespace picket::node {

/// The most that the counters or fingerprints of one sketch may take.
inline constexpr size_t kMaxSketchBytes = size_t{512} << 20;
/// The most rows of counters, each of which costs a hash for every item.
inline constexpr uint64_t kMaxSketchDepth = 1024;

/// What cuckoo filters, count-min sketches, Top-K lists and t-digests share. All that one will do
/// follows from its state(), which its form in RDB holds exactly, so commands replicate as they
/// are.
template <class Derived, Type kOwnType, class State>
class Sketch : public ObjectOf<Derived, kOwnType> {
 public:
  [[nodiscard]] const State& state() const { return state_; }

  [[nodiscard]] std::string_view encoding() const override { return "raw"; }
  /// One for each kilobyte.
  [[nodiscard]] size_t size() const override { return this->memory_usage() / 1024 + 1; }
  [[nodiscard]] std::unique_ptr<Object> clone() const override {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }

 protected:
  explicit Sketch(State state) : state_(std::move(state)) {}

  State state_;
};

/// Whether a sketch may have so many rows of so many cells.
constexpr bool is_allowed_grid(uint64_t width, uint64_t depth, size_t cell_bytes) {
  return width > 0 && depth > 0 && depth <= kMaxSketchDepth &&
         width <= kMaxSketchBytes / cell_bytes / depth;
}

}  // namespace picket::node
