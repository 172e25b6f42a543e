#pragma once

#include <optional>
#include <string_view>

#include "node/store/object.hpp"
#include "node/store/table.hpp"
#include "node/store/types/limits.hpp"
#include "node/store/types/packed.hpp"
#include "node/store/types/skip_list.hpp"

namespace picket::node {

/// Distinct members ordered by score: packed, or a skip list with a table of its nodes. Every kind
/// of range comes down to ranks, which count from 0. Keyspace thread only.
/// Invariant: no score is NaN.
///
/// Any change invalidates views of members, and must not be given one.
class SortedSet final : public ObjectOf<SortedSet, Type::SortedSet> {
 public:
  using Visit = FunctionRef<void(const Scored&)>;

  SortedSet();
  SortedSet(SortedSet&& other) noexcept;
  ~SortedSet() override;

  [[nodiscard]] std::string_view encoding() const override;
  [[nodiscard]] size_t size() const override;
  [[nodiscard]] size_t memory_usage() const override;
  [[nodiscard]] std::unique_ptr<Object> clone() const override;
  [[nodiscard]] bool keeps_journal() const override { return table() != nullptr; }
  uint32_t defragment(uint32_t cursor) override;
  [[nodiscard]] const RawTable* table() const override;
  /// Null while packed; for prefetching.
  [[nodiscard]] const SkipList* order() const;

  [[nodiscard]] std::optional<double> score(std::string_view member) const;
  /// The length of the prefix for which `before` holds.
  [[nodiscard]] size_t count_before(SkipList::Before before) const;
  /// Visits the `count` members from rank `first` on, which must exist; going backward, the last
  /// of them comes first. The start is found in logarithmic time, so a walk can be done in pieces.
  void walk(size_t first, size_t count, Direction direction, Visit visit) const;
  void for_each(Visit visit) const { walk(0, size(), Direction::Forward, visit); }
  /// Visits a few members, or all if packed, and returns the next cursor; see Table::scan().
  TableCursor scan(TableCursor cursor, Visit visit) const;
  /// Visits one member at random. The set must not be empty.
  void pick(Random& random, Visit visit) const;

  /// Takes the large form at once if `count` members would need it.
  void reserve(size_t count, const ContainerLimits& limits);
  /// Returns whether the member is new. Filling a set is quickest in descending order.
  bool set(std::string_view member, double score, const ContainerLimits& limits);
  bool erase(std::string_view member);
  void erase(size_t first, size_t count);

 private:
  struct Index;

  void unpack();

  PackedOr<ReversiblePacked, Index> form_;
};

}  // namespace picket::node
