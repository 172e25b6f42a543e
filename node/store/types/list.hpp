#pragma once

#include <string_view>

#include "node/store/object.hpp"
#include "node/store/types/limits.hpp"
#include "node/store/types/packed.hpp"

namespace picket::node {

enum class End : uint8_t { Front, Back };

/// A sequence of strings: one packed chunk, or a deque of them. Keyspace thread only.
/// Invariant: no chunk of the deque is empty.
///
/// Any change invalidates views of elements, and must not be given one.
class List final : public ObjectOf<List, Type::List> {
 public:
  /// Just under the 2 GB of a packed block.
  static constexpr size_t kMaxElement = INT32_MAX - 16;
  /// Returns whether to go on.
  using Visit = FunctionRef<bool(std::string_view element)>;

  List();
  List(List&& other) noexcept;
  ~List() override;

  [[nodiscard]] std::string_view encoding() const override;
  [[nodiscard]] size_t size() const override;
  [[nodiscard]] size_t memory_usage() const override;
  [[nodiscard]] std::unique_ptr<Object> clone() const override;
  [[nodiscard]] bool keeps_journal() const override { return form_.large() != nullptr; }
  uint32_t defragment(uint32_t cursor) override;

  /// `index` is below size().
  [[nodiscard]] std::string_view at(size_t index) const;
  /// Visits elements from the one at `first`, if there is one. Finding it skips whole chunks, so a
  /// long walk can be done in pieces.
  void walk(size_t first, Direction direction, Visit visit) const;

  void push(End end, std::string_view element, const ContainerLimits& limits);
  /// The new element gets `index`, which may be size().
  void insert(size_t index, std::string_view element, const ContainerLimits& limits);
  void set(size_t index, std::string_view element, const ContainerLimits& limits);
  void erase(size_t first, size_t count, const ContainerLimits& limits);
  /// Erases the up to `most` equal elements that are nearest to `from`. Returns how many.
  size_t remove(std::string_view element, size_t most, End from, const ContainerLimits& limits);

 private:
  using Chunk = ReversiblePacked;
  struct Chunks;
  /// A chunk, and an element's index in it.
  struct Place {
    size_t chunk;
    size_t index;
  };

  [[nodiscard]] size_t chunk_count() const;
  [[nodiscard]] const Chunk& chunk(size_t number) const;
  [[nodiscard]] Place locate(size_t index) const;
  void insert_at(Place place, std::string_view element, const ContainerLimits& limits);
  void replace_in(size_t number, Chunk::Offset offset, size_t count, Chunk::Items elements);
  void tidy(size_t first, size_t last, const ContainerLimits& limits);

  PackedOr<Chunk, Chunks> form_;
};

}  // namespace picket::node
