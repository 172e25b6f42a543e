#pragma once

#include <string_view>

#include "node/store/object.hpp"
#include "node/store/table.hpp"
#include "node/store/types/limits.hpp"
#include "node/store/types/packed.hpp"

namespace picket::node {

/// Distinct strings, in one of three forms: packed integers of one width in ascending order,
/// packed text in insertion order, or a table. Keyspace thread only.
///
/// A visited member is valid during its visit only, since an integer's text is made on the spot.
class Set final : public ObjectOf<Set, Type::Set> {
 public:
  using Visit = FunctionRef<void(std::string_view member)>;

  Set();
  Set(Set&& other) noexcept;
  ~Set() override;

  [[nodiscard]] std::string_view encoding() const override;
  [[nodiscard]] size_t size() const override;
  [[nodiscard]] size_t memory_usage() const override;
  [[nodiscard]] std::unique_ptr<Object> clone() const override;
  [[nodiscard]] bool keeps_journal() const override { return table() != nullptr; }
  uint32_t defragment(uint32_t cursor) override;
  [[nodiscard]] const RawTable* table() const override;

  [[nodiscard]] bool contains(std::string_view member) const;
  /// Visits a few members, or all if packed, and returns the next cursor; see Table::scan(). If
  /// nothing changes between the calls, each member is visited exactly once.
  TableCursor scan(TableCursor cursor, Visit visit) const;
  void for_each(Visit visit) const;
  /// Visits one member at random. The set must not be empty.
  void pick(Random& random, Visit visit) const;

  /// Takes the large form at once if `count` members would not fit the present one.
  void reserve(size_t count, const ContainerLimits& limits);
  /// Returns whether the member is new.
  bool add(std::string_view member, const ContainerLimits& limits);
  bool erase(std::string_view member);

 private:
  struct Item;
  struct Members;

  [[nodiscard]] bool holds_integers() const { return !form_.large() && !form_.packed().marked(); }
  /// The member's offset in either packed form, or the end.
  [[nodiscard]] Packed::Offset find_packed(std::string_view member) const;
  void visit_packed(std::string_view item, Visit visit) const;
  void add_integer(int64_t value);
  void repack_as_text(const ContainerLimits& limits);
  void unpack();

  PackedOr<Packed, Members> form_;
};

}  // namespace picket::node
